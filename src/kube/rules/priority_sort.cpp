#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// There is no other order for the queue than queue_rank(). A configuration may name it.
class PrioritySort final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }
};

}  // namespace

extern const RuleInfo kPrioritySort("PrioritySort", "", kQueueSort, 1, Depends::kOnObjects,
                                    make_rule<PrioritySort>);

}  // namespace berth::kube
