#include "kube/cluster/view.h"

#include <algorithm>

namespace berth::kube {

View::View(const Cluster& cluster)
    : cluster_(cluster),
      indexes_(std::make_unique<Indexes>(cluster)),
      revision_(cluster.revision()) {}

void View::catch_up() {
  require(overlay_ == nullptr, "a view cannot catch up under an overlay");
  if (revision_ == cluster_.revision() && sets().is_lending()) return;
  require(!sets().is_lending(), "a view cannot catch up while its sets are on loan");
  const auto changes = cluster_.changes_since(std::exchange(revision_, cluster_.revision()));
  if (changes && sets().width() == cluster_.ledger().width() && !is_overgrown() &&
      follow(*changes)) {
    return;
  }
  indexes_.reset();
  indexes_ = std::make_unique<Indexes>(cluster_);
  ++builds_;
}

// Returns false if the indexes cannot follow. Pods come first, under the nodes as the indexes knew
// them: a pod must leave the very counts that it entered.
bool View::follow(std::span<const Change> changes) {
  for (const Change& change : changes) {
    if (change.is_of<Namespace>() && pods().reads_namespace_labels()) return false;
    if (change.kind == Change::Kind::kPod) pods().refresh(change.pod);
    families().follow(change);
    if (change.kind != Change::Kind::kObject) continue;
    if (change.is_of<DisruptionBudget>()) indexes_->budgets.reset();
    if (change.is_of<StorageCapacity>()) storage().forget_capacities();
  }
  for (const Change& change : changes) {
    if (change.kind != Change::Kind::kNode) continue;
    pods().forget(change.host);
    if (!nodes().refresh(change.host)) return false;
    for (const PodId id : cluster_.pods_on(change.host)) pods().refresh(id);
  }
  for (const Change& change : changes) {
    storage().follow(change);
    attachments().follow(change);
    devices().follow(change);
    gpus().follow(change);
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
         indexes_->nodes.is_overgrown() || indexes_->storage.is_overgrown() ||
         indexes_->devices.is_overgrown();
}

BudgetIndex& View::budgets() {
  std::optional<BudgetIndex>& budgets = current().budgets;
  return budgets ? *budgets : budgets.emplace(catalog());
}

void View::keep_fitting(const ResourceName& resource, Amount amount, HostSet& hosts) const {
  if (overlay_ == nullptr) return cluster_.ledger().keep_fitting(resource, amount, hosts);
  const Sum free = cluster_.ledger().free(resource, overlay_->host_);
  if (amount > free - overlay_->more_used_[resource]) hosts.erase(overlay_->host_);
}

const AttachmentIndex::Attached& View::attached(HostId host) {
  if (overlay_ == nullptr) return attachments().attached(host);
  require(host == overlay_->host_, "under an overlay, only its host may be asked about");
  if (supposed_attached_) return *supposed_attached_;
  std::vector<PodId> supposed(cluster_.pods_on(host).begin(), cluster_.pods_on(host).end());
  for (const auto& [id, change] : overlay_->differences_) {
    if (change > 0) {
      supposed.push_back(id);
    } else {
      std::erase(supposed, id);
    }
  }
  return supposed_attached_.emplace(attachments().attached(host, supposed));
}

View::Overlay::Overlay(View& view, HostId host) : view_(view), host_(host) {
  require(view.overlay_ == nullptr, "a view has one overlay at a time");
  view.overlay_ = this;
  view.supposed_attached_.reset();
}

View::Overlay::~Overlay() {
  for (const auto& [id, change] : differences_) {
    view_.pods().suppose(id, host_, -change);
  }
  view_.pods().end_supposing();
  view_.overlay_ = nullptr;
}

void View::Overlay::suppose(PodId id, std::int32_t change) {
  const Pod& pod = view_.cluster_.pod(id);
  more_used_.at(kPods) += change;
  for (const auto& [resource, amount] : pod.footprint().requests) {
    more_used_.at(resource) += Sum{change} * amount;
  }
  view_.pods().suppose(id, host_, change);
  if (!pod.spec->mounts.empty()) view_.supposed_attached_.reset();
  if (std::erase(differences_, std::pair(id, -change)) == 0) differences_.emplace_back(id, change);
}

}  // namespace berth::kube
