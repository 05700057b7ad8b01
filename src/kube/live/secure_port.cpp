#include "kube/live/secure_port.h"

#include <absl/strings/match.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "document/writer.h"
#include "http/url.h"

namespace berth::kube {
namespace {

constexpr std::chrono::seconds kReviewTimeout{5};

std::string bearer_token(const http::Request& request) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string header(request.headers.find("Authorization").value_or(""));
  if (!absl::StartsWithIgnoreCase(header, std::string(kScheme))) return "";
  return std::string(trim(std::string_view(header).substr(kScheme.size())));
}

std::string parameter_of(const http::Request& request, std::string_view name) {
  const std::vector<http::Parameter> query = http::parse_query(request.query());
  const auto found = std::ranges::find(query, name, &http::Parameter::name);
  return found != query.end() ? found->value : "";
}

// Returns the review's status.
template <typename Spec>
Value submit_review(ApiClient& client, const std::string& path, JsonParser& parser, Spec spec) {
  Writer body;
  body.object([&] { body.key("spec").object([&] { spec(body); }); });
  const http::Response response = client.send({"POST", path, body.take()});
  if (!succeeded(response)) throw ServerError(complaint_of(response));
  return parser.parse(response.body)["status"];
}

}  // namespace

SecurePort::SecurePort(LiveScheduler& scheduler, Settings settings)
    : scheduler_(scheduler),
      open_paths_(std::move(settings.open_paths)),
      authentication_(std::move(settings.authentication), kReviewTimeout),
      authorization_(std::move(settings.authorization), kReviewTimeout) {}

http::Response SecurePort::handle(const http::Request& request) try {
  const std::string path(request.path());
  if (request.method != "GET" && request.method != "HEAD") {
    return {405, {{"Allow", "GET, HEAD"}}, ""};
  }
  if (path == "/healthz" || path == "/livez" || path == "/readyz") {
    if (scheduler_.is_stuck()) return http::text_response(500, "the scheduler is stuck");
    if (path != "/readyz" || scheduler_.is_ready()) return http::text_response(200, "ok");
    return http::text_response(503, "the cluster has not been read, or cannot be followed");
  }
  if (path != "/metrics" && path != "/debug/ledger" && path != "/debug/decisions") {
    return http::text_response(404, "Not Found");
  }
  const int status = is_open(path) ? 200 : check(path, bearer_token(request));
  if (status == 200) return serve(request);
  return http::text_response(status, status == 401 ? "Unauthorized" : "Forbidden");
} catch (const ServerError& error) {
  log(LogLevel::kWarning, std::string("cannot answer a request: ") + error.what());
  return http::text_response(503, "Service Unavailable");
}

http::Response SecurePort::serve(const http::Request& request) {
  if (request.path() == "/metrics") return scheduler_.metrics();
  return {200,
          {{"Content-Type", "application/json"}, {"X-Content-Type-Options", "nosniff"}},
          request.path() == "/debug/ledger" ? scheduler_.ledger(parameter_of(request, "node"))
                                            : scheduler_.decisions(parameter_of(request, "pod"))};
}

bool SecurePort::is_open(std::string_view path) const {
  return std::ranges::any_of(open_paths_, [&](std::string_view open) {
    return open.ends_with('*') ? path.starts_with(open.substr(0, open.size() - 1)) : path == open;
  });
}

int SecurePort::check(const std::string& path, const std::string& token) {
  constexpr std::size_t kMostReviews = 256;
  constexpr std::chrono::seconds kReviewLife{10};
  std::unique_lock lock(mutex_);
  if (Clock::now() > forget_at_ || reviews_.size() >= kMostReviews) {
    reviews_.clear();
    forget_at_ = Clock::now() + kReviewLife;
  }
  if (const auto known = reviews_.find({path, token}); known != reviews_.end()) {
    return known->second;
  }
  lock.unlock();
  const int status = review(path, token);
  lock.lock();
  return reviews_[{path, token}] = status;
}

int SecurePort::review(const std::string& path, const std::string& token) {
  JsonParser who;
  Value user = who.parse(R"({"username":"system:anonymous","groups":["system:unauthenticated"]})");
  if (!token.empty()) {
    const Value status =
        submit_review(authentication_, "/apis/authentication.k8s.io/v1/tokenreviews", who,
                      [&](Writer& spec) { spec.field("token", token); });
    if (!status["authenticated"].boolean()) return 401;
    user = status["user"];
  }
  JsonParser what;
  const Value status =
      submit_review(authorization_, "/apis/authorization.k8s.io/v1/subjectaccessreviews", what,
                    [&](Writer& spec) {
                      spec.field("user", user["username"]);
                      for (const char* key : {"uid", "groups", "extra"}) spec.field(key, user[key]);
                      spec.key("nonResourceAttributes").object([&] {
                        spec.field("path", path).field("verb", "get");
                      });
                    });
  return status["allowed"].boolean() ? 200 : 403;
}

}  // namespace berth::kube
