#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// Keeps a pod out of the queue until its gates have been removed.
class SchedulingGates final : public Rule {
 public:
  Traits traits(const Pod&) const override { return {}; }

  std::optional<std::string> gate(const Pod& pod, const Cluster&) const override {
    if (pod.spec->gates.empty()) return std::nullopt;
    return "Scheduling is blocked due to non-empty scheduling gates";
  }
};

}  // namespace

extern const RuleInfo kSchedulingGates("SchedulingGates", "", kPreEnqueue, 1, Depends::kOnObjects,
                                       make_rule<SchedulingGates>);

}  // namespace berth::kube
