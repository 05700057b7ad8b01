#pragma once

#include "kube/client/cluster_watch.h"
#include "kube/live/evictor.h"
#include "kube/live/journal.h"
#include "kube/live/queue.h"
#include "kube/live/volume_binder.h"

namespace berth::kube {

// Sees each waiting pod through to its node. The books are the API server's word, amended by what
// is on its way there: outside kQueued, a pod is assumed to be on its node.
//
//                 fits no node: parked, or nominated while its victims go
//                    ┌────┐
//                    v    │   committed, with volumes to bind
//   seen waiting ─> kQueued ──────────────────────────────> kAwaitingVolumes
//                   ^ ^ ^ │                                    │     │
//                   │ │ └─│──────── volumes failed ────────────┘     │ volumes bound
//                   │ │   │ committed                                │
//                   │ │   v                                          │
//                   │ └─ kBinding <──────────────────────────────────┘
//   a later version │ 4xx │
//   without a node  │     │ no answer, 5xx or 409
//                   │     v
//                   └─ kInDoubt
//
// From any stage, a pod leaves once the watch shows it bound or deleted.
class Placer {
 public:
  struct Parts {
    Cluster& cluster;
    Engine& engine;
    Holds& holds;
    Journal& journal;
    Outbox& outbox;
    Reporter& reporter;
    Meters& meters;
    Now now;
  };

  explicit Placer(const Parts& parts);

  void absorb(Update update);
  void notice(Changes changes) { queue_.notice(changes); }
  // Goes on with the pods that wait for volumes.
  void review_volumes() { volumes_.review(); }
  // Decides the pod whose turn it is. Returns false if there is none.
  bool place_next();
  // Gives up all that is unwritten, but for what would settle a doubt.
  void stand_down(const std::string& why);

  const Queue& queue() const { return queue_; }
  // Null unless the pod is ours to place.
  const PendingPod* find(PodId id) const;
  // Whether a binding may yet take effect that the books of a successor would lack.
  bool has_doubts() const;

 private:
  // In intake.cpp.
  void absorb(Pod& pod, Update& update);
  static void amend(PendingPod& pending, Pod& pod, const Update& update);
  void admit(PodId id, const Update& update);
  void dismiss(PendingPod& pending);

  // In placer.cpp.
  void attempt(const SharedPendingPod& pending);
  void leave_waiting(const SharedPendingPod& pending, const Decision& decision);
  void discount_holds(PodId id, Decision& decision);
  void preempt(const SharedPendingPod& pending, const Decision& decision);
  void nominate(PendingPod& pending, const Symbol& node);
  void fail(const SharedPendingPod& pending, const std::string& message);
  void count_attempt(const PendingPod& pending, const std::string& result);
  double seconds_since(Clock::time_point start) const;
  Queue::Rank rank_of(const PendingPod& pending) const;
  Clock::time_point backoff_end(const PendingPod& pending) const;

  // In binding.cpp.
  static void enter(PendingPod& pending, PendingPod::Stage stage);
  void assume(const SharedPendingPod& pending, Plan plan);
  void bind(const SharedPendingPod& pending);
  void conclude(const SharedPendingPod& pending, const http::Response& response);
  void settle_doubt(PendingPod& pending);
  void release(PendingPod& pending);

  Cluster& cluster_;
  Engine& engine_;
  Holds& holds_;
  Journal& journal_;
  Outbox& outbox_;
  Reporter& reporter_;
  Meters& meters_;
  Now now_;

  Queue queue_;
  Evictor evictor_;
  VolumeBinder volumes_;
  absl::flat_hash_map<PodId, SharedPendingPod> pods_;
};

}  // namespace berth::kube
