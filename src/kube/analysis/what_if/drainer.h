#pragma once

#include "kube/analysis/owners.h"
#include "kube/analysis/what_if/drain.h"

namespace berth::kube::what_if {

// Takes pods off nodes as `kubectl drain` does, and follows their replacements. All that happens
// goes into `result`. The caller decides in what order the nodes are emptied.
class Drainer {
 public:
  Drainer(Simulation& simulation, ApiServer& server, DrainFlags flags, Drain& result);

  void cordon(std::span<const HostId> hosts);
  // Those that a drain of the node has to evict.
  std::vector<PodId> pods_to_evict(HostId host) const;
  // Evicts as many as may go, and takes those out of `pods`. Returns whether any went.
  bool evict_wave(std::vector<PodId>& pods);
  // Gives the stranded pods another turn, along with `others` that wait. Returns whether any of the
  // stranded has found a place.
  bool retry_stranded(const Ask& ask = {}, std::vector<PodId> others = {});
  std::size_t stranded() const { return homeless_.size(); }

  // A pod that has come to a node by other means starts, and counts for its budgets.
  void welcome(PodId id);
  // With the node go its daemons. Other pods that are still there are replaced, whatever their
  // budgets say.
  void delete_node(HostId host);

  std::optional<Blocker> blocker(PodId id) { return policy_.blocker(cluster_.pod(id)); }
  // Notes the groups that the evictions since the last call have stopped.
  void note_stopped_groups();
  // `held` are the pods that could not be evicted.
  void finish(std::span<const PodId> held);

 private:
  // Where a pod last had a node. A replacement is taken to become as healthy as the pod was.
  struct Residence {
    HostId host{};
    Phase phase = Phase::kRunning;
    bool healthy = false;
  };

  void look_at(PodId id);
  void remove_for_good(PodId id);
  void take_off(PodId id, std::vector<PodId>& waiting);
  Relocation& depart(PodId id);
  void rehome(std::vector<PodId> waiting, const Ask& ask = {});
  void note_victim(PodId victim, PodId preemptor);
  void arrive_at(HostId host, PodId id, Relocation move);

  Simulation& simulation_;
  Cluster& cluster_;
  EvictionPolicy policy_;
  ApiServer& server_;
  GroupLosses losses_;
  Owners owners_;
  Drain& result_;
  std::vector<Residence> residences_;
  // The moves that have begun and not ended.
  std::map<PodId, Relocation> homeless_;
  std::int64_t wave_ = 0;
};

}  // namespace berth::kube::what_if
