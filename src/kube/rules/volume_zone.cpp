#include <array>

#include "base/text.h"
#include "kube/rules/claims.h"
#include "kube/rules/late_binding.h"

namespace berth::kube {
namespace {

// A label that says where a volume is, and the one that has replaced it.
struct Place {
  Symbol label;
  Symbol successor;
};

const std::array<Place, 4>& places() {
  static const std::array<Place, 4> all{{
      {kBetaZoneLabel, kZoneLabel},
      {kBetaRegionLabel, kRegionLabel},
      {kZoneLabel, kZoneLabel},
      {kRegionLabel, kRegionLabel},
  }};
  return all;
}

// nullopt if the list of zones is malformed, which kube-scheduler passes over.
std::optional<NodeSelector> nodes_in(const Place& place, const Symbol& list) {
  std::vector<Symbol> values;
  for (const std::string_view value : split(list.str(), "__")) {
    if (values.emplace_back(trim(value)).empty()) return std::nullopt;
  }
  NodeSelector selector(3);
  selector[0].labels.require({place.label, Operator::kIn, values});
  selector[1].labels.require({place.label, Operator::kDoesNotExist});
  selector[1].labels.require({place.successor, Operator::kIn, values});
  // A node that says nothing of where it is may be in a cluster of one zone.
  for (const Place& any : places()) {
    selector[2].labels.require({any.label, Operator::kDoesNotExist});
  }
  return selector;
}

std::string name_zones(const Obstacle& obstacle) {
  return name_volume(obstacle, [](const Volume& volume) {
    Selector place = Selector::from_labels(volume.labels);
    std::erase_if(place.requirements, [](const Requirement& label) {
      return !label.key.str().ends_with("/zone") && !label.key.str().ends_with("/region");
    });
    return place.str();
  });
}

constexpr Cause kOtherZone({"node(s) had no available volume zone", name_zones},
                           Cause::Eviction::kIsUseless, kVolumesMayDiffer, bind_claim_late);

// A pod goes where the zone and region labels of its volumes say that they are.
class VolumeZone final : public Rule {
 public:
  Traits traits(const Pod& pod) const override { return volume_traits(pod); }

  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    for_each_claim(pod, view, [&](std::size_t, const Mount& mount, const Claim* claim) {
      if (mount.kind != Mount::Kind::kClaim) return;
      if (claim == nullptr) {
        candidates.refuse(not_found("persistentvolumeclaim", mount.name), kVolumesMayDiffer);
      } else if (!claim->volume.empty() && view.catalog().find<Volume>(claim->volume) == nullptr) {
        candidates.refuse(not_found("persistentvolume", claim->volume), kVolumesMayDiffer);
      }
    });
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    for_each_claim(pod, view, [&](std::size_t which, const Mount& mount, const Claim* claim) {
      if (claim == nullptr || mount.kind != Mount::Kind::kClaim) return;
      const auto* volume = view.catalog().find<Volume>(claim->volume);
      if (volume == nullptr) return;
      for (const Place& place : places()) {
        const Symbol* list = volume->labels.find(place.label);
        const auto selector = list != nullptr ? nodes_in(place, *list) : std::nullopt;
        if (!selector) continue;
        candidates.narrow({&kOtherZone, which},
                          [&](HostSet& hosts) { view.nodes().keep_matching(*selector, hosts); });
      }
    });
  }
};

}  // namespace

extern const RuleInfo kVolumeZone("VolumeZone", "", kPreFilter | kFilter, 1, Depends::kOnObjects,
                                  make_rule<VolumeZone>);

}  // namespace berth::kube
