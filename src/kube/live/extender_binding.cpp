// How an extender binds a pod.
//
// Its binding names no resourceVersion, so no later version of the pod proves that it will not
// land. Instead:
//
// - An extender that has answered with an error has stopped, but may have bound the pod first.
//   berth reads the pod from the API server, and frees the room only if it has no node.
// - If the answer is lost, the extender may still be at work. berth keeps the room for kPatience,
//   and reads the pod only then. Meanwhile it asks again for the same node, which is safe whichever
//   of the two bindings lands.

#include <fmt/core.h>

#include "base/log.h"
#include "kube/live/extender_calls.h"
#include "kube/live/placer.h"

namespace berth::kube {
namespace {

// As long as an API server works on one request.
constexpr std::chrono::minutes kPatience{1};

bool is_lost(const http::Ending& answer) {
  // With these, a proxy speaks for the extender.
  const bool is_from_gateway = answer.status >= 502 && answer.status <= 504;
  return answer.status == 0 ? answer.was_sent : is_from_gateway;
}

bool shows_no_node(const http::Response& response) try {
  JsonParser parser;
  return succeeded(response) &&
         parser.parse(response.body).require("spec")["nodeName"].string().empty();
} catch (const InputError&) {
  return false;
}

}  // namespace

void Placer::bind_through(const Extender& binder, const SharedPendingPod& pending) {
  const Clock::time_point before = std::exchange(pending->may_land_until, Clock::time_point::max());
  const auto done = [=, this, &binder](const http::Ending& answer) {
    end_turn(*pending);
    pending->may_land_until = before;
    const std::optional<std::string> error = bind_error(binder, answer);
    if (!error) return await_promised_binding(binder, pending);
    if (pending->has_left) return;
    // Without any tries left, the decision may be from before the lease was lost.
    const bool falls_back = binder.is_ignorable && pending->tries_left > 0;
    if (is_lost(answer)) allow_for_lost_binding(*pending);
    if (!falls_back) return leave_unconfirmed(pending, *error);
    log(LogLevel::kWarning, fmt::format("{}: binding it without the extender {}: {}",
                                        pending->ref.name.str(), binder.name, *error));
    post_binding(pending);
  };
  outbox_.ask(binder, binder.bind_verb, bind_request(pending->ref, pending->node), done);
}

void Placer::allow_for_lost_binding(PendingPod& pending) {
  pending.may_land_until = now_() + kPatience;
  --pending.tries_left;
}

// The watch will show it, unless the extender has claimed more than it has done.
void Placer::await_promised_binding(const Extender& binder, const SharedPendingPod& pending) {
  announce_binding(*pending);
  pending->may_land_until = now_() + kPatience;
  outbox_.after(kPatience, [this, &binder, weak = std::weak_ptr(pending)] {
    const SharedPendingPod still = weak.lock();
    if (!still || still->has_left) return;
    leave_unconfirmed(
        still, fmt::format("extender \"{}\" claims a binding that has not come", binder.name));
  });
}

void Placer::leave_unconfirmed(const SharedPendingPod& pending, const std::string& message) {
  enter(*pending, PendingPod::Stage::kUnconfirmed);
  pending->status.nominated_node = {};
  report_error(pending, message);
  const Clock::time_point next = std::min(backoff_end(*pending), pending->may_land_until);
  if (next <= now_()) return review_unconfirmed(pending);
  outbox_.after(next - now_(), [=, this] { review_unconfirmed(pending); });
}

void Placer::review_unconfirmed(const SharedPendingPod& pending) {
  if (pending->has_left) return;
  const auto again = [=, this] { review_unconfirmed(pending); };
  if (now_() < pending->may_land_until) {
    if (pending->tries_left <= 0 || !still_fits(*pending)) {
      return outbox_.after(pending->may_land_until - now_(), again);
    }
    ++pending->attempts;
    pending->attempted_at = now_();
    return bind(pending);
  }
  const auto compose = [pending]() -> std::optional<Call> {
    if (pending->has_left) return std::nullopt;
    return Call{.path = pod_path(pending->ref)};
  };
  const auto read = [=, this](const http::Response& response) {
    if (pending->has_left) return;
    if (!shows_no_node(response)) return outbox_.after(std::chrono::seconds(1), again);
    release(*pending);
    queue_.back_off(pending->id, rank_of(*pending), backoff_end(*pending));
  };
  outbox_.post(Outbox::Lane::kPlacement, {compose, read});
}

bool Placer::still_fits(const PendingPod& pending) {
  const Cluster::Trial trial(cluster_);
  kube::release(cluster_, pending.placement);
  const std::optional<HostId> host = cluster_.find_node(pending.node);
  return host && engine_.fits(cluster_.pod(pending.id), *host);
}

}  // namespace berth::kube
