#include "kube/rules/reason.h"

namespace berth::kube {
namespace {

struct Facts {
  Plugin plugin;
  bool eviction_may_help;
  std::string_view text;
};

using enum Plugin;

// In the order of Cause.
constexpr auto kFacts = std::to_array<Facts>({
    {kNodeUnschedulable, false, "node(s) were unschedulable"},
    {kNodeName, false, "node(s) didn't match the requested node name"},
    {kTaintToleration, false, "node(s) had untolerated taint(s)"},
    {kNodeAffinity, false, "node(s) didn't satisfy plugin(s) [NodeAffinity]"},
    {kNodeAffinity, false, "node(s) didn't match scheduler-enforced node affinity"},
    {kNodeAffinity, false, "node(s) didn't match Pod's node affinity/selector"},
    {kNodePorts, true, "node(s) didn't have free ports for the requested pod ports"},
    {kNodeResourcesFit, true, "Too many pods"},
    {kVolumeRestrictions, true, "node(s) had no available disk"},
    {kVolumeRestrictions, true,
     "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already "
     "in-use by another pod"},
    {kNodeVolumeLimits, true, "node(s) exceed max volume count"},
    {kVolumeBinding, false, "node(s) didn't match PersistentVolume's node affinity"},
    {kVolumeBinding, false,
     "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)"},
    {kVolumeBinding, false, "node(s) didn't find available persistent volumes to bind"},
    {kVolumeBinding, false, "node(s) did not have enough free storage"},
    {kVolumeZone, false, "node(s) had no available volume zone"},
    {kPodTopologySpread, false,
     "node(s) didn't match pod topology spread constraints (missing required label)"},
    {kPodTopologySpread, true, "node(s) didn't match pod topology spread constraints"},
    {kInterPodAffinity, false, "node(s) didn't match pod affinity rules"},
    {kInterPodAffinity, true, "node(s) didn't match pod anti-affinity rules"},
    {kInterPodAffinity, true, "node(s) didn't satisfy existing pods anti-affinity rules"},
});

const Facts& facts_of(Cause cause) { return kFacts[static_cast<std::size_t>(cause)]; }

}  // namespace

Plugin Reason::plugin() const { return facts_of(cause).plugin; }

std::string Reason::text() const {
  if (cause == Cause::kInsufficient && resource != kPods) {
    return "Insufficient " + resource.str();
  }
  return std::string(facts_of(cause).text);
}

bool Reason::eviction_may_help() const { return facts_of(cause).eviction_may_help; }

bool Reason::hides_later_ones() const {
  return plugin() != kNodeResourcesFit && plugin() != kVolumeBinding;
}

}  // namespace berth::kube
