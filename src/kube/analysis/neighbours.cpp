#include "kube/analysis/neighbours.h"

#include <algorithm>

#include "kube/admission/device_claims.h"
#include "kube/analysis/claim_renewal.h"
#include "kube/analysis/device_books.h"
#include "kube/analysis/replay.h"
#include "kube/analysis/ties.h"
#include "kube/cluster/group_standing.h"
#include "kube/rules/device_shortage.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

constexpr std::size_t kMostTries = 600;

bool names_same_application(const Labels& a, const Labels& b) {
  const auto value_in = [](const Labels& labels, const Symbol& key) {
    const Symbol* value = labels.find(key);
    return value != nullptr ? *value : Symbol();
  };
  static const Symbol instance("app.kubernetes.io/instance");
  static const std::array names{Symbol("app"), Symbol("k8s-app"), Symbol("app.kubernetes.io/name")};
  if (a.empty() || value_in(a, instance) != value_in(b, instance)) return false;
  return a == b || std::ranges::any_of(names, [&](const Symbol& key) {
           return a.find(key) != nullptr && value_in(a, key) == value_in(b, key);
         });
}

}  // namespace

Neighbours::Neighbours(Scenario& scenario, Pod replica)
    : scenario_(scenario),
      cluster_(scenario.cluster()),
      replica_(std::move(replica)),
      budgets_(cluster_.catalog()),
      is_fixed_(cluster_.pods().id_limit()) {
  for (const PodId id : scenario.arrivals().waiting) is_fixed_[index(id)] = true;
}

bool Neighbours::is_kin(const Pod& other) const {
  const bool same_owner = !other.controller.empty() && other.controller == replica_.controller;
  if (other.ns == replica_.ns &&
      (same_owner || names_same_application(*replica_.labels, *other.labels))) {
    return true;
  }
  const auto takes_in = [&](const PodQuery& query, const Pod& pod) {
    return matches(query, pod.ns, *pod.labels, cluster_.catalog());
  };
  const auto counts_both = [&](const auto& term) {
    return takes_in(*term.query, other) && takes_in(*term.query, replica_);
  };
  const auto is_needed = [&](const AffinityTerm& term) {
    return term.kind == AffinityTerm::Kind::kRequired && takes_in(*term.query, other);
  };
  const PodSpec& spec = *replica_.spec;
  return std::ranges::any_of(*spec.pod_affinity, is_needed) ||
         std::ranges::any_of(*spec.pod_affinity, counts_both) ||
         std::ranges::any_of(spec.spread->hard.list, counts_both);
}

bool Neighbours::may_evict(const Pod& other) {
  if (belongs_to_node(other) || is_kin(other)) return false;
  if (pods_stopped_with(cluster_.catalog(), other) > 1) return false;
  return other.is_terminating() ||
         std::ranges::none_of(budgets_.of(other), [](const DisruptionBudget* budget) {
           return budget->allowed.value_or(0) <= 0;
         });
}

bool Neighbours::may_move(PodId id) {
  const Pod& pod = cluster_.pod(id);
  const bool is_fixed =
      index(id) >= is_fixed_.size() || is_fixed_[index(id)] || pod.origin == Origin::kWorkload;
  return !is_fixed && !pod.is_terminating() && pod.controller->kind != "Job" && may_evict(pod);
}

bool Neighbours::fits_without(const Fix& fix, HostId host, const std::vector<PodId>& gone) {
  const Cluster::Trial trial(cluster_);
  apply(cluster_, fix);
  for (const PodId id : gone) remove_pod(cluster_, id);
  return scenario_.engine().fits(cluster_.pod(cluster_.put(fix.pod)), host);
}

bool Neighbours::await_terminating(Fix& fix, HostId host) {
  std::vector<PodId> awaited;
  for (const PodId id : cluster_.pods_on(host)) {
    const Pod& pod = cluster_.pod(id);
    // A StatefulSet's own pod comes back.
    const bool comes_back = pod.controller->kind == "StatefulSet" && is_kin(pod);
    if (pod.is_terminating() && !comes_back) awaited.push_back(id);
  }
  std::ranges::sort(awaited);
  if (awaited.empty() || !fits_without(fix, host, awaited)) return false;
  for (const PodId id : std::vector(awaited)) {
    std::vector<PodId> fewer = awaited;
    std::erase(fewer, id);
    if (!fewer.empty() && fits_without(fix, host, fewer)) awaited = std::move(fewer);
  }
  fix.awaited.insert(fix.awaited.end(), awaited.begin(), awaited.end());
  return true;
}

