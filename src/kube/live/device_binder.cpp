#include "kube/live/device_binder.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

Consumer consumer_of(const PendingPod& pending) {
  return {pending.ref.name.name.str(), pending.ref.uid};
}

}  // namespace

void DeviceBinder::absorb(const ResourceClaim& claim, bool gone, const std::string& version) {
  if (gone) {
    versions_.erase(claim.name);
  } else {
    versions_[claim.name] = version;
  }
  if (const auto found = keepers_.find(claim.name); found != keepers_.end()) {
    return found->second->see(gone ? std::nullopt : std::optional(StoredClaim{claim, version}));
  }
  if (book_claim(post_.cluster, claim.name, gone ? nullptr : &claim)) post_.freed();
}

// `stored` counts only if the claim has no keeper yet, as the books then had the server's word.
ClaimKeeper& DeviceBinder::keeper_of(const Name& name, const ResourceClaim* stored) {
  std::shared_ptr<ClaimKeeper>& keeper = keepers_[name];
  if (keeper) return *keeper;
  std::optional<StoredClaim> known;
  if (stored != nullptr) known = {*stored, versions_[name]};
  keeper = std::make_shared<ClaimKeeper>(post_, name, std::move(known));
  return *keeper;
}

bool DeviceBinder::start(const SharedPendingPod& pending, std::vector<Reservation>& reservations) {
  const Cluster& cluster = post_.cluster;
  const Pod& pod = cluster.pod(pending->id);
  if (reservations.empty() && pod.spec->resource_claims.empty() && pod.made_claims.empty()) {
    return false;
  }
  Wait wait{pending};
  // A kubelet would look for the claim that an earlier attempt has named.
  if (claim_name(pod, {})) wait.notice = std::make_shared<Notice>();
  std::erase_if(reservations, [&](const Reservation& reservation) {
    const auto* before = std::get_if<ResourceClaim>(&reservation.before);
    if (before == nullptr) return false;
    const bool is_new = reservation.action == Reservation::Action::kCreate;
    ClaimKeeper& keeper = keeper_of(before->name, is_new ? nullptr : before);
    if (is_new || !before->allocation) keeper.propose(std::get<ResourceClaim>(reservation.after));
    if (reservation.patience.count() != 0) wait.deadline = post_.now() + reservation.patience;
    if (is_new) {
      wait.notice = std::make_shared<Notice>(Notice{
          before->name.name, extended_claim_on(cluster, pod, pending->placement.host).mappings});
    }
    wait.claims.push_back(before->name);
    wait.plugin = reservation.plugin->name();
    return true;
  });
  // One that needs no change may be in the middle of being taken back.
  for (const ResourceClaim* claim : find_claims(cluster.catalog(), pod).claims) {
    if (!claim->is_reserved_for(pod) || std::ranges::count(wait.claims, claim->name) != 0) continue;
    keeper_of(claim->name, claim);
    wait.claims.push_back(claim->name);
  }
  if (wait.claims.empty() && !wait.notice) return false;
  for (const Name& name : wait.claims) keepers_.at(name)->join(consumer_of(*pending));
  waits_[pending->id] = std::move(wait);
  return true;
}

// The watch of claims is in order. So once it shows an allocation, it has shown every earlier one,
// be that from another scheduler or from a leader that has died.
std::string DeviceBinder::clash_of(const Name& name, const PendingPod& pending) const {
  const Cluster& cluster = post_.cluster;
  const DeviceAllocation& allocation = *cluster.catalog().find<ResourceClaim>(name)->allocation;
  const std::optional<HostId> host = cluster.find_node(pending.node);
  if (!host) return "its node has gone";
  if (!allocation.nodes.empty() && !matches(*allocation.nodes, cluster.node(*host))) {
    return "its devices cannot be reached from the node";
  }
  return clash_of_devices(cluster, name, allocation);
}

