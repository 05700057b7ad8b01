#include "kube/analysis/triage.h"

#include <algorithm>
#include <map>
#include <set>

#include "kube/analysis/owners.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/gang_decision.h"
#include "kube/scheduler/likeness.h"

namespace berth::kube {
namespace {

// Each costs about as much as one failed decision.
constexpr std::size_t kMostExamined = 2000;
// How many of the waiting pods triage_waiting() places. It judges the rest by what those leave.
constexpr std::size_t kMostPlaced = 2000;
constexpr std::size_t kMostDetails = 10;

// Pods that fare alike.
struct AlikePods {
  const Outcome* first;
  std::map<std::string, std::int64_t> by_owner;
  std::int64_t pods = 0;
};

std::vector<AlikePods> replicas_in_trouble(const Cluster& cluster,
                                           std::span<const Outcome> outcomes) {
  using Key = std::tuple<Status, Symbol, Symbol, Symbol, Interned<PodSpec>, Interned<Controller>,
                         Interned<Labels>>;
  absl::flat_hash_map<Key, std::size_t> positions;
  std::vector<AlikePods> groups;
  Owners owners(cluster.catalog());
  for (const Outcome& outcome : outcomes) {
    if (outcome.runs()) continue;
    const Pod& pod = cluster.pod(outcome.pod);
    // The scheduler's message changes as the cluster fills, and some controllers number their pods
    // in a label.
    const Key key{outcome.status,
                  outcome.status == Status::kUnschedulable ? Symbol() : outcome.message,
                  pod.ns,
                  pod.node,
                  pod.spec,
                  pod.controller,
                  pod.controller.empty() ? pod.labels : Interned<Labels>()};
    const auto [entry, added] = positions.try_emplace(key, groups.size());
    if (added) groups.push_back({&outcome});
    AlikePods& group = groups[entry->second];
    ++group.by_owner[owners.of(pod)];
    ++group.pods;
  }
  std::ranges::stable_sort(groups, std::greater(), &AlikePods::pods);
  return groups;
}

// Adds up the replicas of each root cause.
class Holdups {
 public:
  void add(RootCause cause, const AlikePods& replicas) {
    Sums& sums = sums_[{cause.kind, std::move(cause.message)}];
    for (std::string& detail : cause.details) sums.details.insert(std::move(detail));
    for (const auto& [owner, pods] : replicas.by_owner) sums.by_owner[owner] += pods;
  }

  std::vector<Holdup> largest_first() const {
    std::vector<Holdup> holdups;
    for (const auto& [key, sums] : sums_) {
      Holdup& holdup = holdups.emplace_back(Holdup{{key.first, key.second}});
      const std::size_t kept = std::min(sums.details.size(), kMostDetails);
      std::copy_n(sums.details.begin(), kept, std::back_inserter(holdup.cause.details));
      holdup.more_details = sums.details.size() - kept;
      for (const auto& [owner, pods] : sums.by_owner) {
        holdup.owners.push_back({owner, pods});
        holdup.pods += pods;
      }
      std::ranges::stable_sort(holdup.owners, std::greater(), &Holdup::Owner::pods);
    }
    std::ranges::stable_sort(holdups, std::greater(), [](const Holdup& each) {
      return std::pair(each.cause.kind != RootCause::Kind::kUnknown, each.pods);
    });
    return holdups;
  }

 private:
  struct Sums {
    std::set<std::string> details;
    std::map<std::string, std::int64_t> by_owner;
  };

  std::map<std::pair<RootCause::Kind, std::string>, Sums> sums_;
};

// The outcome of a pod that is not placed, if it fits no node as things are.
std::optional<Outcome> unless_it_fits(Scenario& scenario, PodId id) {
  const Decision decision = decide_in_group(scenario.cluster(), scenario.engine(), id,
                                            {Ask::Otherwise::kExplain, nullptr, /*scores=*/false});
  if (decision.fits_now()) return std::nullopt;
  return Outcome{id, decision.status(), {}, Symbol(decision.message())};
}

}  // namespace

std::int64_t pods_in(std::span<const Holdup> holdups) {
  std::int64_t pods = 0;
  for (const Holdup& holdup : holdups) pods += holdup.pods;
  return pods;
}

std::vector<Holdup> triage(Scenario& scenario, std::span<const Outcome> outcomes) {
  const std::vector<AlikePods> groups = replicas_in_trouble(scenario.cluster(), outcomes);
  RootCauses causes(scenario);
  Holdups holdups;
  std::size_t examined = 0;
  for (const AlikePods& replicas : groups) {
    const Outcome& first = *replicas.first;
    if (first.status == Status::kUnschedulable && ++examined > kMostExamined) {
      holdups.add({RootCause::Kind::kUnknown, "too many pods differ to examine them all"},
                  replicas);
    } else if (std::optional<RootCause> cause = causes.of(first)) {
      holdups.add(std::move(*cause), replicas);
    } else {
      holdups.add({RootCause::Kind::kUnknown, "a pod fitted no node when its turn came"}, replicas);
    }
  }
  return holdups.largest_first();
}

std::vector<Holdup> triage_waiting(Scenario& scenario, const std::optional<Symbol>& ns) {
  Cluster& cluster = scenario.cluster();
  std::vector<PodId> early = scenario.arrivals().waiting;
  std::vector<PodId> late;
  if (early.size() > kMostPlaced) {
    std::ranges::stable_sort(early, {}, [&](PodId id) { return queue_rank(cluster.pod(id)); });
    late.assign(early.begin() + kMostPlaced, early.end());
    early.resize(kMostPlaced);
  }
  const Cluster::Trial trial(cluster);
  std::vector<Outcome> outcomes = scenario.arrivals().settled;
  std::erase_if(outcomes, [](const Outcome& each) { return each.status != Status::kRefused; });
  if (!early.empty()) {
    std::ranges::move(schedule(cluster, scenario.engine(), std::move(early)),
                      std::back_inserter(outcomes));
  }
  absl::flat_hash_map<Likeness, std::optional<Outcome>> fates;
  // Some have had their turns with their groups.
  absl::flat_hash_set<PodId> decided;
  for (const Outcome& outcome : outcomes) decided.insert(outcome.pod);
  for (const PodId id : late) {
    if (decided.contains(id)) continue;
    const Likeness likeness(cluster.pod(id));
    auto fate = fates.find(likeness);
    if (fate == fates.end()) {
      if (fates.size() == kMostExamined) continue;
      fate = fates.emplace(likeness, unless_it_fits(scenario, id)).first;
    }
    if (fate->second) outcomes.emplace_back(*fate->second).pod = id;
  }
  if (ns) {
    std::erase_if(outcomes, [&](const Outcome& each) { return cluster.pod(each.pod).ns != *ns; });
  }
  std::vector<Holdup> holdups = triage(scenario, outcomes);
  for (Holdup& holdup : holdups) holdup.may_be_more = !late.empty();
  return holdups;
}

}  // namespace berth::kube
