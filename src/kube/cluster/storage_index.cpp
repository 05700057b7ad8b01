#include "kube/cluster/storage_index.h"

#include <algorithm>

namespace berth::kube {
namespace {

std::optional<Attachment> attachment_of(const Catalog& catalog, const Claim& claim) {
  if (const auto* volume = catalog.find<Volume>(claim.volume)) {
    if (volume->driver.empty()) return std::nullopt;
    return Attachment{volume->driver, {{}, volume->handle}};
  }
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  if (storage_class == nullptr) return std::nullopt;
  return Attachment{csi_driver_for(storage_class->provisioner), claim.name};
}

}  // namespace

void add_attachments(const Catalog& catalog, const Pod& pod, std::vector<Attachment>& list) {
  for (const Mount& mount : *pod.spec->mounts) {
    if (mount.kind == Mount::Kind::kDisk) continue;
    const auto* claim = catalog.find<Claim>(pod.claim_of(mount));
    const auto attachment = claim != nullptr ? attachment_of(catalog, *claim) : std::nullopt;
    if (attachment && std::ranges::count(list, *attachment) == 0) list.push_back(*attachment);
  }
}

std::int64_t StorageIndex::Attached::count(const Symbol& driver) const {
  return std::ranges::count(by_pods, driver, &Attachment::driver) +
         std::ranges::count(lingering, driver, &Attachment::driver);
}

void StorageIndex::refresh() {
  const Catalog& catalog = cluster_.catalog();
  const std::array revisions{catalog.revision<Claim>(), catalog.revision<Volume>(),
                             catalog.revision<StorageClass>(), catalog.revision<CsiNode>(),
                             catalog.revision<VolumeAttachment>()};
  if (revisions == revisions_) return;
  revisions_ = revisions;
  spare_.reset();
  attached_.clear();
  reported_.reset();
}

void StorageIndex::refresh(HostId host) {
  if (!attached_.empty()) attached_[index(host)].reset();
}

void StorageIndex::refresh_nodes() { spare_.reset(); }

const StorageIndex::Spare& StorageIndex::spare() {
  if (spare_) return *spare_;
  spare_.emplace().local.resize(sets_.room());
  for (const auto& [name, volume] : cluster_.catalog().all<Volume>()) {
    const auto* claim = cluster_.catalog().find<Claim>(volume.claim);
    if (!volume.available && (claim == nullptr || claim->bound)) continue;
    spare_->all.push_back(&volume);
    if (!volume.node_affinity) {
      spare_->anywhere.push_back(&volume);
      continue;
    }
    const SetPool::Loan loan(sets_);
    HostSet& reach = sets_.copy(cluster_.nodes());
    nodes_.keep_matching(*volume.node_affinity, reach);
    for (const HostId host : reach) spare_->local[index(host)].push_back(&volume);
  }
  return *spare_;
}

const StorageIndex::Attached& StorageIndex::attached(HostId host) {
  attached_.resize(sets_.room());
  std::optional<Attached>& known = attached_[index(host)];
  if (!known) known = attached(host, cluster_.pods_on(host));
  return *known;
}

StorageIndex::Attached StorageIndex::attached(HostId host, std::span<const PodId> pods) {
  const Catalog& catalog = cluster_.catalog();
  const Symbol& node = cluster_.node(host).name;
  Attached result{.limits = catalog.find<CsiNode>(node)};
  if (result.limits == nullptr) return result;
  for (const PodId id : pods) add_attachments(catalog, cluster_.pod(id), result.by_pods);

  if (!reported_) {
    reported_.emplace();
    for (const auto& [name, attachment] : catalog.all<VolumeAttachment>()) {
      const auto* volume = catalog.find<Volume>(attachment.volume);
      if (volume == nullptr || volume->driver.empty()) continue;
      (*reported_)[attachment.node].push_back({attachment.driver, {{}, volume->handle}});
    }
  }
  if (const auto reported = reported_->find(node); reported != reported_->end()) {
    for (const Attachment& attachment : reported->second) {
      if (std::ranges::count(result.by_pods, attachment) == 0) {
        result.lingering.push_back(attachment);
      }
    }
  }
  return result;
}

}  // namespace berth::kube
