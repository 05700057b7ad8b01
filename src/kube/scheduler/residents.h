#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>

#include <map>
#include <span>
#include <vector>

#include "kube/cluster/view.h"
#include "kube/scheduler/harm.h"
#include "ledger/aligned.h"

namespace berth::kube {

// The pods that preemption may evict, node by node. It follows the cluster's log.
class Residents {
 public:
  // Those below one priority.
  class Tier {
   public:
    Tier(Residents& all, Priority ceiling);

    // In the order in which kube-scheduler offers them back to a node from which all have gone:
    // first those whose eviction would break a budget, and within each part by their rank.
    std::span<const Resident> on(HostId host);

    // Brings every node up to date, as what follows needs it.
    void settle();
    // The hosts that have any such pod.
    const HostSet& hosts() const { return hosts_; }
    const HarmFloor& floor_of(HostId host) const { return floors_[index(host)]; }
    const HarmFloor& floor_of_block(std::size_t block) const { return block_floors_[block]; }
    // Takes out the hosts that would lack so much even without these pods.
    void keep_freeable(const ResourceName& resource, Amount amount, HostSet& hosts);
    // For each block, what the caller has noted of making so much room, less the hosts that have
    // changed since. Valid until the next call.
    std::span<HarmBound> bounds_for(const Amounts& need);

   private:
    friend class Residents;

    struct Bounds {
      std::vector<HarmBound> blocks;
      // How much of `changed_` they allow for.
      std::size_t seen = 0;
    };

    Amount kept(const ResourceName& resource, HostId host) const;

    Residents& all_;
    Priority ceiling_;
    std::vector<std::vector<Resident>> lists_;
    // The hosts whose list is out of date, and the hosts that settle() must look at again.
    HostSet unlisted_;
    HostSet unsettled_;
    HostSet hosts_;
    std::vector<HarmFloor> floors_;
    std::vector<HarmFloor> block_floors_;
    // For each resource that has been asked about, what would stay in use without these pods.
    absl::flat_hash_map<ResourceName, Aligned<Amount>> kept_;
    absl::flat_hash_map<Amounts, Bounds> bounds_;
    std::vector<HostId> changed_;
  };

  explicit Residents(View& view) : view_(view) {}

  // Valid until the cluster changes, or the next call.
  Tier& below(Priority priority);

 private:
  // The nodes whose lists rest on what one budget allows.
  struct Reliance {
    absl::flat_hash_set<HostId> hosts;
    std::int64_t allowed = 0;
    // While it allows this many evictions, no node has enough of its pods to break it.
    std::int64_t enough = 0;
  };

  // A pod of any priority, and the budgets that guard it.
  struct Tenant {
    Resident resident;
    absl::InlinedVector<const DisruptionBudget*, 1> budgets;
  };
  // Those of one node, by rank.
  using Roster = std::vector<Tenant>;

  void catch_up();
  void refile(PodId id, HostId host);
  void add_to(Roster& roster, PodId id);
  void touch(HostId host);
  void follow_spending(const Name& budget);
  std::vector<Resident> list(HostId host, Priority ceiling);

  View& view_;
  std::uint64_t revision_ = 0;
  std::size_t width_ = 0;
  // By host, once asked for.
  std::vector<std::optional<Roster>> rosters_;
  // By the priority that its pods are below.
  std::map<Priority, Tier> tiers_;
  absl::flat_hash_map<const DisruptionBudget*, Reliance> reliances_;
};

}  // namespace berth::kube
