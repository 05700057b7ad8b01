#pragma once

#include <bit>
#include <optional>

#include "kube/scheduler/filtering.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {

// The search for the least harm, for one pod. Of nodes that do the same, the first wins. The tier
// must be settled.
class HarmSearch {
 public:
  HarmSearch(const NodeLedger& ledger, const Verdicts& verdicts, Residents::Tier& lesser);

  std::optional<HostId> best() const { return best_ ? std::optional(best_->second) : std::nullopt; }
  void consider(const Harm& harm, HostId host) {
    if (may_win(harm, host)) best_ = {harm, host};
  }
  // These hosts must lack nothing but room that their lesser pods hold.
  void consider_by_sums(const HostSet& hosts);

  // Calls visit(host) for those of the hosts that may beat the best so far.
  template <typename Visit>
  void for_each_hopeful(const HostSet& hosts, Visit visit) const {
    for (std::size_t block = 0; block < hosts.words().size(); ++block) {
      for_each_floor(block, hosts.words()[block], [&](HostId host, const Harm& floor) {
        if (may_win(floor, host)) visit(host);
      });
    }
  }

 private:
  bool may_win(const Harm& floor, HostId host) const {
    return !best_ || std::pair(floor, host) < *best_;
  }

  // Calls visit(host, floor) for some hosts of a block, for as long as the block may win.
  template <typename Visit>
  void for_each_floor(std::size_t block, std::uint64_t hosts, Visit visit) const {
    if (hosts == 0) return;
    const Harm floor = lesser_.floor_of_block(block).for_need(compute_);
    for (; hosts != 0; hosts &= hosts - 1) {
      const HostId host = host_at(block * kBlock + std::countr_zero(hosts));
      if (!may_win(floor, host)) return;
      visit(host, lesser_.floor_of(host).for_need(compute_));
    }
  }

  Harm by_sums(HostId host) const;

  const NodeLedger& ledger_;
  Residents::Tier& lesser_;
  // The pod's requests of what some node lacks. The next two split it into cpu and memory, and the
  // rest.
  Amounts need_;
  HarmFloor::Compute compute_{};
  std::vector<const Rejection*> other_shortages_;
  std::optional<std::pair<Harm, HostId>> best_;
};

}  // namespace berth::kube
