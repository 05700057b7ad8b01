#pragma once

#include <map>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// Room that a kubelet counts as taken although no pod explains it. Unless that is held back, each
// replacement of a rejected pod is sent to the same node.
class Holds {
 public:
  // A hold lasts so many seconds. With 0 there are none.
  Holds(Cluster& cluster, std::int64_t seconds) : cluster_(cluster), seconds_(seconds) {}

  // The pod has just been seen to fail, and the books no longer count it.
  void learn(const Pod& failed, Timestamp now);
  // Returns whether any has ended.
  bool expire(Timestamp now);

  std::size_t size() const { return ends_.size(); }
  std::optional<Timestamp> end_of(HostId host) const;
  // A sentence to put after the message of a pod that has no node.
  std::string note() const;
  // For the length of a Cluster::Trial.
  void lift();

 private:
  Cluster& cluster_;
  std::int64_t seconds_;
  std::map<Symbol, Timestamp> ends_;
};

}  // namespace berth::kube
