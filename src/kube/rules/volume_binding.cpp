#include <algorithm>
#include <cmath>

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
constexpr Cause kAffinityConflict({"node(s) had volume node affinity conflict", name_reach},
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

// What the claims of one storage class ask for, and what they would get it from.
struct StorageUse {
  Sum requested = 0;
  Sum capacity = 0;

  Score percent() const {
    return requested >= capacity ? 100 : static_cast<Score>(requested * 100 / capacity);
  }
};
using StorageUses = std::map<Symbol, StorageUse>;

// Finds a volume for each of a pod's unbound claims, node by node.
class Matcher {
 public:
  Matcher(const Pod& pod, View& view, bool is_for_scores = false)
      : view_(view), is_for_scores_(is_for_scores) {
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

  // Whether uses_on() may have anything to say of any node.
  bool has_sizes() const {
    return std::ranges::any_of(wants_, [&](const Want& want) {
      return want.reserved != nullptr || !want.anywhere.empty() || !want.sources.empty() ||
             !view_.storage().stock().hosts_suiting(*want.claim).empty();
    });
  }

  // After match(). If any claim has found a volume, those to be provisioned do not count.
  StorageUses uses_on(HostId host) const {
    const bool any_chosen =
        std::ranges::any_of(wants_, [](const Want& want) { return want.chosen != nullptr; });
    StorageUses uses;
    for (const Want& want : wants_) {
      const StorageCapacity* source = want.sources.empty() ? nullptr : want.sources[index(host)];
      if (any_chosen ? want.chosen == nullptr : source == nullptr) continue;
      StorageUse& use = uses[want.claim->storage_class()];
      use.requested += want.claim->spec.size.units();
      use.capacity = any_chosen ? use.capacity + want.chosen->size.units() : source->free.units();
    }
    return uses;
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
      const bool is_shared = marked.spec.is_shared();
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
    // By host, the first that has room for it. Only for scoring, and if its driver reports any.
    std::vector<const StorageCapacity*> sources;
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
    want.roomy = &with_storage_for(want, storage_class);
    return want;
  }

  const HostSet& with_storage_for(Want& want, const StorageClass& storage_class) {
    const HostSet& all = view_.cluster().nodes();
    const auto* driver = view_.catalog().find<CsiDriver>(storage_class.provisioner);
    if (driver == nullptr || !driver->reports_capacity) return all;
    if (is_for_scores_) want.sources.resize(all.width());
    HostSet& roomy = view_.sets().empty();
    HostSet& reach = view_.sets().any();
    for (const auto& [name, capacity] : view_.catalog().all<StorageCapacity>()) {
      if (capacity.storage_class == storage_class.name.name && capacity.nodes &&
          capacity.largest >= want.claim->spec.size) {
        view_.nodes().keep_matching(*capacity.nodes, reach = all);
        if (is_for_scores_) {
          for (const HostId host : reach -= roomy) want.sources[index(host)] = &capacity;
        }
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
  bool is_for_scores_;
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
  VolumeBinding(Value args, const Features& features)
      : elsewhere_(features.says_volume_affinity_conflict ? &kAffinityConflict
                                                          : &kVolumeElsewhere) {
    constexpr std::int64_t kDefaultSeconds = 600;
    expect_arguments(args, {"bindTimeoutSeconds", "shape"});
    curve_ = decode_curve(args["shape"]);
    if (!features.scores_storage_capacity && !curve_.empty()) {
      args["shape"].fail("this needs the feature gate StorageCapacityScoring");
    }
    if (features.scores_storage_capacity && curve_.empty()) curve_ = {{0, kMaxScore}, {100, 0}};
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
        candidates.narrow({elsewhere_, which},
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

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    if (curve_.empty() || pod.spec->mounts.empty()) return false;
    Matcher matcher(pod, view, /*is_for_scores=*/true);
    if (!matcher.has_sizes()) return false;
    std::map<Score, HostSet*> by_score;
    for (const HostId host : feasible) {
      matcher.match(host);
      HostSet*& alike = by_score[score_of(matcher.uses_on(host))];
      if (alike == nullptr) alike = &view.sets().empty();
      alike->insert(host);
    }
    for (const auto& [points, hosts] : by_score) tally.add(*hosts, points);
    return true;
  }

  std::vector<Reservation> reserve(const Pod& pod, View& view, HostId host) const override {
    if (pod.spec->mounts.empty()) return {};
    Matcher matcher(pod, view);
    matcher.match(host);
    std::vector<Reservation> reservations = matcher.reservations(host);
    for (Reservation& each : reservations) each.patience = patience_;
    return reservations;
  }

 private:
  Score score_of(const StorageUses& uses) const {
    double sum = 0;
    for (const auto& [storage_class, use] : uses) sum += value_at(curve_, use.percent());
    return uses.empty() ? 0
                        : static_cast<Score>(std::lround(sum / static_cast<double>(uses.size())));
  }

  const Cause* elsewhere_;
  // From the percentage of the storage that the claims would take. Empty for no scores.
  std::vector<CurvePoint> curve_;
  std::chrono::seconds patience_{};
};

}  // namespace

extern const RuleInfo kVolumeBinding("VolumeBinding", "",
                                     kPreFilter | kFilter | kPreScore | kScore | kReserve |
                                         kPreBind,
                                     1, Depends::kOnObjects, make_rule<VolumeBinding>);

}  // namespace berth::kube
