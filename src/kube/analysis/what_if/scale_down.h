#pragma once

#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "kube/cluster/cluster.h"

namespace berth::kube::what_if {

// The order in which a ReplicaSet gives up its pods: those without a node, those that are not
// ready, and then by how many of the Deployment's pods share the node, the youngest first.
class ScaleDownOrder {
 public:
  ScaleDownOrder(const Cluster& cluster, std::span<const PodId> pods);

  std::int64_t size() const { return size_; }
  // A pod of another ReplicaSet of the Deployment has come to the host.
  void add_neighbour(HostId host) { change_crowd(host, 1); }
  // The next to go. As in the controller, taking one does not change the rank of the others until
  // the next call.
  std::vector<PodId> take(std::int64_t count);

 private:
  struct Member {
    PodId id;
    std::optional<HostId> host;
  };
  struct Home {
    std::int64_t crowd = 0;
    // The crowd under which it is filed.
    std::int64_t rank = 0;
    // Positions in `healthy_`, in ascending order.
    std::vector<std::size_t> pods;
  };
  // The rank, the position of the youngest pod, and the host.
  using Entry = std::tuple<std::int64_t, std::size_t, HostId>;

  void change_crowd(HostId host, std::int64_t change);
  void rerank();
  Member take_next();

  // In both, the last goes first.
  std::vector<Member> unhealthy_;
  std::vector<Member> healthy_;
  std::vector<Home> homes_;
  std::set<Entry> ranking_;
  std::vector<HostId> changed_;
  std::int64_t size_;
};

}  // namespace berth::kube::what_if
