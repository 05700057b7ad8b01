#include <algorithm>

#include "kube/rules/claims.h"

namespace berth::kube {
namespace {

constexpr Cause kVolumeLimit({"node(s) exceed max volume count"}, Cause::Eviction::kMayHelp,
                             kVolumesMayDiffer, no_cure);
constexpr Cause kDriverMissing({"{} CSI driver is not installed on the node"},
                               Cause::Eviction::kMayHelp, kStorageChanged, no_cure);

// A CSI driver can attach only so many volumes to a node, and none where it does not run. A shared
// volume counts once.
class NodeVolumeLimits final : public Rule {
 public:
  explicit NodeVolumeLimits(const Features& features)
      : requires_drivers_(features.requires_drivers),
        requires_every_driver_(features.requires_every_driver) {}

  Traits traits(const Pod& pod) const override { return volume_traits(pod); }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->mounts.empty()) return;
    Attachments most;
    add_attachments(view.catalog(), pod, /*has_migrated_portworx=*/true, most);
    if (requires_drivers_) require_drivers(most, view, candidates);
    if (most.empty() || view.catalog().all<CsiNode>().empty()) return;
    Attachments least;
    add_attachments(view.catalog(), pod, /*has_migrated_portworx=*/false, least);
    candidates.reject_if({&kVolumeLimit}, [&](HostId host) {
      const StorageIndex::Attached& attached = view.attached(host);
      if (attached.limits == nullptr) return false;
      const Attachments& wanted = attached.has_migrated_portworx ? most : least;
      return std::ranges::any_of(attached.limits->limits, [&](const auto& limit) {
        const std::int64_t more = std::ranges::count_if(wanted, [&](const Attachment& each) {
          return each.driver == limit.first && !attached.by_pods.contains(each);
        });
        return more > 0 && attached.count(limit.first) + more > limit.second;
      });
    });
  }

 private:
  void require_drivers(const Attachments& wanted, View& view, Candidates& candidates) const {
    std::set<Symbol> drivers;
    for (const Attachment& each : wanted) drivers.insert(each.driver);
    for (const Symbol& name : drivers) {
      const auto* driver = view.catalog().find<CsiDriver>(name);
      if (driver == nullptr || !(driver->is_required || requires_every_driver_)) continue;
      candidates.reject_if({.cause = &kDriverMissing, .subject = name}, [&](HostId host) {
        const CsiNode* node = view.attached(host).limits;
        return node == nullptr || std::ranges::count(node->drivers, name) == 0;
      });
    }
  }

  bool requires_drivers_;
  bool requires_every_driver_;
};

}  // namespace

extern const RuleInfo kNodeVolumeLimits("NodeVolumeLimits", "", kPreFilter | kFilter, 1,
                                        Depends::kOnPods, make_rule<NodeVolumeLimits>);

}  // namespace berth::kube
