#pragma once

#include "kube/live/meters.h"
#include "kube/live/outbox.h"
#include "kube/live/pending_pod.h"

namespace berth::kube {

// Tells the cluster how its pods fare, by their status and by events.
class Reporter {
 public:
  Reporter(Outbox& outbox, Meters& meters, Now now, std::string instance)
      : outbox_(outbox), meters_(meters), now_(std::move(now)), instance_(std::move(instance)) {}

  void announce(Event event);
  // Sets the pod's PodScheduled condition, with an event unless that would repeat a recent one.
  void fail(const SharedPendingPod& pending, Verdict verdict);
  // Writes its status, if that is due. Call it again whenever the pod has a new version.
  void report(const SharedPendingPod& pending);

 private:
  void resume(const SharedPendingPod& pending);
  void retry(const SharedPendingPod& pending, const http::Response& response);

  Outbox& outbox_;
  Meters& meters_;
  Now now_;
  std::string instance_;
};

}  // namespace berth::kube
