#include "kube/analysis/what_if/add_nodes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "kube/analysis/fix_search.h"
#include "kube/analysis/group_fixes.h"
#include "kube/analysis/what_if/node_copies.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube::what_if {
namespace {

class Grower {
 public:
  Grower(Simulation& simulation, HostId like, Growth& result)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        copier_(simulation, like),
        result_(result) {
    cluster_.pods().for_each([this](PodId id, const Pod& pod) {
      if (pod.is_waiting()) pending_.push_back(id);
    });
    std::ranges::stable_sort(pending_, {},
                             [this](PodId id) { return queue_rank(cluster_.pod(id)); });
  }

  // Goes up until there are enough, and then halves the gap to the last number that was too few.
  // Returns the pods that the copies help.
  std::vector<PodId> run() {
    measure_copy();
    std::int64_t too_few = -1;
    Attempt best = suppose(0);
    for (std::int64_t stride = 1; !best.is_enough(); stride *= 2) {
      too_few = best.nodes;
      best = suppose(too_few + std::max(stride, best.lacking));
    }
    // The first estimate comes from sums, and is seldom too high.
    for (bool estimated = too_few == 0; best.nodes - too_few > 1; estimated = false) {
      Attempt fewer = suppose(estimated ? best.nodes - 1 : std::midpoint(too_few, best.nodes));
      if (fewer.is_enough() && fewer.left.size() <= best.left.size()) {
        best = std::move(fewer);
      } else {
        too_few = fewer.nodes;
      }
    }
    result_.nodes = best.nodes;
    std::vector<PodId> helped;
    for (auto& [id, node] : best.placed) {
      helped.push_back(id);
      result_.placements.push_back({cluster_.pod(id).full_name(), std::move(node)});
    }
    for (const Outcome& outcome : best.left) {
      result_.still_pending.push_back(simulation_.stranded(outcome));
    }
    return helped;
  }

 private:
  // How things stand with some number of copies.
  struct Attempt {
    std::int64_t nodes = 0;
    // Each with its node.
    std::vector<std::pair<PodId, Symbol>> placed;
    // An estimate of how many more copies would be of use. 0 only if none would.
    std::int64_t lacking = 0;
    // If none would: each pod that does not run, and why.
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
    result_.devices =
        count_own_devices(cluster_, simulation_.engine().view().devices(), copies.hosts);
    result_.daemons = std::ssize(cluster_.pods_on(host));
    result_.unfit_daemons = std::move(copies.unfit_daemons);
  }

  Attempt suppose(std::int64_t nodes) {
    const Cluster::Trial trial(cluster_);
    copier_.add(nodes);
    Attempt attempt{nodes};
    std::vector<PodId> left = pending_;
    if (nodes != 0) {
      for (const Outcome& outcome : simulation_.schedule(std::exchange(left, {}), kIfItFitsNow)) {
        if (outcome.runs()) {
          attempt.placed.emplace_back(outcome.pod, cluster_.node(*outcome.host).name);
        } else if (cluster_.pod(outcome.pod).is_waiting()) {
          left.push_back(outcome.pod);
        } else {
          attempt.left.push_back(outcome);
        }
      }
    }
    if (left.empty()) return attempt;

    copier_.add(1);
    attempt.lacking = estimate(left);
    if (!attempt.is_enough()) return attempt;
    for (const PodId id : left) attempt.left.push_back(simulation_.obstacle(id));
    return attempt;
  }

  // Those of the pods' groups that start if there is an empty copy for each member.
  std::set<Name> groups_that_copies_start(std::span<const PodId> pods) {
    std::map<Name, std::int64_t> sizes;
    std::int64_t largest = 0;
    for (const PodId id : pods) {
      const Pod& pod = cluster_.pod(id);
      if (depends_on_group(cluster_, pod)) largest = std::max(largest, ++sizes[pod.group_id()]);
    }
    std::set<Name> starting;
    if (largest == 0) return starting;
    const Cluster::Trial trial(cluster_);
    copier_.add(largest - 1);
    Engine& engine = simulation_.engine();
    for (const auto& [group, size] : sizes) {
      if (decide_gang(cluster_, engine, gather_gang(engine, group), kIfItFitsNow).fits_now()) {
        starting.insert(group);
      }
    }
    return starting;
  }

  // How many copies the requests add up to, of those pods that fit now that there is an empty one.
  std::int64_t estimate(std::span<const PodId> pods) {
    PerResource<double> copies;
    const auto add = [&](const ResourceName& resource, Amount amount) {
      const Amount room = std::max(result_.room[resource], amount);
      if (room != 0) copies.at(resource) += static_cast<double>(amount) / static_cast<double>(room);
    };
    const std::set<Name> hopeful = groups_that_copies_start(pods);
    for (const PodId id : pods) {
      const Pod& pod = cluster_.pod(id);
      const bool is_helped = depends_on_group(cluster_, pod)
                                 ? hopeful.contains(pod.group_id())
                                 : simulation_.engine().decide(id, kIfItFitsNow).fits_now();
      if (!is_helped) continue;
      add(kPods, 1);
      for (const auto& [resource, amount] : cluster_.pod(id).footprint().requests) {
        if (result_.room.has(resource) || !cluster_.leaves_to_devices(resource)) {
          add(resource, amount);
        }
      }
    }
    double most = 0;
    for (const auto& [resource, sum] : copies) most = std::max(most, sum);
    return static_cast<std::int64_t>(std::ceil(most));
  }

  Simulation& simulation_;
  Cluster& cluster_;
  NodeCopier copier_;
  Growth& result_;
  // In the order of the scheduler's queue.
  std::vector<PodId> pending_;
};

// Fixes are sought for one job, and a long backlog is no matter of a few moves.
std::string moves_instead(Scenario& scenario, std::span<const PodId> pods) {
  constexpr std::size_t kMostPods = 256;
  if (pods.empty() || pods.size() > kMostPods) return "";
  const Cluster& cluster = scenario.cluster();
  const Pod& first = cluster.pod(pods.front());
  const Replicas replicas = replicas_of(cluster, pods.front());
  const bool is_gang = depends_on_group(cluster, first);
  const auto is_of_job = [&](PodId id) {
    return is_gang ? cluster.pod(id).group_id() == first.group_id()
                   : std::ranges::binary_search(replicas.pods, id);
  };
  if (!std::ranges::all_of(pods, is_of_job)) return "";
  for (const Fix& fix : is_gang ? find_group_fixes(scenario, pods.front(), {})
                                : find_fixes(scenario, replicas, pods.front())) {
    if (!fix.moves.empty() && fix.steps.size() == 1) return fix.description();
  }
  return "";
}

}  // namespace

Growth add_nodes(Scenario& scenario, HostId like) {
  Simulation simulation(scenario);
  Growth result{.like = scenario.cluster().node(like).name,
                .backlog = simulation.settle(/*with_queued=*/true)};
  const std::vector<PodId> helped = Grower(simulation, like, result).run();
  result.instead = moves_instead(scenario, helped);
  for (const Outcome& outcome : simulation.hopeless()) {
    result.still_pending.push_back(simulation.stranded(outcome));
  }
  return result;
}

}  // namespace berth::kube::what_if
