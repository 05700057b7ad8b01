#pragma once

#include "kube/live/applicant.h"
#include "kube/live/meters.h"
#include "kube/live/outbox.h"

namespace berth::kube {

// Tells the cluster how its pods fare, by their status and by events.
class Reporter {
 public:
  Reporter(Outbox& outbox, Meters& meters, std::string instance)
      : outbox_(outbox), meters_(meters), instance_(std::move(instance)) {}

  void announce(Event event);
  // Sets the pod's PodScheduled condition, with an event unless that would repeat a recent one.
  void fail(const SharedApplicant& applicant, Verdict verdict);
  // Writes its status, if that is due. Call it again whenever the pod has a new version.
  void report(const SharedApplicant& applicant);

 private:
  void resume(const SharedApplicant& applicant);
  void retry(const SharedApplicant& applicant, const http::Response& response);

  Outbox& outbox_;
  Meters& meters_;
  std::string instance_;
};

}  // namespace berth::kube
