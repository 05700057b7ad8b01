#include "kube/analysis/what_if/add_nodes.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kube/analysis/what_if/node_copies.h"
#include "kube/scheduler/batch.h"

namespace berth::kube::what_if {
namespace {

class Grower {
 public:
  Grower(Rehearsal& rehearsal, HostId like, Growth& result)
      : rehearsal_(rehearsal),
        cluster_(rehearsal.cluster()),
        copier_(rehearsal, like),
        result_(result) {
    cluster_.pods().for_each([this](PodId id, const Pod& pod) {
      if (pod.is_waiting()) pending_.push_back(id);
    });
    std::ranges::stable_sort(pending_, {},
                             [this](PodId id) { return queue_rank(cluster_.pod(id)); });
  }

  // Goes up until there are enough, and then halves the gap to the last number that was too few.
  void run() {
    measure_copy();
    std::int64_t too_few = -1;
    Supposal best = suppose(0);
    for (std::int64_t stride = 1; !best.is_enough(); stride *= 2) {
      too_few = best.nodes;
      best = suppose(too_few + std::max(stride, best.lacking));
    }
    // The first estimate comes from sums, and is seldom too high.
    for (bool estimated = too_few == 0; best.nodes - too_few > 1; estimated = false) {
      Supposal fewer = suppose(estimated ? best.nodes - 1 : std::midpoint(too_few, best.nodes));
      if (fewer.is_enough() && fewer.left.size() <= best.left.size()) {
        best = std::move(fewer);
      } else {
        too_few = fewer.nodes;
      }
    }
    result_.nodes = best.nodes;
    for (auto& [id, node] : best.placed) {
      result_.placements.push_back({cluster_.pod(id).full_name(), std::move(node)});
    }
    for (const Outcome& outcome : best.left) {
      result_.still_pending.push_back(rehearsal_.stranded(outcome));
    }
  }

 private:
  // How things stand with some number of copies.
  struct Supposal {
    std::int64_t nodes = 0;
    // Each with its node.
    std::vector<std::pair<PodId, Symbol>> placed;
    // An estimate of how many more copies would be of use. 0 only if none would.
    std::int64_t lacking = 0;
    // If none would: each pod without a node, and why.
    std::vector<Outcome> left;

    bool is_enough() const { return lacking == 0; }
  };

  void measure_copy() {
    const Cluster::Trial trial(cluster_);
    NodeCopier::Copies copies = copier_.add(1);
    const HostId host = copies.hosts.front();
    for (const auto& [resource, amount] : cluster_.node(host).allocatable) {
      result_.room.at(resource) =
          std::max<Amount>(saturated(cluster_.ledger().free(resource, host)), 0);
    }
    result_.daemons = std::ssize(cluster_.pods_on(host));
    result_.unfit_daemons = std::move(copies.unfit_daemons);
  }

  Supposal suppose(std::int64_t nodes) {
    const Cluster::Trial trial(cluster_);
    copier_.add(nodes);
    Supposal supposal{nodes};
    std::vector<PodId> left = pending_;
    const auto place = [&](PodId id) {
      const std::optional<HostId> host = rehearsal_.place(id);
      if (host) supposal.placed.emplace_back(id, cluster_.node(*host).name);
      return host.has_value();
    };
    // One pod's place can open another's, by affinity or spread.
    while (nodes != 0 && std::erase_if(left, place) != 0) continue;
    if (left.empty()) return supposal;

    copier_.add(1);
    supposal.lacking = estimate(left);
    if (!supposal.is_enough()) return supposal;
    for (const PodId id : left) supposal.left.push_back(rehearsal_.obstacle(id));
    return supposal;
  }

  // How many copies the requests add up to, of those pods that fit now that there is an empty one.
  std::int64_t estimate(std::span<const PodId> pods) {
    PerResource<double> copies;
    const auto add = [&](const ResourceName& resource, Amount amount) {
      const Amount room = std::max(result_.room[resource], amount);
      if (room != 0) copies.at(resource) += static_cast<double>(amount) / static_cast<double>(room);
    };
    for (const PodId id : pods) {
      if (!rehearsal_.engine().find_node(cluster_.pod(id))) continue;
      add(kPods, 1);
      for (const auto& [resource, amount] : cluster_.pod(id).footprint().requests) {
        add(resource, amount);
      }
    }
    double most = 0;
    for (const auto& [resource, sum] : copies) most = std::max(most, sum);
    return static_cast<std::int64_t>(std::ceil(most));
  }

  Rehearsal& rehearsal_;
  Cluster& cluster_;
  NodeCopier copier_;
  Growth& result_;
  // In the order of the scheduler's queue.
  std::vector<PodId> pending_;
};

}  // namespace

Growth add_nodes(Situation& situation, HostId like) {
  Rehearsal rehearsal(situation);
  Growth result{.like = situation.cluster().node(like).name, .backlog = rehearsal.settle()};
  Grower(rehearsal, like, result).run();
  for (const Outcome& outcome : situation.arrivals().settled) {
    if (!outcome.host) result.still_pending.push_back(rehearsal.stranded(outcome));
  }
  return result;
}

}  // namespace berth::kube::what_if
