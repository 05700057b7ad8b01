#include <algorithm>
#include <map>
#include <set>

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
    candidates.narrow({&kVolumeLimit}, [&](HostSet& hosts) {
      HostSet& unsure = view.sets().copy(hosts);
      if (!candidates.is_plain()) settle_by_sets(least, most, view, hosts, unsure);
      for (const HostId host : unsure) {
        const AttachmentIndex::Attached& attached = view.attached(host);
        hosts.set(host, !exceeds(attached, attached.has_migrated_portworx ? most : least));
      }
    });
  }

  // A volume that another pod has attached counts as a further one once that pod has gone.
  void keep_company(const Pod& pod, View& view, HostSet& hosts) const override {
    Attachments wanted;
    add_attachments(view.catalog(), pod, /*has_migrated_portworx=*/true, wanted);
    hosts &= users_of(wanted, view);
  }

 private:
  static HostSet& users_of(const Attachments& volumes, View& view) {
    HostSet& users = view.sets().empty();
    for (const Attachment& each : volumes) view.attachments().add_users(each, users);
    return users;
  }

  static bool exceeds(const AttachmentIndex::Attached& attached, const Attachments& wanted) {
    if (attached.limits == nullptr) return false;
    return std::ranges::any_of(attached.limits->limits, [&](const auto& limit) {
      const std::int64_t more = std::ranges::count_if(wanted, [&](const Attachment& each) {
        return each.driver == limit.first && !attached.by_pods.contains(each);
      });
      return more > 0 && attached.count(limit.first) + more > limit.second;
    });
  }

  // Keeps the hosts that have room for all of the volumes. Of the others, those stay unsure that
  // have one of them already, or for which one may not count.
  static void settle_by_sets(const Attachments& least, const Attachments& most, View& view,
                             HostSet& hosts, HostSet& unsure) {
    std::map<Symbol, std::int32_t> by_driver;
    for (const Attachment& each : most) ++by_driver[each.driver];
    for (const auto& [driver, count] : by_driver) {
      hosts.keep_above(view.attachments().room_of(driver).spare.data(), count - 1);
    }
    unsure -= hosts;
    if (least.size() == most.size()) unsure &= users_of(most, view);
  }

  void require_drivers(const Attachments& wanted, View& view, Candidates& candidates) const {
    std::set<Symbol> drivers;
    for (const Attachment& each : wanted) drivers.insert(each.driver);
    for (const Symbol& name : drivers) {
      const auto* driver = view.catalog().find<CsiDriver>(name);
      if (driver == nullptr || !(driver->is_required || requires_every_driver_)) continue;
      const Reason missing{.cause = &kDriverMissing, .subject = name};
      if (!candidates.is_plain()) {
        candidates.keep(view.attachments().room_of(name).hosts, missing);
        continue;
      }
      candidates.reject_if(missing, [&](HostId host) {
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
