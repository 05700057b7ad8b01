#include "kube/client/api_client.h"

#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <limits>

#include "base/text.h"
#include "document/bracket_scanner.h"
#include "http/url.h"
#include "kube/client/exec_plugin.h"
#include "kube/input/recognition.h"

namespace berth::kube {
namespace {

using std::chrono::seconds;

constexpr Timestamp kNever{std::numeric_limits<std::int64_t>::max()};

Call collection_call(const Kind& kind, std::string_view field_selector,
                     std::vector<http::Parameter> query) {
  query.push_back({"fieldSelector", std::string(field_selector)});
  std::erase_if(query, [](const http::Parameter& each) { return each.value.empty(); });
  return {.path = path_of(kind) + "?" + http::format_query(query)};
}

// berth has no use for them, and they are the one place where a tenant can store JSON of any depth
// and with any bytes in it. Quotes within a string are escaped, so the key cannot be found in one.
std::string without_managed_fields(std::string_view text) {
  constexpr std::string_view kKey = R"("managedFields":[)";
  std::string kept;
  for (std::size_t at = 0; (at = text.find(kKey)) != text.npos;) {
    const std::size_t list = at + kKey.size() - 1;
    const std::size_t length = BracketScanner().feed(text.substr(list));
    if (length == BracketScanner::kNotYet) break;
    const bool is_key = at != 0 && (text[at - 1] == ',' || text[at - 1] == '{');
    kept += text.substr(0, list + 1);
    text.remove_prefix(is_key ? list + length - 1 : list + 1);
  }
  return kept += text;
}

Value parse_answer(JsonParser& parser, std::string_view text, const Kind& kind) try {
  const Value answer = parser.parse(without_managed_fields(text));
  answer.require(answer.has("object") ? "type" : "metadata");
  return answer;
} catch (const InputError& error) {
  throw ApiError(ApiError::kGarbled,
                 fmt::format("what the server sent for {} is not of the Kubernetes API: {}",
                             kind.resource, error.what()));
}

// A file may be in the middle of being replaced, and what it held lasts a while yet.
std::string reread(const std::string& file, const std::string& known) try {
  const std::string fresh = file.empty() ? "" : read_short_file(file);
  return fresh.empty() ? known : fresh;
} catch (const InputError&) {
  return known;
}

}  // namespace

Timestamp wall_time() { return Timestamp{absl::ToUnixSeconds(absl::Now())}; }

std::string precise_wall_time() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
}

bool sleep_for(Clock::duration time, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, time, [] { return false; });
  return !stop.stop_requested();
}

std::string path_of(const Kind& kind, const Name& name) {
  std::string path = kind.api_version == "v1" ? "/api/" : "/apis/";
  path += kind.api_version;
  if (!name.ns.empty()) path += "/namespaces/" + http::percent_encode(name.ns.str());
  path.append("/").append(kind.resource);
  if (!name.name.empty()) path += "/" + http::percent_encode(name.name.str());
  return path;
}

std::string complaint_of(const http::Response& response) {
  if (response.status == 0) return response.body;
  try {
    JsonParser parser;
    return std::string(parser.parse(response.body).require("message").string());
  } catch (const InputError&) {
    return fmt::format("the server answered {}", response.status);
  }
}

std::optional<seconds> retry_after(const http::Response& response) {
  if (response.status != 429 && response.status < 500) return std::nullopt;
  const auto asked = parse_integer(response.headers.find("Retry-After").value_or(""));
  if (!asked && response.status != 429) return std::nullopt;
  return seconds(std::clamp<std::int64_t>(asked.value_or(1), 1, 60));
}

ApiClient::ApiClient(Access access, seconds timeout) : access_(std::move(access)) {
  access_.transport.timeout = timeout;
  if (!access_.token_file.empty()) access_.token = read_short_file(access_.token_file);
  present(access_.transport.certificate.text, access_.transport.key.text);
}

// As text, since a connection is used again for as long as these two stay the same.
void ApiClient::present(std::string certificate, std::string key) {
  if (transport_ && transport_->certificate.text == certificate && transport_->key.text == key) {
    return;
  }
  http::ClientOptions options = access_.transport;
  options.certificate = {.text = std::move(certificate)};
  options.key = {.text = std::move(key)};
  transport_ = std::make_shared<const http::ClientOptions>(options);
  client_ = std::make_shared<http::Client>(std::move(options));
}

void ApiClient::renew_credentials() {
  if (access_.exec) {
    ExecCredential fresh = run_plugin(*access_.exec);
    access_.token = std::move(fresh.token);
    renew_at_ = fresh.expires.value_or(kNever);
    return present(std::move(fresh.certificate), std::move(fresh.key));
  }
  renew_at_ = Timestamp{static_cast<std::int64_t>(wall_time()) + 1};
  access_.token = reread(access_.token_file, access_.token);
  present(reread(access_.transport.certificate.file, transport_->certificate.text),
          reread(access_.transport.key.file, transport_->key.text));
}

