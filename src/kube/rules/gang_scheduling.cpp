#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// The engine keeps groups together under every profile. A configuration may name the plugins that
// do so elsewhere. Their timeouts have no counterpart, as no member holds room while others are
// sought.
class GroupPlugin final : public Rule {
 public:
  explicit GroupPlugin(Value args) {
    expect_arguments(
        args, {"permitWaitingTimeSeconds", "podGroupBackoffSeconds", "podGroupRejectPercentage"});
  }

  Traits traits(const Pod&) const override { return {}; }
};

}  // namespace

extern const RuleInfo kGangScheduling("GangScheduling", "", kPreEnqueue | kPermit, std::nullopt,
                                      Depends::kOnObjects, make_rule<GroupPlugin>);
extern const RuleInfo kCoscheduling("Coscheduling", "",
                                    kQueueSort | kPreFilter | kPostFilter | kReserve | kPermit |
                                        kPostBind,
                                    std::nullopt, Depends::kOnObjects, make_rule<GroupPlugin>);

}  // namespace berth::kube
