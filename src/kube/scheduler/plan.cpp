#include "kube/scheduler/plan.h"

#include <ranges>

#include "kube/scheduler/engine.h"

namespace berth::kube {
namespace {

// Straight from the ledger, so that no fault in a cache can overbook a node.
bool has_room(const Cluster& cluster, const Profile& profile, const Placement& placement) {
  bool fits = true;
  profile.for_each_need(cluster, cluster.pod(placement.pod), placement.host,
                        [&](const ResourceName& resource, Amount amount) {
                          fits = fits && amount <= cluster.ledger().free(resource, placement.host);
                        });
  return fits;
}

// Straight from the device ledger, so that no fault in a cache can give a device out twice.
bool takes_held_devices(const Cluster& cluster, const Reservation& reservation) {
  const auto* claim = std::get_if<ResourceClaim>(&reservation.after);
  if (claim == nullptr || !claim->allocation) return false;
  const auto* known = cluster.catalog().find<ResourceClaim>(claim->name);
  if (known != nullptr && known->allocation) return known->allocation != claim->allocation;
  return std::ranges::any_of(claim->allocation->devices, [&](const AllocatedDevice& device) {
    return cluster.device_ledger().is_held_against(device);
  });
}

bool commit_one(Cluster& cluster, Engine& engine, Placement& placement, bool is_fresh,
                bool is_assumed) {
  const Pod& pod = cluster.pod(placement.pod);
  if (!pod.is_waiting() || !has_room(cluster, *engine.config().profile_for(pod), placement)) {
    return false;
  }
  if (!is_fresh) {
    if (!engine.fits(pod, placement.host)) return false;
    placement.reservations = engine.reservations_for(pod, placement.host);
  }
  if (!is_assumed) std::erase_if(placement.reservations, std::mem_fn(&Reservation::is_provisional));
  for (const Reservation& reservation : placement.reservations) {
    if (takes_held_devices(cluster, reservation)) return false;
  }
  for (const Reservation& reservation : placement.reservations) apply(cluster, reservation);
  placement.nominated_node = pod.nominated_node;
  cluster.bind(placement.pod, placement.host, is_assumed);
  return true;
}

}  // namespace

void apply(Cluster& cluster, const Reservation& reservation) {
  if (reservation.action == Reservation::Action::kDelete) return cluster.erase(reservation.before);
  cluster.put(reservation.after);
}

void Plan::add(const Plan& more) {
  placements_.insert(placements_.end(), more.placements_.begin(), more.placements_.end());
  basis_.reset();
}

bool commit(Cluster& cluster, Engine& engine, Plan& plan, bool is_assumed) {
  // A single placement changes nothing until it has passed, so it needs no undoing.
  std::optional<Cluster::Trial> trial;
  if (plan.placements_.size() > 1) trial.emplace(cluster);
  for (Placement& placement : plan.placements_) {
    if (!cluster.pods().contains(placement.pod)) return false;
    const bool is_fresh = plan.basis_ == Plan::Basis(cluster, cluster.pod(placement.pod));
    if (!commit_one(cluster, engine, placement, is_fresh, is_assumed)) return false;
  }
  if (trial) trial->keep();
  return !plan.empty();
}

void release(Cluster& cluster, const Placement& placement) {
  cluster.unbind(placement.pod);
  if (!placement.nominated_node.empty()) {
    cluster.update(placement.pod, [&](Pod& pod) { pod.nominated_node = placement.nominated_node; });
  }
  for (const Reservation& reservation : std::views::reverse(placement.reservations)) {
    if (!cluster.catalog().holds(reservation.after)) continue;
    if (reservation.action == Reservation::Action::kCreate) {
      cluster.erase(reservation.after);
    } else {
      cluster.put(reservation.before);
    }
  }
}

}  // namespace berth::kube
