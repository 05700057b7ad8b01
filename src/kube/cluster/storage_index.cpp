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
    const Claim* claim = catalog.claim_behind(pod, mount);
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

void StorageIndex::follow(const Change& change) {
  if (change.is_of_a_host()) forget(change.host);
  if (change.kind == Change::Kind::kNode) stock_.reset();
  if (change.kind == Change::Kind::kNode || change.is_of<CsiNode>()) migrated_.clear();
  if (change.is_of<CsiNode>()) forget_node(cluster_.name_in(change).name);
  if (change.is_of<StorageClass>()) forget_all();
  if (change.is_of<Claim>()) forget_readers(claim_readers_, cluster_.name_in(change));
  if (change.is_of<Volume>()) forget_readers(volume_readers_, cluster_.name_in(change));
  if (change.is_of<Volume>() && stock_) stock_->refresh(cluster_.name_in(change));
  if (change.is_of<VolumeAttachment>() && knows_attachments_) {
    file_attachment(cluster_.name_in(change));
  }
}

void StorageIndex::forget(HostId host) {
  if (!attached_.empty()) attached_[index(host)].reset();
}

void StorageIndex::forget_node(const Symbol& name) {
  if (const std::optional<HostId> host = cluster_.find_node(name)) forget(*host);
}

void StorageIndex::forget_readers(Readers& readers, const Name& name) {
  const auto entry = readers.extract(name);
  if (!entry) return;
  for (const HostId host : entry.mapped()) forget(host);
}

void StorageIndex::forget_all() {
  attached_.clear();
  claim_readers_.clear();
  volume_readers_.clear();
}

void StorageIndex::file_attachment(const Name& name) {
  if (const auto old = attachment_nodes_.extract(name)) {
    const auto others = attachments_on_.find(old.mapped());
    others->second.erase(name);
    if (others->second.empty()) attachments_on_.erase(others);
    forget_node(old.mapped());
  }
  const auto* attachment = cluster_.catalog().find<VolumeAttachment>(name);
  if (attachment == nullptr) return;
  attachment_nodes_[name] = attachment->node;
  attachments_on_[attachment->node].insert(name);
  forget_node(attachment->node);
}

VolumeStock& StorageIndex::stock() {
  return stock_ ? *stock_ : stock_.emplace(cluster_, nodes_, sets_);
}

const HostSet& StorageIndex::migrated(const Symbol& plugin) {
  const auto [entry, is_new] = migrated_.try_emplace(plugin, sets_.width());
  if (!is_new || plugin.empty()) return entry->second;
  for (const auto& [name, csi_node] : cluster_.catalog().all<CsiNode>()) {
    const std::optional<HostId> host = cluster_.find_node(name.name);
    if (host && csi_node.has_migrated(plugin.str())) entry->second.insert(*host);
  }
  return entry->second;
}

const StorageIndex::Attached& StorageIndex::attached(HostId host) {
  // Names that never come to exist are never forgotten by a change.
  constexpr std::size_t kSlack = 1 << 16;
  if (attached_.empty() || !attached_[index(host)]) {
    const Catalog& catalog = cluster_.catalog();
    if (claim_readers_.size() + volume_readers_.size() >
        kSlack + 2 * (catalog.all<Claim>().size() + catalog.all<Volume>().size())) {
      forget_all();
    }
    Attached fresh = attached(host, cluster_.pods_on(host));
    attached_.resize(sets_.width());
    attached_[index(host)] = std::move(fresh);
  }
  return *attached_[index(host)];
}

StorageIndex::Attached StorageIndex::attached(HostId host, std::span<const PodId> pods) {
  const Catalog& catalog = cluster_.catalog();
  const Symbol& node = cluster_.node(host).name;
  Attached result{.limits = catalog.find<CsiNode>(node)};
  if (result.limits == nullptr) return result;
  const Features& features = cluster_.features();
  result.has_migrated_portworx =
      features.portworx_is_always_migrated || result.limits->has_migrated(kPortworxPlugin);
  for (const PodId id : pods) {
    const Pod& pod = cluster_.pod(id);
    add_attachments(catalog, pod, result.has_migrated_portworx, result.by_pods);
    for (const Mount& mount : *pod.spec->mounts) {
      if (!mount.has_claim()) continue;
      const Name name = pod.claim_of(mount);
      claim_readers_[name].insert(host);
      if (const auto* claim = catalog.find<Claim>(name)) {
        volume_readers_[{{}, claim->volume}].insert(host);
      }
    }
  }

  if (!features.counts_volume_attachments) return result;
  if (!std::exchange(knows_attachments_, true)) {
    for (const auto& [name, attachment] : catalog.all<VolumeAttachment>()) file_attachment(name);
  }
  const auto reported = attachments_on_.find(node);
  if (reported == attachments_on_.end()) return result;
  for (const Name& name : reported->second) {
    const VolumeAttachment& attachment = *catalog.find<VolumeAttachment>(name);
    volume_readers_[{{}, attachment.volume}].insert(host);
    const auto* volume = catalog.find<Volume>(attachment.volume);
    // kube-scheduler does not translate an in-tree volume here.
    if (volume == nullptr || volume->driver.empty() || !volume->in_tree_plugin.empty()) continue;
    const Attachment there{attachment.driver, {{}, volume->handle}};
    if (!result.by_pods.contains(there)) result.lingering.push_back(there);
  }
  return result;
}

}  // namespace berth::kube
