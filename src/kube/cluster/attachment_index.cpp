#include "kube/cluster/attachment_index.h"

#include <algorithm>
#include <limits>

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

std::int64_t AttachmentIndex::Attached::count(const Symbol& driver) const {
  return std::ranges::count(by_pods, driver, &Attachment::driver) +
         std::ranges::count(lingering, driver, &Attachment::driver);
}

void AttachmentIndex::follow(const Change& change) {
  // Names that never come to exist are never forgotten by a change.
  constexpr std::size_t kSlack = 1 << 16;
  const Catalog& catalog = cluster_.catalog();
  if (claim_readers_.size() + volume_readers_.size() >
      kSlack + 2 * (catalog.all<Claim>().size() + catalog.all<Volume>().size())) {
    forget_all();
  }
  if (change.kind == Change::Kind::kPod && !bears_on_volumes(change.pod, change.host)) return;
  if (change.is_of_a_host()) forget(change.host);
  if (change.kind == Change::Kind::kNode) file_migrations(change.host);
  if (change.is_of<CsiNode>()) {
    migrated_.clear();
    forget_node(cluster_.name_in(change).name);
  }
  if (change.is_of<StorageClass>()) forget_all();
  if (change.is_of<Claim>()) forget_readers(claim_readers_, cluster_.name_in(change));
  if (change.is_of<Volume>()) forget_readers(volume_readers_, cluster_.name_in(change));
  if (change.is_of<VolumeAttachment>() && knows_attachments_) {
    file_attachment(cluster_.name_in(change));
  }
}

// As the pod is now, or as it was when the host was last looked at.
bool AttachmentIndex::bears_on_volumes(PodId id, HostId host) const {
  if (attached_.empty() || !attached_[index(host)]) return true;
  return std::ranges::count(attached_[index(host)]->pods, id) != 0 ||
         (cluster_.pods().contains(id) && !cluster_.pod(id).spec->mounts.empty());
}

void AttachmentIndex::forget(HostId host) {
  if (unmeasured_.width() != 0) unmeasured_.insert(host);
  if (attached_.empty() || !attached_[index(host)]) return;
  for (const Attachment& volume : attached_[index(host)]->by_pods) {
    const auto users = users_.find(volume);
    users->second.erase(host);
    if (users->second.empty()) users_.erase(users);
  }
  attached_[index(host)].reset();
}

void AttachmentIndex::forget_node(const Symbol& name) {
  if (const std::optional<HostId> host = cluster_.find_node(name)) forget(*host);
}

void AttachmentIndex::forget_readers(Readers& readers, const Name& name) {
  const auto entry = readers.extract(name);
  if (!entry) return;
  for (const HostId host : entry.mapped()) forget(host);
}

void AttachmentIndex::forget_all() {
  attached_.clear();
  users_.clear();
  rooms_.clear();
  unmeasured_ = {};
  claim_readers_.clear();
  volume_readers_.clear();
}

void AttachmentIndex::file_attachment(const Name& name) {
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

void AttachmentIndex::file_migrations(HostId host) {
  if (migrated_.empty()) return;
  const auto* csi_node = cluster_.catalog().find<CsiNode>(cluster_.node(host).name);
  for (auto& [plugin, hosts] : migrated_) {
    hosts.set(host, csi_node != nullptr && csi_node->has_migrated(plugin.str()));
  }
}

const HostSet& AttachmentIndex::migrated(const Symbol& plugin) {
  const auto [entry, is_new] = migrated_.try_emplace(plugin, cluster_.ledger().width());
  if (is_new) {
    for (const HostId host : cluster_.nodes()) file_migrations(host);
  }
  return entry->second;
}

const AttachmentIndex::Attached& AttachmentIndex::attached(HostId host) {
  attached_.resize(cluster_.ledger().width());
  std::optional<Attached>& known = attached_[index(host)];
  if (known) return *known;
  known = attached(host, cluster_.pods_on(host));
  for (const Attachment& volume : known->by_pods) users_[volume].insert(host);
  return *known;
}

const AttachmentIndex::Room& AttachmentIndex::room_of(const Symbol& driver) {
  constexpr std::size_t kMostDrivers = 64;
  const std::size_t width = cluster_.ledger().width();
  if (rooms_.size() == kMostDrivers) rooms_.clear();
  const auto [entry, is_new] = rooms_.try_emplace(driver);
  if (is_new) {
    entry->second = {HostSet(width), std::vector<std::int32_t>(width)};
    unmeasured_ = cluster_.nodes();
  }
  for (const HostId host : unmeasured_) {
    for (auto& [name, room] : rooms_) measure(host, name, room);
  }
  unmeasured_.clear();
  return entry->second;
}

void AttachmentIndex::measure(HostId host, const Symbol& driver, Room& room) {
  constexpr std::int64_t kNoLimit = std::numeric_limits<std::int32_t>::max();
  const Attached& there = attached(host);
  const CsiNode* node = there.limits;
  std::int64_t spare = kNoLimit;
  room.hosts.set(host, node != nullptr && std::ranges::count(node->drivers, driver) != 0);
  for (std::size_t i = 0; node != nullptr && i < node->limits.size(); ++i) {
    const auto& [limited, most] = node->limits[i];
    if (limited == driver) spare = std::clamp<std::int64_t>(most - there.count(driver), 0, spare);
  }
  room.spare[index(host)] = static_cast<std::int32_t>(spare);
}

void AttachmentIndex::add_users(const Attachment& volume, HostSet& hosts) {
  room_of(volume.driver);  // It looks at every host that is out of date.
  const auto users = users_.find(volume);
  if (users == users_.end()) return;
  for (const HostId host : users->second) hosts.insert(host);
}

AttachmentIndex::Attached AttachmentIndex::attached(HostId host, std::span<const PodId> pods) {
  const Catalog& catalog = cluster_.catalog();
  const Symbol& node = cluster_.node(host).name;
  Attached result{.limits = catalog.find<CsiNode>(node)};
  if (result.limits == nullptr) return result;
  const Features& features = cluster_.features();
  result.has_migrated_portworx =
      features.portworx_is_always_migrated || result.limits->has_migrated(kPortworxPlugin);
  for (const PodId id : pods) {
    const Pod& pod = cluster_.pod(id);
    if (!pod.spec->mounts.empty()) result.pods.push_back(id);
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
