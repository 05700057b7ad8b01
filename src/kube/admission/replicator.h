#pragma once

#include "kube/cluster/cluster.h"

namespace berth::kube {

// Makes the pods of one workload as its controller would. They are of phase kNew, and not yet in
// the cluster; the ReplicaSet and the claims that they need are put there.
class Replicator {
 public:
  // The pods are of the same revision as `sibling` or, without one, of a new revision.
  Replicator(Cluster& cluster, Workload workload, const Pod* sibling);

  // Under the next name that is free.
  Pod next();
  // Of a StatefulSet, or a role of a training job.
  Pod with_ordinal(std::int64_t ordinal);
  // Of a DaemonSet.
  bool wants(const Node& node) const;
  Pod for_node(const Node& node);

 private:
  bool is_numbered() const;
  std::string free_name(const std::string& stem);

  Cluster& cluster_;
  Workload workload_;
  Pod model_;
  std::int64_t serial_ = 0;
};

inline const Symbol kNotRecreated{"no controller would recreate it"};

// Whether it has a controller that makes another pod when one goes.
bool is_replaced(const Pod& pod);
// Why no replacement comes if the pod is evicted now: it has no such controller, or the eviction
// fails its Job. Empty if a replacement comes.
Symbol why_not_replaced(const Catalog& catalog, const Pod& pod);
// Takes a pod off its node. If a replacement comes, the pod stands for that from then on: the same
// spec, priority and name, waiting. Otherwise it has failed. Returns whether it is waiting.
bool evict(Cluster& cluster, PodId id);

}  // namespace berth::kube
