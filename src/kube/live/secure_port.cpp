#include "kube/live/secure_port.h"

#include <algorithm>

#include "base/log.h"
#include "document/writer.h"
#include "http/url.h"

namespace berth::kube {
namespace {

std::string parameter_of(const http::Request& request, std::string_view name) {
  const std::vector<http::Parameter> query = http::parse_query(request.query());
  const auto found = std::ranges::find(query, name, &http::Parameter::name);
  return found != query.end() ? found->value : "";
}

std::string debug_document(const http::Request& request, LiveScheduler& scheduler) {
  const std::string_view path = request.path();
  if (path == "/debug/ledger") return scheduler.ledger(parameter_of(request, "node"));
  if (path == "/debug/decisions") return scheduler.decisions(parameter_of(request, "pod"));
  Writer writer(Writer::Syntax::kJson);
  scheduler.shadow_summary().write(writer);
  return writer.take() + "\n";
}

}  // namespace

http::Response answer_at_secure_port(const http::Request& request, LiveScheduler& scheduler,
                                     Doorkeeper& doorkeeper, Guard* guard) try {
  if (guard != nullptr && guard->is_for_it(request)) return guard->answer(request);
  const std::string_view path = request.path();
  if (request.method != "GET" && request.method != "HEAD") {
    return {405, {{"Allow", "GET, HEAD"}}, ""};
  }
  if (path == "/healthz" || path == "/livez" || path == "/readyz") {
    if (scheduler.is_stuck()) return http::text_response(500, "the scheduler is stuck");
    if (path != "/readyz" || scheduler.is_ready()) return http::text_response(200, "ok");
    return http::text_response(503, "the cluster has not been read, or cannot be followed");
  }
  if (path != "/metrics" && path != "/debug/ledger" && path != "/debug/decisions" &&
      (path != "/debug/shadow" || !scheduler.is_shadow())) {
    return http::text_response(404, "Not Found");
  }
  if (const int status = doorkeeper.check(request); status != 200) {
    return http::text_response(status, status == 401 ? "Unauthorized" : "Forbidden");
  }
  if (path == "/metrics") return scheduler.metrics();
  return {200,
          {{"Content-Type", "application/json"}, {"X-Content-Type-Options", "nosniff"}},
          debug_document(request, scheduler)};
} catch (const ServerError& error) {
  log(LogLevel::kWarning, std::string("cannot answer a request: ") + error.what());
  return http::text_response(503, "Service Unavailable");
}

}  // namespace berth::kube
