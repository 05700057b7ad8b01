#pragma once

#include "kube/admission/replicator.h"
#include "kube/analysis/what_if/growth/blueprints.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

// Puts new nodes into the books. Each has its own name, also in its labels, and its own devices.
class NodeMaker {
 public:
  NodeMaker(Simulation& simulation, ApiServer& server);

  // STEM-new-N, for the first N above `serial` that no node has. It leaves `serial` at that N.
  Symbol next_name(const Symbol& stem, std::int64_t& serial) const;
  // Add all nodes before any daemon starts, since the engine starts afresh when the ledger grows.
  HostId add(const Blueprint& blueprint, const Symbol& name);

  // A DaemonSet that gets no pod onto a node.
  struct Unfit : Stranded {
    bool lacks_room = false;
  };
  // Gives the node the pods of the DaemonSets that want it. Adds those that fail to `unfit`.
  void start_daemons(HostId host, std::vector<Unfit>* unfit = nullptr);

 private:
  void note_overfull(HostId host, std::vector<Unfit>& unfit) const;

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer& server_;
  std::vector<std::pair<std::string, Replicator>> daemon_sets_;
};

}  // namespace berth::kube::what_if