bool Neighbours::move_away(Fix& fix, HostId host) {
  std::vector<PodId> movable;
  for (const PodId id : cluster_.pods_on(host)) {
    if (may_move(id) && std::ranges::count(fix.moves, id, &Move::pod) == 0) movable.push_back(id);
  }
  // Those that a controller would bring back first, and of those the smallest.
  std::ranges::sort(movable, {}, [&](PodId id) {
    const Pod& pod = cluster_.pod(id);
    return std::tuple(pod.controller.empty(), pod.footprint().requests[kCpu],
                      pod.footprint().requests[kMemory], id);
  });
  if (lacks_devices_on(fix.pod, host, scenario_.engine().view())) {
    return move_for_devices(fix, host, movable);
  }
  const auto attempt = [&](const std::vector<PodId>& pods) { return try_move(fix, host, pods); };
  if (std::ranges::any_of(movable, [&](PodId id) { return attempt({id}); })) return true;
  for (std::size_t second = 1; second < movable.size(); ++second) {
    for (std::size_t first = 0; first < second; ++first) {
      if (attempt({movable[first], movable[second]})) return true;
    }
  }
  return false;
}

// One pod that holds devices or, as a claim may be for all of a node's, as many as it takes.
bool Neighbours::move_for_devices(Fix& fix, HostId host, const std::vector<PodId>& movable) {
  constexpr std::size_t kMostMoved = 8;
  const auto held = [&](PodId id) { return devices_held_by(cluster_, cluster_.pod(id)); };
  std::vector<PodId> holders = movable;
  std::erase_if(holders, [&](PodId id) { return held(id) == 0; });
  std::ranges::stable_sort(holders, {}, held);
  for (const PodId id : holders) {
    if (try_move(fix, host, {id})) return true;
  }
  if (holders.empty() || moves_tried_ >= kMostTries || !fits_without(fix, host, movable)) {
    return false;
  }

  // Of all that may move, those stay that are not in the way, the least suited to move first.
  std::vector<PodId> needed = movable;
  std::erase_if(needed, [&](PodId id) { return is_fixed_[index(id)]; });
  std::ranges::stable_sort(needed, std::greater(), held);
  for (std::size_t i = needed.size(); i-- > 0;) {
    std::vector<PodId> fewer = needed;
    fewer.erase(fewer.begin() + static_cast<std::ptrdiff_t>(i));
    if (fits_without(fix, host, fewer)) needed = std::move(fewer);
  }
  if (needed.size() > 1 && needed.size() <= kMostMoved && try_move(fix, host, needed)) return true;
  moves_tried_ += movable.size();
  return false;
}

bool Neighbours::try_move(Fix& fix, HostId host, const std::vector<PodId>& pods) {
  if (moves_tried_ >= kMostTries || !would_make_room(fix.pod, host, pods)) return false;
  ++moves_tried_;
  return move(fix, host, pods);
}

// Only a sieve: what passes is still tried in full.
bool Neighbours::would_make_room(const Pod& pod, HostId host,
                                 const std::vector<PodId>& gone) const {
  bool fits = std::ranges::none_of(gone, [&](PodId id) { return is_fixed_[index(id)]; });
  scenario_.config().profile_for(pod)->for_each_need(
      cluster_, pod, host, [&](const ResourceName& resource, Amount amount) {
        Sum free = cluster_.ledger().free(resource, host);
        for (const PodId id : gone) {
          free += resource == kPods ? 1 : cluster_.pod(id).footprint().requests[resource];
        }
        fits = fits && amount <= free;
      });
  return fits;
}

// The waiting pod takes its place first, so that the others must find one elsewhere.
bool Neighbours::move(Fix& fix, HostId host, const std::vector<PodId>& pods) {
  Engine& engine = scenario_.engine();
  const Cluster::Trial trial(cluster_);
  apply(cluster_, fix);
  for (const PodId id : pods) {
    if (!unbind_with_fresh_claims(cluster_, id)) return false;
  }
  if (!place_on(cluster_, engine, cluster_.put(fix.pod), host)) return false;
  std::vector<Move> moves;
  for (const PodId id : pods) {
    const std::optional<HostId> to = place(cluster_, engine, id);
    if (!to && moves.empty()) is_fixed_[index(id)] = true;
    if (!to || *to == host) return false;
    Outcome arrival{id, Status::kScheduled, to};
    hand_to_kubelet(cluster_, engine, arrival);
    if (!arrival.runs()) return false;
    moves.push_back({id, *to});
  }
  fix.moves.insert(fix.moves.end(), moves.begin(), moves.end());
  return true;
}

}  // namespace berth::kube
