#include "kube/analysis/what_if/scale_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "kube/analysis/replicas.h"

namespace berth::kube::what_if {
namespace {

ScalePlan::Target target_of(const Cluster& cluster, const Replicas& replicas, std::int64_t count) {
  return {replicas.reference(), replicas.first(cluster), replicas.pods, count};
}

}  // namespace

ScalePlan::ScalePlan(const Cluster& cluster)
    : cluster_(cluster), owned_(pods_by_workload(cluster)) {}

void ScalePlan::add(Target target) {
  const auto [entry, is_new] = positions_.try_emplace(target.object, targets_.size());
  if (is_new) targets_.emplace_back();
  targets_[entry->second] = std::move(target);
}

void ScalePlan::add_autoscaled() {
  const Catalog& catalog = cluster_.catalog();
  if (catalog.all<Autoscaler>().empty()) {
    throw InputError(
        "--hpa-max: the input has no HorizontalPodAutoscaler. Add the output of `kubectl get hpa "
        "-A -o json`");
  }
  std::set<std::string_view> kinds;
  for (const auto& [key, workload] : catalog.all<Workload>()) kinds.insert(workload.kind_name());
  for (const auto& [name, autoscaler] : catalog.all<Autoscaler>()) {
    const Controller& aim = autoscaler.target;
    const std::string object = reference_to(aim.kind.str(), {name.ns, aim.name});
    // Of two autoscalers for one workload, either may have its way.
    const auto earlier = positions_.find(object);
    const std::int64_t most =
        std::max(autoscaler.max_replicas,
                 earlier != positions_.end() ? targets_[earlier->second].replicas : 0);
    const Workload* workload = catalog.find(name.ns, aim);
    if (workload != nullptr && workload->role.empty() &&
        workload->kind != WorkloadKind::kDaemonSet) {
      add({object, workload, owned_[workload], most});
      continue;
    }
    const Replicas replicas = replicas_owned_by(cluster_, aim.kind.str(), {name.ns, aim.name});
    if (workload == nullptr && !replicas.pods.empty() && !replicas.is_composite) {
      add(target_of(cluster_, replicas, most));
      continue;
    }
    // An input that has others of its kind would have this one too.
    const bool is_gone = workload == nullptr && kinds.contains(aim.kind.str());
    const std::string own = reference_to("HorizontalPodAutoscaler", name);
    if (!is_gone) unknown_.push_back(own);
    unchecked_.push_back({Unchecked::Kind::kAutoscaler, own,
                          fmt::format("{} is left out: {} {}", own, object,
                                      workload == nullptr ? "is not in the input"
                                                          : "is nothing that berth can scale")});
  }
}

void ScalePlan::add(std::string_view text, const Symbol& ns, std::int64_t replicas) {
  const Catalog& catalog = cluster_.catalog();
  const Subject subject = find_subject(cluster_, text, ns);
  if (const auto* id = std::get_if<PodId>(&subject)) {
    const Replicas siblings = replicas_of(cluster_, *id);
    if (siblings.workload == nullptr || !siblings.workload->role.empty()) {
      return add(target_of(cluster_, siblings, replicas));
    }
    return add(siblings.reference(), ns, replicas);
  }
  const Workload* workload = std::get<const Workload*>(subject);
  if (workload->kind == WorkloadKind::kJob || workload->kind == WorkloadKind::kCronJob) {
    throw InputError(fmt::format(
        "{} has no replicas to scale. Give `berth check` its manifest with another parallelism",
        text));
  }
  if (const Workload* owner = catalog.find(workload->name.ns, *workload->controller)) {
    throw InputError(fmt::format("{} would undo a change to {}. Scale that one instead",
                                 owner->reference(), text));
  }
  add({workload->reference(), workload, owned_[workload], replicas});
  for (const auto& [name, autoscaler] : catalog.in<Autoscaler>(workload->name.ns)) {
    if (catalog.find(name.ns, autoscaler.target) != workload || replicas == 0) continue;
    if (replicas >= autoscaler.min_replicas && replicas <= autoscaler.max_replicas) continue;
    unchecked_.push_back(
        {Unchecked::Kind::kAutoscaler, workload->reference(),
         fmt::format("the autoscaler of {} keeps it from {} to {} replicas. The answer is for {}, "
                     "as if that were changed too",
                     workload->reference(), autoscaler.min_replicas, autoscaler.max_replicas,
                     replicas)});
  }
}

}  // namespace berth::kube::what_if
