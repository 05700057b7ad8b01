#pragma once

#include <map>
#include <string>

#include "kube/cluster/view.h"

namespace berth::kube {

// The nodes that are out of service, as opposed to set aside for other pods: unreachable, not
// ready, cordoned, under pressure, leaving or starting. The books must stay as they are while it is
// in use.
class NodesOut {
 public:
  explicit NodesOut(View& view);

  // The nodes that would take a pod with these tolerations if they were back in service.
  HostSet closed_to(const Tolerations& tolerations) const;
  // Those whose pods will be taken away, so that their room says nothing.
  const HostSet& down() const { return down_; }
  // Whether some of the hosts are in a zone that is out as a whole.
  bool is_whole_zone(const HostSet& hosts) const { return hosts.intersects(in_lost_zones_); }
  // The trouble that most of the hosts share: "zone b is unreachable", "3 nodes are cordoned".
  std::string describe(const HostSet& hosts) const;

 private:
  // By the label that the nodes have.
  const Topology& zones() const;

  View& view_;
  // By the words for their state. A node is in its gravest only.
  std::map<std::string, HostSet> by_state_;
  // For each taint that puts a node out.
  Tolerations patience_;
  HostSet all_;
  HostSet down_;
  HostSet in_lost_zones_;
};

}  // namespace berth::kube
