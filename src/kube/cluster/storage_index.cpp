#include "kube/cluster/storage_index.h"

#include <algorithm>

#include "kube/model/migration.h"

namespace berth::kube {

void add_attachments(const Catalog& catalog, const Pod& pod, bool has_migrated_portworx,
                     Attachments& all) {
  const auto add = [&](const Symbol& driver, const Name& volume, bool is_in_tree) {
    const bool is_spared = is_in_tree && !has_migrated_portworx && driver == kPortworxDriver;
    if (!driver.empty() && !is_spared) all.insert({driver, volume});
  };
  for (const Mount& mount : *pod.spec->mounts) {
    if (mount.kind == Mount::Kind::kAttached) add(mount.driver, {{}, mount.name}, true);
    const auto* claim = mount.has_claim() ? catalog.find<Claim>(pod.claim_of(mount)) : nullptr;
    if (claim == nullptr) continue;
    if (const auto* volume = catalog.find<Volume>(claim->volume)) {
      add(volume->driver, {{}, volume->handle}, !volume->in_tree_plugin.empty());
    } else if (const auto* storage_class = catalog.find<StorageClass>(claim->storage_class())) {
      const Symbol driver = csi_driver_for(storage_class->provisioner);
      add(driver, claim->name, driver != storage_class->provisioner);
    }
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
  migrated_.clear();
  attached_.clear();
  reported_.reset();
}

void StorageIndex::refresh(HostId host) {
  if (!attached_.empty()) attached_[index(host)].reset();
}

void StorageIndex::refresh_nodes() {
  spare_.reset();
  migrated_.clear();
}

const HostSet& StorageIndex::migrated(const Symbol& plugin) {
  const auto [entry, is_new] = migrated_.try_emplace(plugin, sets_.room());
  if (!is_new || plugin.empty()) return entry->second;
  for (const auto& [name, csi_node] : cluster_.catalog().all<CsiNode>()) {
    const std::optional<HostId> host = cluster_.find_node(name.name);
    if (host && csi_node.has_migrated(plugin.str())) entry->second.insert(*host);
  }
  return entry->second;
}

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
  result.has_migrated_portworx = result.limits->has_migrated(kPortworxPlugin);
  for (const PodId id : pods) {
    add_attachments(catalog, cluster_.pod(id), result.has_migrated_portworx, result.by_pods);
  }

  if (!reported_) {
    reported_.emplace();
    for (const auto& [name, attachment] : catalog.all<VolumeAttachment>()) {
      const auto* volume = catalog.find<Volume>(attachment.volume);
      // kube-scheduler does not translate an in-tree volume here.
      if (volume == nullptr || volume->driver.empty() || !volume->in_tree_plugin.empty()) continue;
      (*reported_)[attachment.node].push_back({attachment.driver, {{}, volume->handle}});
    }
  }
  if (const auto reported = reported_->find(node); reported != reported_->end()) {
    for (const Attachment& attachment : reported->second) {
      if (!result.by_pods.contains(attachment)) result.lingering.push_back(attachment);
    }
  }
  return result;
}

}  // namespace berth::kube