Progress DeviceBinder::progress(const PendingPod& pending) {
  using enum ResourceClaim::Readiness;
  const auto found = waits_.find(pending.id);
  if (found == waits_.end()) return Progress::done();
  const Wait& wait = found->second;
  const auto claim_failed = [&](const Name& claim, std::string_view why) {
    return Progress::failed(wait.plugin, fmt::format("claim {}: {}", claim.str(), why));
  };
  bool is_written = true;
  bool is_ready = true;
  for (const Name& name : wait.claims) {
    const ClaimKeeper& keeper = *keepers_.at(name);
    const std::string& failure = keeper.failure_of(pending.ref.uid);
    if (!failure.empty()) return claim_failed(name, failure);
    const ResourceClaim* claim = keeper.confirmed_for(pending.ref.uid);
    is_written = is_written && claim != nullptr;
    if (claim == nullptr || !post_.cluster.features().binding_conditions) continue;
    if (claim->readiness == kFailed) return claim_failed(name, "a device has failed to bind");
    if (claim->readiness == kReady) continue;
    if (post_.now() > wait.deadline) return claim_failed(name, "device binding timeout");
    is_ready = false;
  }
  if (!is_written || !is_ready) return {};
  for (const Name& name : wait.claims) {
    const std::string clash = clash_of(name, pending);
    if (!clash.empty()) return claim_failed(name, clash);
  }
  if (!wait.notice) return Progress::done();
  if (!wait.notice->failure.empty()) return Progress::failed(wait.plugin, wait.notice->failure);
  return {.is_done = deliver(wait.notice, wait.pending)};
}

// Returns whether the watch shows the pod with it, so that the binding names the right version.
bool DeviceBinder::deliver(const std::shared_ptr<Notice>& notice, const SharedPendingPod& pending) {
  if (notice->is_sending || notice->outdated == pending->version) return false;
  if (notice->is_written) return true;
  notice->is_sending = true;
  const std::weak_ptr<Notice> weak = notice;
  const auto compose = [weak, pending]() -> std::optional<Call> {
    const std::shared_ptr<Notice> still = weak.lock();
    if (!still) return std::nullopt;
    still->outdated = pending->version;
    return extended_claim_call(pending->ref, pending->version, still->claim, still->mappings);
  };
  const auto done = [weak](const http::Response& response) {
    const std::shared_ptr<Notice> still = weak.lock();
    if (!still) return;
    still->is_sending = false;
    still->is_written = succeeded(response);
    if (still->is_written && version_in(response) == still->outdated) still->outdated.clear();
    if (still->is_written || response.status == 409) return;
    still->failure = "cannot write extendedResourceClaimStatus: " + complaint_of(response);
  };
  post_.outbox.post(Outbox::Lane::kPlacement, {compose, done});
  return false;
}

void DeviceBinder::end(const PendingPod& pending, bool takes_back) {
  const auto entry = waits_.extract(pending.id);
  if (!entry) return;
  for (const Name& name : entry.mapped().claims) {
    keepers_.at(name)->leave(pending.ref.uid, takes_back);
  }
}

void DeviceBinder::give_up(const PendingPod& pending, const Reservation& release) {
  if (const auto* claim = std::get_if<ResourceClaim>(&release.before)) {
    keeper_of(claim->name, claim).give_up(consumer_of(pending));
  }
}

void DeviceBinder::review() {
  absl::erase_if(keepers_, [](const auto& entry) { return entry.second->is_idle(); });
  for (const auto& [name, keeper] : keepers_) keeper->advance();
}

void DeviceBinder::stand_down() {
  post_.may_write = false;
  waits_.clear();
  for (const auto& [name, keeper] : keepers_) keeper->stand_down();
}

bool DeviceBinder::has_doubts() const {
  return std::ranges::any_of(keepers_,
                             [](const auto& entry) { return entry.second->has_doubts(); });
}

}  // namespace berth::kube
