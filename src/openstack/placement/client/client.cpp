#include "openstack/placement/client/client.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::placement {
namespace {

constexpr std::int64_t kOldestUsable = 36;  // Train.
constexpr std::int64_t kNewestKnown = 39;
constexpr int kLastWithoutTypes = 37;

Complaint read_complaint(const http::Response& response) {
  Complaint complaint;
  try {
    JsonParser parser;
    for (const Value error : parser.parse(response.body)["errors"].items()) {
      complaint.code = error["code"].string();
      complaint.detail = trim(split(trim(error["detail"].string()), "\n").back());
    }
  } catch (const InputError&) {
    complaint.detail = "no reason given";  // A proxy's page, say.
  }
  return complaint;
}

std::string without_login(std::string url) {
  const std::size_t start = url.find("://") + 3;
  const std::size_t at = url.rfind('@');
  return at == url.npos || at < start ? url : url.erase(start, at + 1 - start);
}

}  // namespace

Client::Client(std::string url, const openstack::AuthOptions& options)
    : url_(std::move(url)),
      token_(options("token").value_or("admin")),
      http_(openstack::client_options(options)) {
  if (!url_.starts_with("http://") && !url_.starts_with("https://")) {
    throw InputError("the URL of a Placement service starts with http:// or https://");
  }
  url_ = openstack::without_last_slashes(std::move(url_));
  name_ = without_login(url_);
  if (!options("token") && options("auth_url")) keystone_.emplace(options);

  std::string newest;
  get("/", [&](Value root) {
    for (const Value version : root.require("versions").items()) {
      newest = version["max_version"].string();
    }
  });
  const auto minor = newest.starts_with("1.") ? parse_integer(newest.substr(2)) : std::nullopt;
  if (minor < kOldestUsable) {
    throw ServerError(
        fmt::format("{} speaks up to version '{}'; berth needs Placement 1.{} or later", name_,
                    newest, kOldestUsable));
  }
  minor_ = static_cast<int>(std::min(*minor, kNewestKnown));
}

http::Response Client::send(std::string_view method, const std::string& path, std::string body,
                            int minor) {
  const std::string token = keystone_ ? keystone_->token() : token_;
  http::Response response = send_with(token, method, path, body, minor);
  if (response.status != 401 || !keystone_) return response;
  keystone_->forget(token);  // It was revoked, or Keystone's keys were rotated.
  return send_with(keystone_->token(), method, path, std::move(body), minor);
}

http::Response Client::send_with(const std::string& token, std::string_view method,
                                 const std::string& path, std::string body, int minor) {
  http::Request request{.method = std::string(method),
                        .target = url_ + path,
                        .headers = {{"X-Auth-Token", token},
                                    {"OpenStack-API-Version", fmt::format("placement 1.{}", minor)},
                                    {"Accept", "application/json"}},
                        .body = std::move(body)};
  if (!request.body.empty()) request.headers.add("Content-Type", "application/json");
  return http_.send(request);
}

void Client::fail(std::string_view method, const std::string& path,
                  const http::Response& response) const {
  Complaint complaint = read_complaint(response);
  if (response.status == 401) {
    complaint.detail = "set OS_TOKEN, or OS_AUTH_URL and the rest of a Keystone login";
  }
  throw Refused(
      fmt::format("{} {}{} gave {}: {}", method, name_, path, response.status, complaint.detail),
      response.status, complaint.code);
}

void Client::fail_to_read(const std::string& path, const InputError& error) const {
  throw ServerError(
      fmt::format("{}{} does not answer as Placement does: {}", name_, path, error.what()));
}

bool Client::find(const std::string& path, const std::function<void(Value)>& read) {
  const http::Response response = send("GET", path, {}, minor_);
  if (response.status == 404) return false;
  if (response.status != 200) fail("GET", path, response);
  try {
    JsonParser parser;
    read(parser.parse(response.body));
  } catch (const InputError& error) {
    fail_to_read(path, error);
  }
  return true;
}

