#pragma once

#include <map>

#include "kube/live/applicant.h"
#include "kube/live/outbox.h"
#include "kube/scheduler/engine.h"

namespace berth::kube {

// Gets an assumed pod's unbound claims their volumes: it marks a volume with the claim, or the
// claim with the node, and waits for the cluster's controllers to do the rest.
class VolumeBinder {
 public:
  // Called with nothing once the claims are bound, or with why they will not be.
  using Done = std::function<void(const SharedApplicant&, std::optional<std::string>)>;

  VolumeBinder(Cluster& cluster, Outbox& outbox, Done done)
      : cluster_(cluster), outbox_(outbox), done_(std::move(done)) {}

  // Call it before the choices are committed to the books.
  void start(const SharedApplicant& applicant, const std::vector<VolumeChoice>& choices,
             std::chrono::seconds patience);
  // Takes out of the books what the API server has not confirmed. Returns whether it had a wait.
  bool cancel(const Applicant& applicant);
  // Takes the API server's word of an object, before it enters the books.
  void amend(Object& object, bool gone);
  // Ends the waits that the books show to be over.
  void review();
  void fail_all(const std::string& why);

 private:
  // What is written for one claim: on the volume if there is one, else on the claim.
  struct Mark {
    VolumeChoice choice;
    Symbol claim_uid;
    Symbol node;

    Name target() const { return choice.volume.empty() ? choice.claim : Name{{}, choice.volume}; }
  };
  // A mark that is in the books only. Pods that share a claim share it.
  struct Unconfirmed {
    Mark mark;
    Object unmarked;
    int users = 0;
  };
  struct Wait {
    SharedApplicant applicant;
    std::vector<Mark> marks;
    Clock::time_point deadline;
    std::optional<std::string> failure;
  };

  void write(const std::shared_ptr<Wait>& wait, const Mark& mark);
  static std::optional<Call> call_for(const Mark& mark, Value object);
  bool is_bound(const Mark& mark, std::optional<std::string>& failure) const;

  Cluster& cluster_;
  Outbox& outbox_;
  Done done_;
  std::map<PodId, std::shared_ptr<Wait>> waits_;
  std::map<Name, Unconfirmed> unconfirmed_;
};

}  // namespace berth::kube
