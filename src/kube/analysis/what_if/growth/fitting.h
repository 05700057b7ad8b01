#pragma once

#include "kube/analysis/what_if/growth/demand.h"
#include "kube/analysis/what_if/growth/node_maker.h"

namespace berth::kube::what_if {

// Probes are named after this.
inline const Symbol kProbeStem{"empty"};

// Finds out what the scheduler does with the waiting pods once a mix of nodes has joined.
class Fitting {
 public:
  // The pods are in the order of the scheduler's queue.
  Fitting(Simulation& simulation, NodeMaker& maker, std::span<const Offer> offers,
          std::span<const PodId> pods)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        maker_(maker),
        offers_(offers),
        pods_(pods) {}

  // The nodes, offer by offer and with their daemons. They are named after their offer's stem. The
  // books keep a row for each name, so without stems all mixes share one series of names.
  std::vector<HostId> add_nodes(const Mix& mix, std::span<const Symbol> stems = {});
  // One empty node of each of those offers.
  std::vector<HostId> add_probes(const OfferSet& offers);

  struct Result {
    // How many pods of each batch run.
    std::vector<std::int64_t> placed;
    // Those of the others that a further node would help.
    std::vector<NodeDemand::Want> wants;
  };
  // Leaves the books as they are. It looks for wants only among the `available` offers, if any.
  Result attempt(const Mix& mix, const NodeDemand& demand, const OfferSet& available = {});

  // How many pods and nodes the attempts so far have dealt with.
  std::int64_t effort() const { return effort_; }

 private:
  std::vector<NodeDemand::Want> find_wants(const NodeDemand& demand, const OfferSet& available);
  std::set<Name> groups_that_nodes_start(const NodeDemand& demand, const OfferSet& available);

  Simulation& simulation_;
  Cluster& cluster_;
  NodeMaker& maker_;
  std::span<const Offer> offers_;
  std::span<const PodId> pods_;
  std::int64_t effort_ = 0;
};

}  // namespace berth::kube::what_if
