#include "kube/live/trust.h"

#include <filesystem>

#include "base/log.h"
#include "http/certificate.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr const char* kTrustMap = "extension-apiserver-authentication";

void read_authorities(const std::string& path, std::string& authorities) {
  std::error_code absent;
  // A pipe cannot be read again.
  if (path.empty() || (!authorities.empty() && std::filesystem::is_fifo(path, absent))) return;
  std::string text = read_short_file(path);
  if (!http::has_certificate(text)) throw InputError(path + ": there is no PEM certificate in it");
  authorities = std::move(text);
}

Trust::Proxy decode_proxy(Value data) {
  const auto list = [&](const std::string& key) {
    const std::string_view json = data["requestheader-" + key].string();
    JsonParser parser;
    std::vector<std::string> items;
    for (const Value item : parser.parse(json.empty() ? "[]" : json).items()) {
      items.emplace_back(item.string());
    }
    return items;
  };
  return {list("allowed-names"), list("username-headers"), list("uid-headers"),
          list("group-headers"), list("extra-headers-prefix")};
}

}  // namespace

TrustSource::TrustSource(Settings settings, ApiClient& client)
    : settings_(std::move(settings)), client_(client), trust_{.proxy = settings_.proxy} {
  read_files();
}

Trust TrustSource::current() {
  const std::lock_guard lock(mutex_);
  try {
    read_files();
  } catch (const InputError& error) {
    complain(error.what());
  }
  if (!needs_lookup() || Clock::now() < next_lookup_) return trust_;
  try {
    look_up({});
  } catch (const ServerError& error) {
    complain(error.what());
  }
  next_lookup_ = Clock::now() + 5s;
  return trust_;
}

void TrustSource::insist_on_lookup(const std::stop_token& stop) {
  for (; needs_lookup() && !stop.stop_requested(); sleep_for(1s, stop)) {
    const std::lock_guard lock(mutex_);
    try {
      return look_up(stop);
    } catch (const ApiError& refusal) {
      if (refusal.status == 401 || refusal.status == 403) throw;
      complain(refusal.what());
    } catch (const ServerError& silence) {
      complain(silence.what());
    }
  }
}

bool TrustSource::needs_lookup() const {
  return settings_.looks_up &&
         (settings_.client_ca_file.empty() || settings_.proxy_ca_file.empty());
}

void TrustSource::read_files() {
  read_authorities(settings_.client_ca_file, trust_.client_authorities);
  read_authorities(settings_.proxy_ca_file, trust_.proxy_authorities);
}

void TrustSource::look_up(const std::stop_token& stop) try {
  const http::Response response = client_.send(
      {.path = std::string("/api/v1/namespaces/kube-system/configmaps/") + kTrustMap}, stop);
  if (!succeeded(response) && response.status != 404) {
    throw ApiError(response.status,
                   std::string("cannot look up client authorities: ") + complaint_of(response));
  }
  JsonParser parser;
  const Value data = succeeded(response) ? parser.parse(response.body)["data"] : Value();
  if (settings_.client_ca_file.empty()) trust_.client_authorities = data["client-ca-file"].string();
  if (settings_.proxy_ca_file.empty()) {
    trust_.proxy = decode_proxy(data);
    trust_.proxy_authorities = data["requestheader-client-ca-file"].string();
  }
} catch (const InputError& error) {
  throw ApiError(ApiError::kGarbled,
                 std::string("cannot read the ConfigMap ") + kTrustMap + ": " + error.what());
}

void TrustSource::complain(const std::string& trouble) {
  if (std::exchange(logged_, trouble) != trouble) log(LogLevel::kWarning, trouble);
}

}  // namespace berth::kube
