#include "kube/cluster/view.h"

#include <algorithm>
#include <cassert>

namespace berth::kube {

View::View(const Cluster& cluster)
    : cluster_(cluster),
      indexes_(std::make_unique<Indexes>(cluster)),
      families_(cluster.catalog()),
      revision_(cluster.revision()),
      namespaces_revision_(cluster.catalog().revision<Namespace>()) {}

void View::catch_up() {
  assert(overlay_ == nullptr);
  const auto changes = cluster_.changes_since(std::exchange(revision_, cluster_.revision()));
  const std::uint64_t namespaces = catalog().revision<Namespace>();
  const bool relabelled = std::exchange(namespaces_revision_, namespaces) != namespaces &&
                          pods().reads_namespace_labels();
  if (!changes || relabelled || sets().room() != cluster_.ledger().room() || is_overgrown() ||
      !follow(*changes)) {
    indexes_.reset();
    indexes_ = std::make_unique<Indexes>(cluster_);
    ++generation_;
  }
  storage().refresh();
}

// Pods come first, under the nodes as the indexes knew them: a pod must leave the very counts that
// it entered.
bool View::follow(std::span<const Cluster::Change> changes) {
  bool nodes_changed = false;
  for (const auto [host, pod] : changes) {
    storage().refresh(host);
    if (pod == Cluster::kNoPod) {
      nodes_changed = true;
    } else if (pod != Cluster::kOnlyAmounts) {
      pods().refresh(pod);
    }
  }
  if (!nodes_changed) return true;
  storage().refresh_nodes();
  for (const auto [host, pod] : changes) {
    if (pod != Cluster::kNoPod) continue;
    pods().forget(host);
    if (!nodes().refresh(host)) return false;
    for (const PodId id : cluster_.pods_on(host)) pods().refresh(id);
  }
  return true;
}

// The indexes keep what they were once asked for, so in a cluster that churns they start afresh now
// and then. Fresh ones must never be overgrown, or every decision would build them again.
bool View::is_overgrown() const {
  constexpr std::size_t kSlack = 4096;
  // About how many steps of upkeep it takes to index one pod or term.
  constexpr std::size_t kStepsToIndex = 256;
  const PodIndex::Costs costs = indexes_->pods.costs();
  const std::size_t needed = std::max(cluster_.pods().size(), costs.needed);
  return costs.held + indexes_->nodes.absent_keys() > kSlack + 4 * needed ||
         costs.upkeep > 4 * costs.outlay + kStepsToIndex * (kSlack + needed) ||
         indexes_->nodes.is_overgrown();
}

void View::keep_fitting(const ResourceName& resource, Amount amount, HostSet& hosts) const {
  if (overlay_ == nullptr) return cluster_.ledger().keep_fitting(resource, amount, hosts);
  const Sum free = cluster_.ledger().free(resource, overlay_->host_);
  if (amount > free - overlay_->more_used_[resource]) hosts.erase(overlay_->host_);
}

const StorageIndex::Attached& View::attached(HostId host) {
  if (overlay_ == nullptr) return storage().attached(host);
  std::vector<PodId> supposed(cluster_.pods_on(host).begin(), cluster_.pods_on(host).end());
  for (const auto& [id, change] : overlay_->differences_) {
    if (change > 0) {
      supposed.push_back(id);
    } else {
      std::erase(supposed, id);
    }
  }
  return supposed_attached_ = storage().attached(host, supposed);
}

View::Overlay::Overlay(View& view, HostId host) : view_(view), host_(host) {
  assert(view.overlay_ == nullptr);
  view.overlay_ = this;
}

View::Overlay::~Overlay() {
  for (const auto& [id, change] : differences_) {
    view_.pods().suppose(view_.cluster_.pod(id), host_, -change);
  }
  view_.overlay_ = nullptr;
}

void View::Overlay::suppose(PodId id, std::int32_t change) {
  const Pod& pod = view_.cluster_.pod(id);
  more_used_.at(kPods) += change;
  for (const auto& [resource, amount] : pod.footprint().requests) {
    more_used_.at(resource) += Sum{change} * amount;
  }
  view_.pods().suppose(pod, host_, change);
  if (std::erase(differences_, std::pair(id, -change)) == 0) differences_.emplace_back(id, change);
}

}  // namespace berth::kube
