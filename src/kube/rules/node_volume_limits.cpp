#include <algorithm>

#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// A CSI driver can attach only so many volumes to a node. A shared volume counts once.
class NodeVolumeLimits final : public Rule {
 public:
  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->mounts.empty() || view.catalog().all<CsiNode>().empty()) return;
    std::vector<Attachment> wanted;
    add_attachments(view.catalog(), pod, wanted);
    if (wanted.empty()) return;
    candidates.reject_if({Cause::kVolumeLimit}, [&](HostId host) {
      const StorageIndex::Attached& attached = view.attached(host);
      if (attached.limits == nullptr) return false;
      return std::ranges::any_of(attached.limits->limits, [&](const auto& limit) {
        const std::int64_t more = std::ranges::count_if(wanted, [&](const Attachment& each) {
          return each.driver == limit.first && std::ranges::count(attached.by_pods, each) == 0;
        });
        return more > 0 && attached.count(limit.first) + more > limit.second;
      });
    });
  }
};

}  // namespace

std::unique_ptr<Rule> node_volume_limits() { return std::make_unique<NodeVolumeLimits>(); }

}  // namespace berth::kube
