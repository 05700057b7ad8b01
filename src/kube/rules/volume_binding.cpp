#include <algorithm>

#include "kube/rules/claims.h"
#include "kube/rules/late_binding.h"

namespace berth::kube {
namespace {

std::string describe_reach(const Volume& volume) {
  const auto text_of = [](const std::optional<NodeSelector>& affinity) {
    return affinity ? describe(*affinity) : "anywhere";
  };
  if (volume.in_tree_plugin.empty() || volume.migrated_affinity == volume.node_affinity) {
    return text_of(volume.node_affinity);
  }
  return fmt::format("{}; on a node that has migrated it to {}, {}", text_of(volume.node_affinity),
                     volume.driver.str(), text_of(volume.migrated_affinity));
}

std::string name_reach(const Obstacle& obstacle) { return name_volume(obstacle, describe_reach); }

constexpr Cause kVolumeElsewhere({"node(s) didn't match PersistentVolume's node affinity",
                                  name_reach},
                                 Cause::Eviction::kIsUseless, kVolumesMayDiffer, bind_claim_late);
constexpr Cause kVolumeMissing(
    {"node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"},
    Cause::Eviction::kIsUseless, kVolumesMayDiffer, no_cure);
constexpr Cause kNoVolume({"node(s) didn't find available persistent volumes to bind"},
                          Cause::Eviction::kIsUseless, kVolumesMayDiffer, no_cure);
constexpr Cause kNoStorage({"node(s) did not have enough free storage"},
                           Cause::Eviction::kIsUseless, kVolumesMayDiffer, no_cure);

// Whether the claim gets its volume only once its pod has a node. One that has only just been
// written is as good as that: its class will provision a volume, in a place that is not yet known.
bool awaits_node(const Claim& claim, const Catalog& catalog) {
  const auto* storage_class = catalog.find<StorageClass>(claim.storage_class());
  return claim.volume.empty() && storage_class != nullptr &&
         (storage_class->waits_for_consumer || (claim.is_new && storage_class->provisions()));
}

// Finds a volume for each of a pod's unbound claims, node by node.
class Matcher {
 public:
  Matcher(const Pod& pod, View& view) : view_(view) {
    for_each_claim(pod, view, [&](std::size_t, const Mount&, const Claim* claim) {
      if (claim != nullptr && awaits_node(*claim, view.catalog()) &&
          std::ranges::count(wants_, claim, &Want::claim) == 0) {
        wants_.push_back(prepare(*claim));
      }
    });
    // The smallest claim chooses first. Those that are being provisioned already have no choice.
    std::ranges::stable_sort(wants_, {}, [](const Want& want) {
      return std::pair(want.claim->selected_node.empty(), want.claim->spec.size);
    });
  }

  bool has_claims() const { return !wants_.empty(); }

  // Null if every claim can be met there. The choices are then in reservations().
  const Cause* match(HostId host) {
    const Node& node = view_.cluster().node(host);
    for (Want& want : wants_) {
      want.chosen = nullptr;
      const Symbol& selected = want.claim->selected_node;
      if (!selected.empty() && selected != node.name) return &kNoVolume;
    }
    for (Want& want : wants_) {
      if (want.claim->selected_node.empty()) want.chosen = smallest_for(want, host, node);
      if (want.chosen != nullptr) continue;
      if (!want.provisionable->contains(host)) return &kNoVolume;
      if (!want.roomy->contains(host)) return &kNoStorage;
    }
    return nullptr;
  }

  // What match() says, for as many of the hosts as can be told by sets. Takes those out of `hosts`.
  void match_by_sets(HostSet& hosts, HostSet& no_volume, HostSet& no_storage) {
    HostSet& stocked = view_.sets().empty();
    for (const Want& want : wants_) {
      if (want.reserved != nullptr || !want.anywhere.empty() ||
          !want.claim->selected_node.empty()) {
        return;
      }
      stocked |= view_.storage().stock().hosts_suiting(*want.claim);
    }
    // Without a volume for any of the claims, all must be provisioned.
    HostSet bare = hosts - stocked;
    for (const Want& want : wants_) {
      no_volume |= bare - *want.provisionable;
      bare &= *want.provisionable;
      no_storage |= bare - *want.roomy;
      bare &= *want.roomy;
    }
    // With one, a single claim is met. Several may compete for it.
    hosts &= stocked;
    if (wants_.size() == 1) hosts.clear();
  }

