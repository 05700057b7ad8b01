#include "kube/rules/registry.h"

#define BERTH_RULES(RULE)                \
  RULE(kSchedulingGates)                 \
  RULE(kPrioritySort)                    \
  RULE(kNodeUnschedulable)               \
  RULE(kNodeName)                        \
  RULE(kTaintToleration)                 \
  RULE(kNodeAffinity)                    \
  RULE(kNodePorts)                       \
  RULE(kNodeResourcesFit)                \
  RULE(kVolumeRestrictions)              \
  RULE(kNodeVolumeLimits)                \
  RULE(kVolumeBinding)                   \
  RULE(kVolumeZone)                      \
  RULE(kPodTopologySpread)               \
  RULE(kInterPodAffinity)                \
  RULE(kDynamicResources)                \
  RULE(kDefaultPreemption)               \
  RULE(kNodeResourcesBalancedAllocation) \
  RULE(kImageLocality)                   \
  RULE(kDefaultBinder)                   \
  RULE(kNodeDeclaredFeatures)            \
  RULE(kNodePreferAvoidPods)             \
  RULE(kGangScheduling)                  \
  RULE(kCoscheduling)                    \
  RULE(kGpuPacking)

namespace berth::kube {

#define BERTH_DECLARE(rule) extern const RuleInfo rule;
BERTH_RULES(BERTH_DECLARE)

std::vector<const RuleInfo*>& registry() {
#define BERTH_LIST(rule) &(rule),
  static std::vector<const RuleInfo*> rules{BERTH_RULES(BERTH_LIST)};
  return rules;
}

}  // namespace berth::kube
