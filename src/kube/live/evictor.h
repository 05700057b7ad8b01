#pragma once

#include <set>

#include "kube/cluster/cluster.h"
#include "kube/live/reporter.h"

namespace berth::kube {

// Deletes the victims of preemption. The books show each as terminating from the decision on, or
// the same need would find more victims while the API server's word is on its way.
class Evictor {
 public:
  // `spared` is called when a victim turns out to stay.
  Evictor(Cluster& cluster, Outbox& outbox, Reporter& reporter, std::function<void()> spared)
      : cluster_(cluster), outbox_(outbox), reporter_(reporter), spared_(std::move(spared)) {}

  void evict(PodId id, const PendingPod& preemptor);
  // Takes the API server's word of a pod, before it enters the books.
  void amend(Pod& pod);
  void forget(const std::string& uid) { doomed_.erase(uid); }

 private:
  void spare(const PodRef& victim, const http::Response& response);

  Cluster& cluster_;
  Outbox& outbox_;
  Reporter& reporter_;
  std::function<void()> spared_;
  // The UIDs of victims that the API server has not yet shown as terminating.
  std::set<std::string> doomed_;
};

}  // namespace berth::kube
