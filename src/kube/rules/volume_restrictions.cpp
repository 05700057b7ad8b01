#include "kube/rules/claims.h"

namespace berth::kube {
namespace {

std::string name_mount(const Obstacle& obstacle) { return mount_of(obstacle).name.str(); }

constexpr Cause kDiskInUse({"node(s) had no available disk", name_mount}, Cause::Eviction::kMayHelp,
                           kVolumesMayDiffer, no_cure);
constexpr Cause kClaimInUse({"node(s) unavailable due to PersistentVolumeClaim with "
                             "ReadWriteOncePod access mode already in-use by another pod",
                             name_mount},
                            Cause::Eviction::kMayHelp, kVolumesMayDiffer, no_cure);
constexpr Cause kPodUsesClaim({"node has pod using PersistentVolumeClaim with the same name and "
                               "ReadWriteOncePod access mode",
                               name_mount},
                              Cause::Eviction::kMayHelp, kVolumesMayDiffer, no_cure);

// Two pods on a node share a disk only to read it, and no two share a ReadWriteOncePod claim.
class VolumeRestrictions final : public Rule {
 public:
  explicit VolumeRestrictions(const Features& features)
      : in_use_(features.says_node_has_pod_using_claim ? &kPodUsesClaim : &kClaimInUse) {}

  Traits traits(const Pod& pod) const override { return volume_traits(pod); }

  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    for_each_claim(pod, view, [&](std::size_t, const Mount& mount, const Claim* claim) {
      if (claim == nullptr && mount.kind == Mount::Kind::kClaim) {
        candidates.refuse(not_found("persistentvolumeclaim", mount.name), kVolumesMayDiffer);
      }
    });
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    const std::vector<Mount>& mounts = *pod.spec->mounts;
    for (std::size_t which = 0; which < mounts.size(); ++which) {
      const Mount& mount = mounts[which];
      if (mount.kind != Mount::Kind::kDisk) continue;
      const Token::Kind rival = mount.read_only ? Token::Kind::kWrittenDisk : Token::Kind::kDisk;
      candidates.narrow({&kDiskInUse, which}, [&](HostSet& hosts) {
        view.pods().remove_holders({rival, mount.name}, hosts);
      });
    }
    for_each_claim(pod, view, [&](std::size_t which, const Mount& mount, const Claim* claim) {
      // kube-scheduler looks only at the claims that pods name, and not at ephemeral ones.
      if (mount.kind == Mount::Kind::kClaim && claim != nullptr &&
          (claim->spec.access_modes & kReadWriteOncePod) != 0 &&
          view.pods().is_held({Token::Kind::kClaim, pod.ns, mount.name})) {
        candidates.narrow({in_use_, which}, [](HostSet& hosts) { hosts.clear(); });
      }
    });
  }

 private:
  const Cause* in_use_;
};

}  // namespace

extern const RuleInfo kVolumeRestrictions("VolumeRestrictions", "", kPreFilter | kFilter, 1,
                                          Depends::kOnPods, make_rule<VolumeRestrictions>);

}  // namespace berth::kube
