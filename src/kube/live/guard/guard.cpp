#include "kube/live/guard/guard.h"

#include <fmt/core.h>

#include "base/log.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

constexpr const char* kPassedOn = "Berth-Passed-On";

}  // namespace

Guard::Guard(Registration::Settings settings, const Access& access, LiveScheduler& scheduler)
    : scheduler_(scheduler),
      host_(settings.address.host),
      lookout_(access),
      registration_(
          std::move(settings), access, [&scheduler] { return scheduler.leads(); },
          scheduler.meters()) {
  Meters& meters = scheduler.meters();
  for (const char* result : {"allowed", "refused", "unchecked", "passed_on"}) {
    meters.guard_requests({{"result", result}}, 0);
  }
  meters.guard_missed({}, 0);
}

void Guard::prepare(http::ServerOptions& options) {
  // Some are always left for the requests that the books can answer.
  options.workers = 2 * Lookout::kMostWaiting + 16;
  // The API server has a connection for each request under way, and closes one after 90 idle
  // seconds. A request that met the end of its connection would go unchecked.
  options.max_connections = 4096;
  options.idle_timeout = 2min;
  // It takes objects of up to 3 MiB, and may write a byte as six.
  options.max_body_bytes = std::size_t{20} << 20;
  options.guard = {[this](const http::Request& head) {
                     return is_for_it(head) ? http::Lane::kLong : http::Lane::kAnonymous;
                   },
                   [this](const http::Request& head) -> std::optional<http::Response> {
                     if (is_for_it(head)) return std::nullopt;
                     return http::Response{405, {{"Allow", "GET, HEAD"}}, ""};
                   }};
  options.guard->answer_at_once = [this](const http::Request& request) {
    return answer_at_once(request);
  };
  if (!registration_.has_own_certificate()) return;
  options.own_certificate = {host_, [this] { return registration_.own_certificate(); }};
}

// Most requests are bindings that fit. Any other is left to answer().
std::optional<http::Response> Guard::answer_at_once(const http::Request& request) try {
  constexpr std::size_t kLongestBody = 16'384;
  if (request.body.size() > kLongestBody || !is_for_it(request)) return std::nullopt;
  const Clock::time_point start = Clock::now();
  const RoomRequest asked = decode_review(quick_parser_.parse(request.body));
  if (asked.node.empty() || fence(asked, /*leads=*/true)) return std::nullopt;
  const std::optional<Ruling> ruling = scheduler_.rule_at_once(asked);
  if (!ruling || ruling->doubt != Ruling::Doubt::kNone) return std::nullopt;
  return respond(asked, *ruling, start);
} catch (const std::exception&) {
  return std::nullopt;
}

http::Response Guard::answer(const http::Request& request) try {
  const Clock::time_point start = Clock::now();
  const RoomRequest asked = decode_review(JsonParser().parse(request.body));
  const bool leads = scheduler_.leads();
  if (const std::optional<Ruling> ruling = fence(asked, leads)) {
    return respond(asked, *ruling, start);
  }
  if (leads) return respond(asked, asked.node.empty() ? Ruling() : rule_on(asked), start);
  std::optional<http::Response> answer = pass_on(request);
  if (!answer) return respond(asked, {}, start);
  scheduler_.meters().guard_requests({{"result", "passed_on"}}, 1);
  return {200, {{"Content-Type", "application/json"}}, std::move(answer->body)};
} catch (const std::exception& error) {
  scheduler_.meters().guard_requests({{"result", "unchecked"}}, 1);
  log(LogLevel::kWarning, std::string("the guard cannot answer a request: ") + error.what());
  return http::text_response(400, "Bad Request");
}

http::Response Guard::respond(const RoomRequest& request, const Ruling& ruling,
                              Clock::time_point start) {
  constexpr std::array kResults{"allowed", "refused", "unchecked"};
  const Meters& meters = scheduler_.meters();
  meters.guard_requests({{"result", kResults[static_cast<std::size_t>(ruling.kind)]}}, 1);
  meters.guard_seconds({}, std::chrono::duration<double>(Clock::now() - start).count());
  if (!ruling.refusal.empty()) {
    log(LogLevel::kDebug, fmt::format("refusing {}: {}", request.pod.str(), ruling.refusal));
  }
  return {200, {{"Content-Type", "application/json"}}, answer_review(request.review, ruling)};
}

// A leader's own binding is in the books already. That of an earlier leader was decided on books
// that know nothing of what has been placed since.
std::optional<Ruling> Guard::fence(const RoomRequest& request, bool leads) const {
  const std::string_view own = scheduler_.signature();
  if (request.created || own.empty()) return std::nullopt;
  if (request.signature == own && leads) return Ruling{Ruling::Kind::kAllowed};
  const bool is_of_lease = request.signature.starts_with(own.substr(0, own.rfind('/') + 1));
  if (!is_of_lease || (!leads && request.signature != own)) return std::nullopt;
  return Ruling{Ruling::Kind::kRefused, "it comes from a berth that has lost its lease"};
}

Ruling Guard::rule_on(const RoomRequest& request) {
  // A reading that begins by `last_look` ends at most a second later.
  const Clock::time_point last_look = Clock::now() + 1s;
  const Clock::time_point deadline = Clock::now() + Registration::kTimeout - 500ms;
  FreshLook look;
  Ruling ruling = scheduler_.rule_on(request, look, deadline).value_or(Ruling());
  // Even if a look fails, the watch has had that time to catch up.
  if (ruling.doubt == Ruling::Doubt::kAboutPod) {
    lookout_.seek_pod(request.pod, look);
    ruling = scheduler_.rule_on(request, look, deadline).value_or(ruling);
  }
  if (ruling.doubt == Ruling::Doubt::kAboutSite) {
    look.residents = ruling.residents;
    look.site = lookout_.visit(request.node, last_look);
    ruling = scheduler_.rule_on(request, look, deadline).value_or(ruling);
  }
  return ruling;
}

std::optional<http::Response> Guard::pass_on(const http::Request& request) const try {
  const Registration::Route route = registration_.route_to_leader();
  if (route.url.empty() || request.headers.find(kPassedOn)) return std::nullopt;
  http::Response answer = route.client->send(
      {"POST", route.url, {{"Content-Type", "application/json"}, {kPassedOn, "1"}}, request.body});
  return succeeded(answer) ? std::optional(std::move(answer)) : std::nullopt;
} catch (const ServerError&) {
  // Its text may have the secret.
  log(LogLevel::kDebug, "the guard cannot reach its leader");
  return std::nullopt;
}

}  // namespace berth::kube
