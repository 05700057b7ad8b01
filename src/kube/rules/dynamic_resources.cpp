#include "base/text.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// berth allocates no devices, so it decides no pod that claims one.
class DynamicResources final : public Rule {
 public:
  explicit DynamicResources(Value args) { expect_arguments(args, {"filterTimeout"}); }

  Traits traits(const Pod&) const override { return {}; }

  std::optional<std::string> unsupported(const Pod& pod, View&) const override {
    if (pod.spec->resource_claims.empty()) return std::nullopt;
    std::vector<std::string> names;
    for (const Symbol& claim : *pod.spec->resource_claims) names.push_back(claim.str());
    return "spec.resourceClaims: berth cannot evaluate dynamic resource claims (" +
           join(names, ", ") + ")";
  }

  // A refusal stops kube-scheduler before this plugin has made the notes that it then looks for.
  Remark postfilter(bool was_refused, const std::string&) const override {
    return was_refused ? Remark{"not found", /*is_error=*/true}
                       : Remark{"no new claims to deallocate"};
  }
};

}  // namespace

extern const RuleInfo kDynamicResources("DynamicResources", "",
                                        kPreEnqueue | kPreFilter | kFilter | kPostFilter |
                                            kReserve | kPreBind,
                                        1, Depends::kOnObjects, make_rule<DynamicResources>);

}  // namespace berth::kube
