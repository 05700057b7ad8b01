#pragma once

#include <map>

#include "kube/live/outbox.h"
#include "kube/live/pending_pod.h"
#include "kube/live/progress.h"
#include "kube/rules/rule.h"

namespace berth::kube {

// Gets an assumed pod's unbound claims their volumes: it marks a volume with the claim, or the
// claim with the node, and waits for the cluster's controllers to do the rest.
class VolumeBinder {
 public:
  VolumeBinder(Cluster& cluster, Outbox& outbox, Now now)
      : cluster_(cluster), outbox_(outbox), now_(std::move(now)) {}

  // Takes over the committed reservations that are of claims and volumes: from here on it is the
  // API server that says whether they stand. Returns whether there were any.
  bool start(const PendingPod& pending, std::vector<Reservation>& reservations);
  // Takes out of the books what the API server has not confirmed. Returns whether it had a wait.
  bool cancel(const PendingPod& pending);
  // Takes the API server's word of an object, before it enters the books.
  void amend(Object& object, bool gone);
  Progress progress(const PendingPod& pending) const;

 private:
  // What is written for one claim: on the volume if there is one, else on the claim.
  struct Mark {
    Name claim;
    Symbol claim_uid;
    // Empty if one is to be provisioned.
    Symbol volume;
    Symbol node;

    Name target() const { return volume.empty() ? claim : Name{{}, volume}; }
  };
  // A mark that is in the books only. Pods that share a claim share it.
  struct Unconfirmed {
    Mark mark;
    Object unmarked;
    int users = 0;
  };
  struct Wait {
    std::vector<Mark> marks;
    Clock::time_point deadline;
    std::string_view plugin;
    std::optional<std::string> failure;
  };

  static std::optional<Mark> mark_of(const Reservation& reservation, const Symbol& node);
  void write(const std::shared_ptr<Wait>& wait, const Mark& mark);
  static std::optional<Call> call_for(const Mark& mark, Value object);
  bool is_bound(const Mark& mark, std::optional<std::string>& failure) const;

  Cluster& cluster_;
  Outbox& outbox_;
  Now now_;
  std::map<PodId, std::shared_ptr<Wait>> waits_;
  std::map<Name, Unconfirmed> unconfirmed_;
};

}  // namespace berth::kube
