#pragma once

#include "kube/live/queue.h"
#include "kube/live/writes.h"
#include "kube/scheduler/plan.h"

namespace berth::kube {

// A pod of ours that, as far as the API server has said, has no node. The calls that are under way
// for it share it, and may outlast it.
struct PendingPod {
  // placer.h has a drawing of these.
  enum class Stage : std::uint8_t {
    kQueued,
    // In the others it is assumed: the books count it on `node`.
    kAwaitingClaims,
    kAwaitingGroup,
    kBinding,
    // The binding has failed, but may have taken effect or may yet.
    kInDoubt,
    // The same, of a binding through an extender.
    kUnconfirmed,
  };

  PodId id;
  PodRef ref;
  // The name of its profile.
  std::string_view scheduler;
  // It has been bound or deleted, and `id` may be another's.
  bool has_left = false;

  // The API server's last word.
  std::string version;
  PodStatus shown;

  // What that should be. It prevails in the books until it has been reported.
  PodStatus status;
  bool is_unreported = false;
  bool is_reporting = false;
  // The version that the last report has replaced.
  std::string reported_over;
  std::optional<Clock::time_point> last_event;
  // The device claims that it named when it was last gated or parked.
  std::vector<Name> awaited_claims;

  Stage stage = Stage::kQueued;
  // While it is assumed.
  Placement placement;
  Symbol node;
  // The only version of the pod that its binding can take effect on.
  std::string bound_over;
  // Its spec or labels have changed since it was decided, so `bound_over` must not follow.
  bool has_changed = false;
  // How many more of its bindings may be lost or outdated before it needs a new decision. There are
  // some only if an extender or berth itself may write to the pod meanwhile.
  int tries_left = 0;
  int attempts = 0;
  Clock::time_point queued_at;
  Clock::time_point attempted_at;

  // It is assumed, and is bound only with enough others of its group, and not before `rests_until`.
  bool needs_group = false;
  Clock::time_point rests_until;
  // Where room is kept for it while its group waits. Only the books know of that.
  Symbol kept_node;

  // The rest is for a pod that has extenders.
  Queue::Turns turns = 0;
  // Queue::notices(), when they were first asked.
  std::uint64_t notices_seen = 0;
  // Until then, a binding that an extender was asked for may still land. It is the latest possible
  // time while the call is under way.
  Clock::time_point may_land_until;

  const Symbol& promised_node() const {
    return status.nominated_node.empty() ? kept_node : status.nominated_node;
  }
  bool is_with_binder() const { return may_land_until == Clock::time_point::max(); }
};

using SharedPendingPod = std::shared_ptr<PendingPod>;

}  // namespace berth::kube
