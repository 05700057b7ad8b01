#include <algorithm>
#include <cmath>

#include "kube/rules/claims.h"
#include "kube/rules/late_binding.h"
#include "kube/rules/volume_matcher.h"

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
  if (volume.in_tree_plugin.empty()) {
    if (volume.node_affinity) view.nodes().keep_matching(*volume.node_affinity, hosts);
    return;
  }
  const SetPool::Loan loan(view.sets());
  HostSet& migrated = view.sets().copy(hosts);
  migrated &= view.attachments().migrated(volume.in_tree_plugin);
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

    VolumeMatcher matcher(pod, view);
    if (!matcher.has_claims()) return;
    HostSet& no_volume = view.sets().empty();
    HostSet& no_storage = view.sets().empty();
    const HostSet& hosts = candidates.judged();
    if (candidates.is_plain() || !matcher.match_by_sets(hosts, no_volume, no_storage)) {
      for (const HostId host : hosts) {
        const VolumeMatcher::Lack lack = matcher.match(host);
        no_volume.set(host, lack == VolumeMatcher::Lack::kVolume);
        no_storage.set(host, lack == VolumeMatcher::Lack::kStorage);
      }
    }
    candidates.reject(no_volume, {&kNoVolume});
    candidates.reject(no_storage, {&kNoStorage});
  }
  bool gives_every_reason() const override { return true; }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    if (curve_.empty() || pod.spec->mounts.empty()) return false;
    VolumeMatcher matcher(pod, view);
    if (!matcher.has_sizes()) return false;
    const auto fill = [&](const HostSet& hosts, std::span<double> points) {
      for (const HostId host : hosts) {
        matcher.match(host);
        points[index(host)] = score_of(matcher.uses_on(host));
      }
    };
    std::optional<std::vector<ClaimSpec>> specs = matcher.specs();
    if (!specs) {
      fill(feasible, tally.column());
      return true;
    }
    StorageIndex::Points& points = view.storage().points_for(this, std::move(*specs));
    fill(view.sets().copy(feasible) -= points.known, points.by_host);
    points.known |= feasible;
    std::ranges::copy(points.by_host, tally.column().begin());
    return true;
  }

  std::vector<Reservation> reserve(const Pod& pod, View& view, HostId host) const override {
    if (pod.spec->mounts.empty()) return {};
    VolumeMatcher matcher(pod, view);
    matcher.match(host);
    std::vector<Reservation> reservations = matcher.reservations(host);
    for (Reservation& each : reservations) each.patience = patience_;
    return reservations;
  }

 private:
  Score score_of(const VolumeMatcher::Uses& uses) const {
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

extern const RuleInfo kVolumeBinding("VolumeBinding", "VOLUME",
                                     kPreFilter | kFilter | kPreScore | kScore | kReserve |
                                         kPreBind,
                                     1, Depends::kOnObjects, make_rule<VolumeBinding>);

}  // namespace berth::kube