  // A volume that exists is marked with the claim. Else the claim is marked with the node.
  std::vector<Reservation> reservations(HostId host) const {
    std::vector<Reservation> all;
    for (const Want& want : wants_) {
      if (want.chosen != nullptr) {
        Volume marked = *want.chosen;
        marked.claim = want.claim->name;
        marked.claim_uid = want.claim->uid;
        all.push_back({*want.chosen, std::move(marked)});
        continue;
      }
      Claim marked = *want.claim;
      marked.selected_node = view_.cluster().node(host).name;
      // Until it is provisioned, its other pods can only wait or follow this one. Where nothing is
      // going to be provisioned, that would tie the pods of a shared volume to one node for good.
      const bool is_shared = (marked.spec.access_modes & (kReadWriteMany | kReadOnlyMany)) != 0;
      all.push_back({*want.claim, std::move(marked), is_shared});
    }
    return all;
  }

 private:
  struct Want {
    const Claim* claim;
    // A volume that names the claim is the only one that it may have.
    const Volume* reserved = nullptr;
    // Those that suit it and can be reached from every node.
    std::vector<const Volume*> anywhere;
    const HostSet* provisionable = nullptr;
    const HostSet* roomy = nullptr;
    const Volume* chosen = nullptr;
  };

  Want prepare(const Claim& claim) {
    Want want{&claim};
    const VolumeStock& stock = view_.storage().stock();
    want.reserved = stock.reserved_for(claim);
    for (const auto& [name, volume] : stock.anywhere()) {
      if (volume->suits(claim)) want.anywhere.push_back(volume);
    }
    const StorageClass& storage_class = *view_.catalog().find<StorageClass>(claim.storage_class());
    HostSet& provisionable = view_.sets().copy(view_.cluster().nodes());
    if (!storage_class.provisions()) provisionable.clear();
    if (!storage_class.allowed_topologies.empty()) {
      view_.nodes().keep_matching(storage_class.allowed_topologies, provisionable);
    }
    want.provisionable = &provisionable;
    want.roomy = &with_storage_for(claim, storage_class);
    return want;
  }

  const HostSet& with_storage_for(const Claim& claim, const StorageClass& storage_class) {
    const HostSet& all = view_.cluster().nodes();
    const auto* driver = view_.catalog().find<CsiDriver>(storage_class.provisioner);
    if (driver == nullptr || !driver->reports_capacity) return all;
    HostSet& roomy = view_.sets().empty();
    HostSet& reach = view_.sets().any();
    for (const auto& [name, capacity] : view_.catalog().all<StorageCapacity>()) {
      if (capacity.storage_class == storage_class.name.name && capacity.nodes &&
          capacity.largest >= claim.spec.size) {
        view_.nodes().keep_matching(*capacity.nodes, reach = all);
        roomy |= reach;
      }
    }
    return roomy;
  }

  const Volume* smallest_for(const Want& want, HostId host, const Node& node) const {
    if (const Volume* reserved = want.reserved) {
      return !reserved->node_affinity || matches(*reserved->node_affinity, node) ? reserved
                                                                                 : nullptr;
    }
    const Volume* smallest = nullptr;
    const auto consider = [&](const Volume* volume) {
      if ((smallest == nullptr || volume->size < smallest->size) &&
          std::ranges::count(wants_, volume, &Want::chosen) == 0) {
        smallest = volume;
      }
    };
    std::ranges::for_each(want.anywhere, consider);
    for (const auto& [name, volume] : view_.storage().stock().local_to(host)) {
      if (volume->suits(*want.claim)) consider(volume);
    }
    return smallest;
  }

