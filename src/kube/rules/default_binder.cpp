#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// There is no other way to bind than by the API. A configuration may name it, and messages do.
class DefaultBinder final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }
};

}  // namespace

extern const RuleInfo kDefaultBinder("DefaultBinder", "", kBind, 1, Depends::kOnObjects,
                                     make_rule<DefaultBinder>);

}  // namespace berth::kube
