// How extenders get their say in a decision.
//
// kube-scheduler deals with one pod at a time, and an extender that shares devices relies on that:
// it notes a pod's share as it filters or binds, and judges the next pod by those notes. So a pod
// takes a turn at its extenders, and keeps it until it is decided and, if an extender binds it,
// until that call has ended. Pods that do not need that turn go by.
//
// The pod holds no room meanwhile. The advice is applied to the books as they are when it comes.

#include <algorithm>

#include "kube/live/placer.h"

namespace berth::kube {

// An extender that takes every pod has a turn only for the pods that have no other extender.
// Otherwise a slow one for GPUs would hold up every pod through it.
Queue::Turns Placer::turns_for(const Pod& pod) const {
  constexpr Queue::Turns kCommon = Queue::Turns{1} << Extender::kMost;
  Queue::Turns turns = 0;
  for (const Extender* extender : engine_.config().extenders_for(pod)) {
    turns |= extender->managed.empty() ? kCommon : Queue::Turns{1} << extender->position;
  }
  return turns == kCommon ? turns : turns & ~kCommon;
}

void Placer::end_turn(PendingPod& pending) { taken_ &= ~std::exchange(pending.turns, 0); }

void Placer::consult(const SharedPendingPod& pending) {
  const Pod& pod = cluster_.pod(pending->id);
  pending->turns = turns_for(pod);
  taken_ |= pending->turns;
  pending->has_changed = false;
  pending->notices_seen = queue_.notices();
  HostSet feasible = cluster_.nodes();
  engine_.keep_feasible(pod, feasible);
  std::vector<Symbol> nodes;
  for (const HostId host : feasible) nodes.push_back(cluster_.node(host).name);
  consultations_.push_back(std::make_shared<Consultation>(outbox_, originals_, pending,
                                                          engine_.config().extenders_for(pod)));
  consultations_.back()->ask_about_nodes(std::move(nodes), pod.nominated_node);
}

// Returns whether any pod had its answers.
bool Placer::follow_advice() {
  const auto ready = std::ranges::find(consultations_, false, &Consultation::is_waiting);
  if (ready == consultations_.end()) return false;
  Consultation& consultation = **ready;
  PendingPod& pending = *consultation.pending();
  if (!pending.has_left && !finish(consultation)) return true;
  if (!pending.is_with_binder()) end_turn(pending);
  consultations_.erase(ready);
  return true;
}

// Returns false if there was more to ask.
bool Placer::finish(Consultation& consultation) {
  const SharedPendingPod& pending = consultation.pending();
  if (consultation.error()) {
    fail(pending, *consultation.error());
    return true;
  }
  const Holds::Closure closure(holds_, pending->id, wall_time());
  std::optional<Decision> decision =
      engine_.decide_with(pending->id, consultation.advice(), Journal::kListed);
  if (!decision || lacks_device_access(cluster_.pod(pending->id))) {
    try_again(*pending);
    return true;
  }
  if (!decision->victims().empty() && consultation.has_yet_to_ask_about_victims()) {
    consultation.ask_about_victims(engine_.evictions_for(pending->id));
    return false;
  }
  // The change that the pod will wait for may have come while the extenders were answering.
  const bool has_missed_changes = pending->has_changed || queue_.notices() != pending->notices_seen;
  carry_out(pending, std::move(*decision), &consultation.advice());
  if (has_missed_changes) queue_.wake(pending->id);
  return true;
}

void Placer::end_consultations() {
  for (const auto& consultation : std::exchange(consultations_, {})) {
    PendingPod& pending = *consultation->pending();
    end_turn(pending);
    if (!pending.has_left) queue_.add(pending.id, rank_of(pending));
  }
}

}  // namespace berth::kube
