#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/checks.h"
#include "kube/analysis/imbalance.h"
#include "kube/analysis/typos.h"
#include "kube/cluster/group_standing.h"

namespace berth::kube {
namespace {

using enum FindingKind;

std::string advice_on_skew(const Imbalance& imbalance) {
  std::string advice =
      "The constraint is checked only when a pod is placed. Delete pods in the fullest domain to "
      "even it out.";
  if (imbalance.ignored_revision_label.empty()) return advice;
  return fmt::format(
      "{} A rollout counts the old pods too, and leaves a skew when they go: add `matchLabelKeys: "
      "[{}]` to the constraint.",
      advice, imbalance.ignored_revision_label.str());
}

}  // namespace

void check_specs(const Cluster& cluster, Findings& findings) {
  constexpr std::string_view kUnits =
      "Write cpu in millicores as 500m, and memory with a unit as 500Mi.";
  const Catalog& catalog = cluster.catalog();
  const Typos typos(cluster);
  absl::flat_hash_set<const Workload*> reported;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (catalog.find(workload.name.ns, *workload.controller) != nullptr) continue;
    if (std::string text = typos.in(*workload.pod.spec); !text.empty()) {
      reported.insert(&workload);
      findings.push_back(
          {kSuspiciousQuantity, workload.reference(), std::move(text), std::string(kUnits)});
    }
  }
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.is_finished() && pod.origin == Origin::kCluster) return;
    if (std::string text = typos.in(*pod.spec);
        !text.empty() && !reported.contains(workload_of(catalog, pod))) {
      findings.push_back(
          {kSuspiciousQuantity, "pod/" + pod.full_name(), std::move(text), std::string(kUnits)});
    }
    if (pod.reported_qos.value_or(pod.footprint().qos) == pod.footprint().qos) return;
    findings.push_back(
        {kQosMismatch, "pod/" + pod.full_name(),
         fmt::format("Its status says {}, but its requests and limits make it {}.",
                     to_string(*pod.reported_qos), to_string(pod.footprint().qos)),
         "Quotas and the kubelet go by the status, which is set once. Recreate the pod to bring "
         "the two in line."});
  });
}

void check_groups(const Cluster& cluster, Findings& findings) {
  for (const auto& [group, members] : cluster.groups()) {
    const GroupStanding standing = standing_of(cluster, group);
    if (!standing.is_cut_off()) continue;
    findings.push_back({kPartialGroup, group_reference(cluster.pod(members.front())),
                        fmt::format("It needs {} at once and has {}, which hold their room.",
                                    counted(standing.min_count, "pod"), standing.placed),
                        "`berth explain` says what keeps the others waiting. If they cannot come, "
                        "delete the job to free its nodes."});
  }
}

void check_spread(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  absl::flat_hash_set<std::tuple<const void*, const void*, const void*>> seen;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    const PodSpec& spec = *pod.spec;
    const SpreadConstraints& hard = spec.spread->hard;
    if (hard.list.empty() || !pod.holds_room() || pod.is_terminating() ||
        !seen.emplace(&hard, &*spec.node_affinity, &*spec.tolerations).second) {
      return;
    }
    for (const Imbalance& imbalance :
         find_imbalances(pod, &Spread::hard, scenario.engine().view())) {
      findings.push_back({kSpreadViolated, owner_reference(cluster.catalog(), pod),
                          describe(imbalance), advice_on_skew(imbalance)});
    }
  });
}

}  // namespace berth::kube