  View& view_;
  std::vector<Want> wants_;
};

std::optional<std::string> flaw_of(const Pod& pod, const Mount& mount, const Claim* claim) {
  const std::string name = pod.claim_of(mount).name.str();
  const bool ephemeral = mount.kind == Mount::Kind::kEphemeral;
  if (claim == nullptr && ephemeral) {
    return fmt::format(
        "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{}\"", name);
  }
  if (claim == nullptr) return not_found("persistentvolumeclaim", mount.name);
  if (claim->lost) {
    return fmt::format("persistentvolumeclaim \"{}\" bound to non-existent persistentvolume \"{}\"",
                       name, claim->volume.str());
  }
  if (claim->deleting) return fmt::format("persistentvolumeclaim \"{}\" is being deleted", name);
  if (ephemeral && (claim->controller->name != pod.name || claim->controller->uid != pod.uid)) {
    return fmt::format("PVC {} was not created for pod {} (pod is not owner)", claim->name.str(),
                       pod.full_name());
  }
  return std::nullopt;
}

// affinity_of(), over sets of nodes.
void keep_reaching(const Volume& volume, View& view, HostSet& hosts) {
  const SetPool::Loan loan(view.sets());
  HostSet& migrated = view.sets().copy(hosts) &= view.storage().migrated(volume.in_tree_plugin);
  hosts -= migrated;
  if (volume.node_affinity) view.nodes().keep_matching(*volume.node_affinity, hosts);
  if (volume.migrated_affinity) view.nodes().keep_matching(*volume.migrated_affinity, migrated);
  hosts |= migrated;
}

// A node must reach the pod's bound volumes, and have or be able to get one for each other claim.
class VolumeBinding final : public Rule {
 public:
  explicit VolumeBinding(Value args) {
    constexpr std::int64_t kDefaultSeconds = 600;
    expect_arguments(args, {"bindTimeoutSeconds", "shape"});
    if (args["shape"].size() != 0) args["shape"].fail("berth does not score by storage capacity");
    patience_ = std::chrono::seconds(
        decode_between(args["bindTimeoutSeconds"], 0, kMostInt, kDefaultSeconds));
  }

  Traits traits(const Pod& pod) const override { return volume_traits(pod); }

  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    bool any_immediate = false;
    for_each_claim(pod, view, [&](std::size_t, const Mount& mount, const Claim* claim) {
      if (std::optional<std::string> flaw = flaw_of(pod, mount, claim)) {
        candidates.refuse(std::move(*flaw), kVolumesMayDiffer);
      } else if (!claim->bound && !awaits_node(*claim, view.catalog())) {
        any_immediate = true;
      }
    });
    if (any_immediate) {
      candidates.refuse("pod has unbound immediate PersistentVolumeClaims", kVolumesMayDiffer);
    }
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->mounts.empty()) return;
    for_each_claim(pod, view, [&](std::size_t which, const Mount&, const Claim* claim) {
      if (claim == nullptr || !claim->bound) return;
      const auto* volume = view.catalog().find<Volume>(claim->volume);
      if (volume == nullptr) {
        candidates.narrow({&kVolumeMissing, which}, [](HostSet& hosts) { hosts.clear(); });
      } else if (volume->node_affinity || volume->migrated_affinity) {
        candidates.narrow({&kVolumeElsewhere, which},
                          [&](HostSet& hosts) { keep_reaching(*volume, view, hosts); });
      }
    });

    Matcher matcher(pod, view);
    if (!matcher.has_claims()) return;
    HostSet& no_volume = view.sets().empty();
    HostSet& no_storage = view.sets().empty();
    HostSet& undecided = view.sets().copy(candidates.judged());
    if (!candidates.is_thorough()) matcher.match_by_sets(undecided, no_volume, no_storage);
    for (const HostId host : undecided) {
      if (const Cause* cause = matcher.match(host)) {
        (cause == &kNoVolume ? no_volume : no_storage).insert(host);
      }
    }
    candidates.reject(no_volume, {&kNoVolume});
    candidates.reject(no_storage, {&kNoStorage});
  }
  bool gives_every_reason() const override { return true; }

  std::vector<Reservation> reserve(const Pod& pod, View& view, HostId host) const override {
    if (pod.spec->mounts.empty()) return {};
    Matcher matcher(pod, view);
    matcher.match(host);
    std::vector<Reservation> reservations = matcher.reservations(host);
    for (Reservation& each : reservations) each.patience = patience_;
    return reservations;
  }

 private:
  std::chrono::seconds patience_{};
};

}  // namespace

extern const RuleInfo kVolumeBinding("VolumeBinding", "",
                                     kPreFilter | kFilter | kPreScore | kScore | kReserve |
                                         kPreBind,
                                     1, Depends::kOnObjects, make_rule<VolumeBinding>);

}  // namespace berth::kube