Value Client::get(const std::string& path, JsonParser& parser) try {
  const http::Response response = send("GET", path, {}, minor_);
  if (response.status != 200) fail("GET", path, response);
  return parser.parse(response.body);
} catch (const SyntaxError& error) {
  fail_to_read(path, error);
}

void Client::get(const std::string& path, const std::function<void(Value)>& read) {
  if (!find(path, read)) throw ServerError(fmt::format("GET {}{} gave 404", name_, path));
}

void Client::write(std::string_view method, const std::string& path, std::string body) {
  const http::Response response = send(method, path, std::move(body), minor_);
  if (response.status / 100 != 2) fail(method, path, response);
}

std::string claim_body(std::span<const Consumer> consumers, bool typed,
                       const std::set<Uuid>& existing) {
  Writer out;
  out.begin_object();
  for (const Consumer& consumer : consumers) {
    write_allocations(out.key(consumer.uuid.str()).begin_object(), consumer.allocations);
    out.field("project_id", consumer.project.str()).field("user_id", consumer.user.str());
    if (typed) out.field("consumer_type", consumer.type.str());
    std::optional<std::int64_t> generation;
    if (existing.contains(consumer.uuid)) generation = number(consumer.generation);
    out.field("consumer_generation", generation).end_object();
  }
  return out.end_object().take();
}

// A claim for nobody is invalid, so it changes nothing.
bool Client::takes_body_of(std::size_t bytes) {
  std::string body = "{}";
  body.resize(std::max(bytes, body.size()), ' ');
  const http::Response response = send("POST", "/allocations", std::move(body), minor_);
  if (response.status != 400 && response.status != 413) fail("POST", "/allocations", response);
  return response.status == 400;
}

std::optional<Consumer> Client::find_consumer(const Uuid& uuid) {
  std::optional<Consumer> found;
  get(consumer_path(uuid), [&](Value answer) {
    if (answer["allocations"].size() == 0) return;
    found = {.uuid = uuid,
             .project = Symbol(answer["project_id"].string()),
             .user = Symbol(answer["user_id"].string()),
             .generation = Generation{answer["consumer_generation"].integer()},
             .allocations = read_allocations(answer["allocations"])};
  });
  return found;
}

std::optional<Complaint> Client::claim(const std::vector<Consumer>& consumers,
                                       const std::set<Uuid>& existing) {
  const bool typed = has_types() && !consumers.front().type.empty();
  const http::Response response =
      send("POST", "/allocations", claim_body(consumers, typed, existing),
           typed ? minor_ : std::min(minor_, kLastWithoutTypes));
  if (response.status == 409) return read_complaint(response);
  if (response.status != 204) fail("POST", "/allocations", response);
  return std::nullopt;
}

void Client::release(const Consumer& consumer, Generation expected) {
  Writer out;
  write_allocations(out.begin_object(), {});
  out.field("project_id", consumer.project.str()).field("user_id", consumer.user.str());
  out.field("consumer_generation", number(expected));
  const std::string path = consumer_path(consumer.uuid);
  const http::Response response =
      send("PUT", path, out.end_object().take(), std::min(minor_, kLastWithoutTypes));
  if (response.status != 204) fail("PUT", path, response);
}

std::string consumer_path(const Uuid& consumer) {
  return fmt::format("/allocations/{}", consumer.str());
}

std::string provider_path(const Uuid& provider, std::string_view part) {
  return fmt::format("/resource_providers/{}{}{}", provider.str(), part.empty() ? "" : "/", part);
}

void in_parallel(std::size_t count, const std::function<void(std::size_t)>& work) {
  constexpr std::size_t kThreads = 8;
  std::atomic<std::size_t> next = 0;
  const auto keep_working = [&] {
    try {
      for (std::size_t mine = next++; mine < count; mine = next++) work(mine);
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> threads;
  while (threads.size() < std::min(count, kThreads)) {
    threads.push_back(std::async(std::launch::async, keep_working));
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace berth::placement
