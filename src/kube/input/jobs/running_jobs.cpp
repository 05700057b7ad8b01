#include "kube/input/jobs/running_jobs.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <set>

namespace berth::kube {
namespace {

// For each role, the pods that run for it or have done its work.
std::vector<std::vector<const Pod*>> pods_of_jobs(std::span<const CustomRole> roles,
                                                  const PodTable& pods) {
  absl::flat_hash_map<std::pair<Symbol, Labels::Label>, std::vector<std::size_t>> by_label;
  std::set<Symbol> keys;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!roles[i].runs_once()) continue;
    by_label[{roles[i].workload.name.ns, roles[i].telling_label}].push_back(i);
    keys.insert(roles[i].telling_label.first);
  }
  std::vector<std::vector<const Pod*>> found(roles.size());
  if (keys.empty()) return found;
  pods.for_each([&](PodId, const Pod& pod) {
    if (pod.phase == Phase::kFailed || pod.is_terminating()) return;
    for (const Symbol& key : keys) {
      const Symbol* value = pod.labels->find(key);
      const auto near = value != nullptr ? by_label.find({pod.ns, {key, *value}}) : by_label.end();
      if (near == by_label.end()) continue;
      for (const std::size_t i : near->second) {
        if (roles[i].workload.selector.matches(*pod.labels)) found[i].push_back(&pod);
      }
    }
  });
  return found;
}

// The Job that the operator has made for the role makes the pods itself, unless it is suspended.
bool is_left_to_its_job(const CustomRole& role, const Catalog& catalog) {
  const auto* job = catalog.find<Workload>(workload_key(WorkloadKind::kJob, role.workload.name));
  return role.has_own_job && job != nullptr && (job->is_finished || job->replicas != 0);
}

}  // namespace

void discount_running_jobs(std::span<const CustomRole> roles, Inventory& inventory,
                           std::span<std::int64_t> counts) {
  const std::vector<std::vector<const Pod*>> running = pods_of_jobs(roles, inventory.pods);
  absl::flat_hash_map<std::string, const Pod*> witnesses;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!running[i].empty()) witnesses[roles[i].workload.reference()] = running[i].front();
  }
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!roles[i].runs_once()) continue;
    Workload workload = *inventory.catalog.find<Workload>(roles[i].workload.key());
    counts[i] = std::ssize(running[i]);
    workload.replicas = is_left_to_its_job(roles[i], inventory.catalog)
                            ? 0
                            : std::max<std::int64_t>(workload.replicas - counts[i], 0);
    const auto witness = witnesses.find(workload.reference());
    if (witness != witnesses.end() && workload.pod.spec->group->implied) {
      const Membership& real = *witness->second->spec->group;
      workload.pod.spec = respec(workload.pod.spec, [&](PodSpec& spec) {
        spec.group = edited(spec.group, [&](Membership& own) {
          own.join(real.dialect, real.name.str());
          if (real.name.empty()) own = {};
        });
      });
    }
    inventory.catalog.put(std::move(workload));
  }
}

}  // namespace berth::kube
