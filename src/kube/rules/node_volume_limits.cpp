#include <algorithm>

#include "kube/rules/claims.h"

namespace berth::kube {
namespace {

constexpr Cause kVolumeLimit({"node(s) exceed max volume count"}, Cause::Eviction::kMayHelp,
                             kVolumesMayDiffer, no_cure);

// A CSI driver can attach only so many volumes to a node. A shared volume counts once.
class NodeVolumeLimits final : public Rule {
 public:
  Traits traits(const Pod& pod) const override { return volume_traits(pod); }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->mounts.empty() || view.catalog().all<CsiNode>().empty()) return;
    Attachments most;
    add_attachments(view.catalog(), pod, /*has_migrated_portworx=*/true, most);
    if (most.empty()) return;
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
};

}  // namespace

extern const RuleInfo kNodeVolumeLimits("NodeVolumeLimits", "", kPreFilter | kFilter, 1,
                                        Depends::kOnPods, make_rule<NodeVolumeLimits>);

}  // namespace berth::kube
