#include "kube/live/evictor.h"

#include <fmt/core.h>

#include "base/log.h"

namespace berth::kube {

void Evictor::evict(PodId id, const PendingPod& preemptor) {
  if (cluster_.pod(id).is_terminating()) return;
  const PodRef victim(cluster_.pod(id));
  const PodRef cause = preemptor.ref;
  const std::string_view scheduler = preemptor.scheduler;
  const std::string note =
      fmt::format("Preempted by pod {} on node {}", preemptor.ref.uid, cluster_.pod(id).node.str());
  log(LogLevel::kInfo,
      fmt::format("preempting {} for {}", victim.name.str(), preemptor.ref.name.str()));
  doomed_.insert(victim.uid);
  cluster_.update(id, [this](Pod& pod) { amend(pod); });

  const auto deleted = [=, this](const http::Response& response) {
    if (!succeeded(response)) return spare(victim, response);
    reporter_.announce({Event::Reason::kPreempted, victim, scheduler, note, cause});
  };
  const auto marked = [=, this](const http::Response& response) {
    if (!succeeded(response)) return spare(victim, response);
    outbox_.post(Outbox::Lane::kPlacement, {[=] { return delete_call(victim); }, deleted});
  };
  outbox_.post(Outbox::Lane::kPlacement,
               {[=] { return disruption_call(victim, scheduler); }, marked});
}

void Evictor::amend(Pod& pod) {
  if (pod.is_terminating()) forget(pod.uid);
  if (!doomed_.contains(pod.uid)) return;
  pod.deadline = wall_time();
  pod.preempted = true;
}

void Evictor::spare(const PodRef& victim, const http::Response& response) {
  // One that is not found has gone by itself, as the watch will say.
  if (response.status == 404 || doomed_.erase(victim.uid) == 0) return;
  log(LogLevel::kWarning,
      fmt::format("cannot preempt {}: {}", victim.name.str(), complaint_of(response)));
  cluster_.update(*cluster_.pods().find(victim.name.ns, victim.name.name.str()), [](Pod& pod) {
    pod.deadline.reset();
    pod.preempted = false;
  });
  spared_();
}

}  // namespace berth::kube
