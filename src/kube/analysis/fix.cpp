#include "kube/analysis/fix.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/listing.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

constexpr std::size_t kMostFixes = 8;
// How many kinds of node are looked at, how many nodes of a kind, and how many sets of pods to
// move.
constexpr std::size_t kMostKinds = 24;
constexpr std::size_t kMostNodes = 12;
constexpr std::size_t kMostMoves = 600;
// A longer list of changes is no advice, and each change takes time in proportion to the pod.
constexpr std::size_t kMostChanges = 32;
constexpr Priority kHighestUserPriority{1'000'000'000};

// Nodes that are turned down for the same reasons, those that lack least first.
struct NodeKind {
  std::vector<Reason> reasons;
  std::vector<std::pair<double, HostId>> hosts;
};

double shortfall(const Cluster& cluster, const std::vector<Reason>& reasons, HostId host) {
  double sum = 0;
  for (const Reason& reason : reasons) {
    if (!reason.lacks_room()) continue;
    sum += 1 - static_cast<double>(cluster.ledger().free(reason.resource, host)) /
                   static_cast<double>(reason.amount);
  }
  return sum;
}

std::vector<NodeKind> kinds_of_node(const Verdicts& verdicts, const Pod& pod, View& view) {
  const Cluster& cluster = view.cluster();
  using Key = std::vector<std::tuple<const Cause*, std::size_t, ResourceName, std::string>>;
  std::map<Key, std::size_t> positions;
  std::vector<NodeKind> kinds;
  for (const HostId host : cluster.nodes()) {
    const std::vector<Reason> reasons = verdicts.reasons_for(host);
    if (reasons.size() > kMostChanges) continue;
    Key key;
    for (const Reason& reason : reasons) {
      key.emplace_back(reason.cause, reason.which, reason.resource,
                       detail_of({reason, pod, host, view}));
    }
    const auto [entry, added] = positions.try_emplace(std::move(key), kinds.size());
    if (added) kinds.push_back({reasons});
    kinds[entry->second].hosts.emplace_back(shortfall(cluster, reasons, host), host);
  }
  for (NodeKind& kind : kinds) std::ranges::sort(kind.hosts);
  std::ranges::stable_sort(kinds, {}, [](const NodeKind& kind) {
    return std::pair(kind.reasons.size(), kind.hosts.front());
  });
  return kinds;
}

class Search {
 public:
  Search(Cluster& cluster, Engine& engine, const Pod& pod)
      : cluster_(cluster), engine_(engine), pod_(pod) {}

  void explore(const NodeKind& kind) {
    const HostId nearest = kind.hosts.front().second;
    for (const bool is_alternative : {false, true}) {
      if (std::optional<Fix> fix = cured(kind, nearest, is_alternative, /*evictable_too=*/true)) {
        offer(std::move(*fix));
      }
    }
    if (std::ranges::none_of(kind.reasons, &Reason::eviction_may_help)) return;
    if (std::optional<Fix> fix = cured(kind, nearest)) raise_priority(std::move(*fix));
    try_nodes(
        kind,
        [&](HostId host) { return cluster_.ledger().get(Account::kTerminating, kPods, host) != 0; },
        &Search::await_terminating);
    try_nodes(kind, [](HostId) { return true; }, &Search::move_pods);
  }

  std::vector<Fix> nearest() && {
    std::ranges::stable_sort(
        fixes_, {}, [](const Fix& fix) { return std::pair(fix.steps.size(), fix.distance); });
    // A fix that merely adds steps to a better one tells nothing new.
    std::vector<Fix> kept;
    for (Fix& fix : fixes_) {
      const bool redundant = std::ranges::any_of(kept, [&](const Fix& better) {
        return std::ranges::all_of(better.steps, [&](const std::string& step) {
          return std::ranges::count(fix.steps, step) != 0;
        });
      });
      if (!redundant && kept.size() < kMostFixes) kept.push_back(std::move(fix));
    }
    return kept;
  }

 private:
  std::optional<Fix> cured(const NodeKind& kind, HostId host, bool is_alternative = false,
                           bool evictable_too = false) {
    Fix fix{{.pod = pod_, .is_alternative = is_alternative}};
    for (const Reason& reason : kind.reasons) {
      if (reason.eviction_may_help() && !evictable_too) continue;
      if (!reason.cause->cure({reason, pod_, host, engine_.view()}, fix)) return std::nullopt;
    }
    return fix;
  }

  template <typename Eligible>
  void try_nodes(const NodeKind& kind, Eligible eligible, bool (Search::*attempt)(Fix, HostId)) {
    std::size_t tried = 0;
    for (const auto& [lack, host] : kind.hosts) {
      if (!eligible(host)) continue;
      std::optional<Fix> fix = cured(kind, host);
      if (!fix || (this->*attempt)(std::move(*fix), host) || ++tried == kMostNodes) return;
    }
  }

  Decision decide(const Fix& fix) {
    const Cluster::Trial trial(cluster_);
    if (!apply(cluster_, engine_, fix)) return {};
    return engine_.decide(cluster_.put(fix.pod), fix.preempts ? Ask() : kIfItFitsNow);
  }

  bool offer(Fix fix) {
    const std::optional<HostId> host = fix.steps.empty() ? std::nullopt : decide(fix).host();
    if (!host) return false;
    fix.host = *host;
    fixes_.push_back(std::move(fix));
    return true;
  }

  bool await_terminating(Fix fix, HostId host) {
    for (const PodId id : cluster_.pods_on(host)) {
      if (cluster_.pod(id).is_terminating()) fix.awaited.push_back(id);
    }
    std::ranges::sort(fix.awaited);
    if (!decide(fix).host()) return false;
    for (const PodId id : std::vector(fix.awaited)) {
      Fix fewer = fix;
      std::erase(fewer.awaited, id);
      if (!fewer.awaited.empty() && decide(fewer).host()) fix = std::move(fewer);
    }
    fix.add(fmt::format("wait for the terminating {} to go", list_pods(cluster_, fix.awaited, 5)),
            0);
    return offer(std::move(fix));
  }

  // The classes that exist, then just above each priority that runs.
  std::vector<std::pair<Priority, std::string>> higher_priorities() const {
    constexpr std::size_t kMostTried = 6;
    std::map<Priority, std::string> classes;
    for (const auto& [name, each] : cluster_.catalog().all<PriorityClass>()) {
      if (each.value > pod_.priority && each.value <= kHighestUserPriority && each.may_preempt) {
        classes.emplace(each.value, fmt::format("use the PriorityClass {} (priority {})",
                                                name.str(), static_cast<std::int32_t>(each.value)));
      }
    }
    std::vector<std::pair<Priority, std::string>> options(classes.begin(), classes.end());
    options.resize(std::min(options.size(), kMostTried));
    if (!pod_.may_preempt) {
      options.emplace(options.begin(), pod_.priority, "set preemptionPolicy: PreemptLowerPriority");
    }
    std::size_t tried = 0;
    for (const auto& [running, pods] : cluster_.priorities()) {
      if (running < pod_.priority || running >= kHighestUserPriority || ++tried > kMostTried) {
        continue;
      }
      const std::int32_t above = static_cast<std::int32_t>(running) + 1;
      options.emplace_back(Priority{above}, fmt::format("give it a priority of {} or more", above));
    }
    return options;
  }

  // Preemption looks at every node, so for pods alike it need be tried only once.
  void raise_priority(Fix fix) {
    if (raised_.size() == 3 || !raised_.insert(fix.steps).second) return;
    fix.preempts = fix.pod.may_preempt = true;
    for (const auto& [priority, step] : higher_priorities()) {
      fix.pod.priority = priority;
      const Decision decision = decide(fix);
      if (!decision.host()) continue;
      fix.add(decision.victims().empty() ? step
                                         : fmt::format("{}, which preempts {}", step,
                                                       list_pods(cluster_, decision.victims(), 5)),
              distance::kDisruptive);
      offer(std::move(fix));
      return;
    }
  }

  bool move_pods(Fix fix, HostId host) {
    std::vector<PodId> movable;
    for (const PodId id : cluster_.pods_on(host)) {
      const Pod& pod = cluster_.pod(id);
      if (!pod.is_terminating() && !pod.is_static && daemon_node(pod).empty()) {
        movable.push_back(id);
      }
    }
    // Those that a controller would bring back first, and of those the smallest.
    std::ranges::sort(movable, {}, [&](PodId id) {
      const Pod& pod = cluster_.pod(id);
      return std::tuple(pod.controller.empty(), pod.footprint().requests[kCpu],
                        pod.footprint().requests[kMemory], id);
    });
    const auto attempt = [&](const std::vector<PodId>& pods) {
      if (moves_tried_ == kMostMoves || !would_make_room(fix.pod, host, pods)) return false;
      ++moves_tried_;
      return move(fix, host, pods);
    };
    if (std::ranges::any_of(movable, [&](PodId id) { return attempt({id}); })) return true;
    for (std::size_t second = 1; second < movable.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        if (attempt({movable[first], movable[second]})) return true;
      }
    }
    return false;
  }

  // Only a sieve: what passes is still tried in full.
  bool would_make_room(const Pod& pod, HostId host, const std::vector<PodId>& gone) const {
    bool fits = std::ranges::none_of(gone, [&](PodId id) { return stuck_.contains(id); });
    engine_.config().profile_for(pod)->for_each_need(
        pod, [&](const ResourceName& resource, Amount amount) {
          Sum free = cluster_.ledger().free(resource, host);
          for (const PodId id : gone) {
            free += resource == kPods ? 1 : cluster_.pod(id).footprint().requests[resource];
          }
          fits = fits && amount <= free;
        });
    return fits;
  }

  // The waiting pod takes its place first, so that the others must find one elsewhere.
  bool move(Fix fix, HostId host, const std::vector<PodId>& pods) {
    std::vector<Move> moves;
    {
      const Cluster::Trial trial(cluster_);
      apply(cluster_, engine_, fix);
      for (const PodId id : pods) cluster_.unbind(id);
      if (!place_on(cluster_, engine_, cluster_.put(fix.pod), host)) return false;
      for (const PodId id : pods) {
        const std::optional<HostId> to = place(cluster_, engine_, id);
        if (!to && moves.empty()) stuck_.insert(id);
        if (!to || *to == host) return false;
        moves.push_back({id, *to});
      }
    }
    std::vector<std::string> texts;
    texts.reserve(moves.size());
    for (const auto [id, to] : moves) {
      texts.push_back(
          fmt::format("{} to {}", cluster_.pod(id).full_name(), cluster_.node(to).name.str()));
    }
    fix.moves = std::move(moves);
    fix.add("move " + join(texts, " and "), distance::kModerate * static_cast<double>(pods.size()));
    return offer(std::move(fix));
  }

  Cluster& cluster_;
  Engine& engine_;
  const Pod pod_;
  std::vector<Fix> fixes_;
  std::set<std::vector<std::string>> raised_;
  // Pods that have been found to have nowhere else to go.
  std::set<PodId> stuck_;
  std::size_t moves_tried_ = 0;
};

}  // namespace

std::string Fix::description() const { return join(steps, ", and "); }

bool apply(Cluster& cluster, Engine& engine, const Fix& fix) {
  if (fix.node) cluster.put(*fix.node);
  for (const PodId id : fix.awaited) cluster.remove(id);
  for (const auto [id, to] : fix.moves) {
    cluster.unbind(id);
    if (!place_on(cluster, engine, id, to)) return false;
  }
  return true;
}

std::vector<Fix> find_fixes(Cluster& cluster, Engine& engine, const Pod& pod,
                            const Verdicts& verdicts) {
  const std::vector<NodeKind> kinds = kinds_of_node(verdicts, pod, engine.view());
  Search search(cluster, engine, pod);
  const Symbol own_node = daemon_node(pod);
  std::size_t explored = 0;
  for (const NodeKind& kind : kinds) {
    const bool is_elsewhere =
        !own_node.empty() && std::ranges::any_of(kind.reasons, &Reason::is_from_prefilter);
    if (!is_elsewhere && explored++ < kMostKinds) search.explore(kind);
  }
  return std::move(search).nearest();
}

}  // namespace berth::kube