bool ApiClient::distrust_credentials() {
  const std::lock_guard lock(mutex_);
  renew_at_ = {};
  return access_.exec || !access_.token_file.empty() || !access_.transport.certificate.file.empty();
}

ApiClient::Signed ApiClient::sign(const Call& call) {
  const std::lock_guard lock(mutex_);
  if (wall_time() >= renew_at_) renew_credentials();
  http::Request request{call.method, access_.server + call.path, access_.headers, call.body};
  request.headers.add("Accept", std::string(call.accept));
  if (!call.body.empty()) request.headers.add("Content-Type", call.content_type);
  if (!access_.token.empty()) request.headers.add("Authorization", "Bearer " + access_.token);
  return {std::move(request), transport_, client_};
}

http::Response ApiClient::stream(const Call& call, const http::Client::Receiver& receive,
                                 const std::stop_token& stop) {
  constexpr int kMostTries = 5;
  bool renewed = false;
  for (int tries = 1;; ++tries) {
    Signed ready = sign(call);
    if (call.connects_anew) ready.client = std::make_shared<http::Client>(*ready.transport);
    http::Response response = ready.client->stream(ready.request, receive, stop);
    if (response.status == 401 && !std::exchange(renewed, true) && distrust_credentials()) continue;
    const std::optional<seconds> pause = retry_after(response);
    if (pause && tries < kMostTries && sleep_for(*pause, stop)) continue;
    return stop.stop_requested() ? http::Response{0, {}, "stopped"} : response;
  }
}

http::Response ApiClient::send(const Call& call, const std::stop_token& stop) {
  std::string body;
  http::Response response = stream(call, [&](std::string_view piece) { body += piece; }, stop);
  if (succeeded(response)) response.body = std::move(body);
  return response;
}

Version ApiClient::version(const std::stop_token& stop) try {
  const http::Response response = send({.path = "/version", .connects_anew = true}, stop);
  if (!succeeded(response)) {
    throw ApiError(response.status, "cannot read /version: " + complaint_of(response));
  }
  JsonParser parser;
  const auto version = version_in(parser.parse(response.body), Version::Source::kServer);
  if (!version) throw InputError("it names no release");
  return *version;
} catch (const InputError& error) {
  throw ApiError(ApiError::kGarbled, std::string("cannot read /version: ") + error.what());
}

std::string ApiClient::list(const Kind& kind, std::string_view field_selector,
                            const std::function<void(Value)>& visit, const std::stop_token& stop) {
  JsonParser parser;
  for (std::string next;;) {
    const http::Response response =
        send(collection_call(kind, field_selector, {{"limit", "500"}, {"continue", next}}), stop);
    if (!succeeded(response)) {
      throw ApiError(response.status,
                     fmt::format("cannot list {}: {}", kind.resource, complaint_of(response)));
    }
    const Value page = parse_answer(parser, response.body, kind);
    for (const Value item : page["items"].items()) visit(item.as_root());
    next = page["metadata"]["continue"].string();
    if (next.empty()) return std::string(page["metadata"]["resourceVersion"].string());
  }
}

void ApiClient::watch(const Kind& kind, std::string_view field_selector, std::string& version,
                      seconds longest, const EventVisitor& visit, const std::stop_token& stop) {
  const auto refused = [&](std::int64_t status, std::string_view why) {
    return ApiError(static_cast<int>(status),
                    fmt::format("cannot watch {}: {}", kind.resource, why));
  };
  JsonParser parser;
  const auto take_line = [&](std::string_view line) {
    const Value event = parse_answer(parser, line, kind);
    const Value object = event["object"].as_root();
    const std::string_view type = event["type"].string();
    if (type == "ERROR") throw refused(object["code"].integer(), object["message"].string());
    if (type != "BOOKMARK") visit(object, type == "DELETED");
    version = object["metadata"]["resourceVersion"].string();
  };
  // What is left here at the end was cut off, and will come again after `version`.
  std::string unfinished;
  const auto receive = [&](std::string_view piece) {
    for (std::size_t end = 0; (end = piece.find('\n')) != std::string_view::npos;) {
      take_line(unfinished.append(piece.substr(0, end)));
      unfinished.clear();
      piece.remove_prefix(end + 1);
    }
    unfinished += piece;
  };
  const http::Response response =
      stream(collection_call(kind, field_selector,
                             {{"watch", "true"},
                              {"allowWatchBookmarks", "true"},
                              {"resourceVersion", version},
                              {"timeoutSeconds", std::to_string(longest.count())}}),
             receive, stop);
  if (!succeeded(response)) throw refused(response.status, complaint_of(response));
}

}  // namespace berth::kube
