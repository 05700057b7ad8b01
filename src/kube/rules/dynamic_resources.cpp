#include "base/text.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// berth allocates no devices, so it decides no pod that claims one.
class DynamicResources final : public Rule {
 public:
  DynamicResources(Value args, const Features& features) {
    expect_arguments(args, {"filterTimeout", "bindingTimeout"});
    if (features.says_no_claims_to_deallocate) {
      remark_ = features.dynamic_resources ? "no new claims to deallocate" : "plugin disabled";
    }
    is_on_ = features.dynamic_resources;
  }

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
    return was_refused && is_on_ ? Remark{"not found", /*is_error=*/true} : Remark{remark_};
  }

 private:
  bool is_on_ = false;
  std::string remark_;
};

}  // namespace

extern const RuleInfo kDynamicResources("DynamicResources", "",
                                        kPreEnqueue | kPreFilter | kFilter | kPostFilter |
                                            kReserve | kPreBind,
                                        1, Depends::kOnObjects, make_rule<DynamicResources>,
                                        &Features::dynamic_resources);

}  // namespace berth::kube
