#pragma once

#include "kube/client/cluster_watch.h"
#include "kube/live/evictor.h"
#include "kube/live/journal.h"
#include "kube/live/queue.h"
#include "kube/live/volume_binder.h"

namespace berth::kube {

// Sees each waiting pod through to its node: queued, decided, assumed, bound, and confirmed by the
// watch. The books are the API server's word, amended by what is on its way there.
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
  const Applicant* find(PodId id) const;
  // Whether a binding may yet take effect that the books of a successor would lack.
  bool has_doubts() const;

 private:
  // In intake.cpp.
  void absorb(Pod& pod, Update& update);
  static void amend(Applicant& applicant, Pod& pod, const Update& update);
  void admit(PodId id, const Update& update);
  void dismiss(Applicant& applicant);

  // In placer.cpp.
  void attempt(const SharedApplicant& applicant);
  void leave_waiting(const SharedApplicant& applicant, const Decision& decision);
  void discount_holds(const Pod& pod, Decision& decision);
  void preempt(const SharedApplicant& applicant, const Decision& decision);
  void nominate(Applicant& applicant, const Symbol& node);
  void fail(const SharedApplicant& applicant, const std::string& message);
  void count_attempt(const Applicant& applicant, const std::string& result);
  Queue::Rank rank_of(const Applicant& applicant) const;
  Clock::time_point backoff_end(const Applicant& applicant) const;

  // In binding.cpp.
  void assume(const SharedApplicant& applicant, const Decision& decision);
  void bind(const SharedApplicant& applicant);
  void conclude(const SharedApplicant& applicant, const http::Response& response);
  void settle_doubt(Applicant& applicant);
  void release(Applicant& applicant);

  Cluster& cluster_;
  Engine& engine_;
  Holds& holds_;
  Journal& journal_;
  Outbox& outbox_;
  Reporter& reporter_;
  Meters& meters_;

  Queue queue_;
  Evictor evictor_;
  VolumeBinder volumes_;
  absl::flat_hash_map<PodId, SharedApplicant> applicants_;
};

}  // namespace berth::kube
