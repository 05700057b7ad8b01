#include "kube/rules/claims.h"
#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// Two pods on a node share a disk only to read it, and no two share a ReadWriteOncePod claim.
class VolumeRestrictions final : public Rule {
 public:
  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    for_each_claim(pod, view, [&](std::size_t, const Mount& mount, const Claim* claim) {
      if (claim == nullptr && mount.kind == Mount::Kind::kClaim) {
        candidates.refuse(Plugin::kVolumeRestrictions,
                          not_found("persistentvolumeclaim", mount.name));
      }
    });
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    const std::vector<Mount>& mounts = *pod.spec->mounts;
    for (std::size_t which = 0; which < mounts.size(); ++which) {
      const Mount& mount = mounts[which];
      if (mount.kind != Mount::Kind::kDisk) continue;
      const Token::Kind rival = mount.read_only ? Token::Kind::kWrittenDisk : Token::Kind::kDisk;
      candidates.narrow({.cause = Cause::kDiskInUse, .which = which}, [&](HostSet& hosts) {
        view.pods().remove_holders({rival, mount.name}, hosts);
      });
    }
    for_each_claim(pod, view, [&](std::size_t which, const Mount& mount, const Claim* claim) {
      // kube-scheduler looks only at the claims that pods name, and not at ephemeral ones.
      if (mount.kind == Mount::Kind::kClaim && claim != nullptr &&
          (claim->spec.access_modes & kReadWriteOncePod) != 0 &&
          view.pods().is_held({Token::Kind::kClaim, pod.ns, mount.name})) {
        candidates.narrow({.cause = Cause::kClaimInUse, .which = which},
                          [](HostSet& hosts) { hosts.clear(); });
      }
    });
  }
};

}  // namespace

std::unique_ptr<Rule> volume_restrictions() { return std::make_unique<VolumeRestrictions>(); }

}  // namespace berth::kube
