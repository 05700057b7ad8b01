#include "kube/input/custom_pods.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/intern.h"
#include "base/text.h"

namespace berth::kube {
namespace {

// The controllers above a pod, as far as the input has them.
struct Lineage {
  // The built-in workloads, from the pod upwards.
  std::vector<const Workload*> workloads;
  // The controller that comes next. Empty if the last workload has none.
  Interned<Controller> top;
};

Lineage lineage_of(const Pod& pod, const Catalog& catalog) {
  // Controllers may form a ring.
  constexpr std::size_t kLongest = 4;
  Lineage lineage{.top = pod.controller};
  while (lineage.workloads.size() < kLongest) {
    const Workload* next = catalog.find(pod.ns, *lineage.top);
    if (next == nullptr || !next->custom_kind.empty()) break;
    lineage.workloads.push_back(next);
    lineage.top = next->controller;
  }
  return lineage;
}

bool is_unsupported(const CustomRole& role) { return !role.workload.pod.spec->unsupported.empty(); }

bool selects(const CustomRole& role, const Pod& pod) {
  return !role.workload.selector.empty() && role.workload.selector.matches(*pod.labels) &&
         role.only_pods.matches(*pod.labels);
}

bool is_named_as(const CustomRole& role, const Controller& top) {
  const Workload& workload = role.workload;
  return (top.kind == workload.custom_kind && top.name == workload.name.name) ||
         (top.name == workload.pod_stem && top.name != role.owner);
}

// Pods of one role, and the built-in workloads between them and it.
struct RunningPods {
  std::vector<PodId> pods;
  std::set<Name> workloads;
};

std::vector<RunningPods> find_running(std::span<const CustomRole> roles,
                                      const Inventory& inventory) {
  std::map<Symbol, std::vector<std::size_t>> by_namespace;
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!roles[i].runs_once()) by_namespace[roles[i].workload.name.ns].push_back(i);
  }
  std::vector<RunningPods> running(roles.size());
  inventory.pods.for_each([&](PodId id, const Pod& pod) {
    if (pod.controller.empty() || pod.is_finished() || pod.controller->kind == "Job") return;
    const auto near = by_namespace.find(pod.ns);
    if (near == by_namespace.end()) return;
    const Lineage lineage = lineage_of(pod, inventory.catalog);
    if (lineage.top.empty()) return;
    const std::vector<std::size_t>& candidates = near->second;
    auto found =
        std::ranges::find_if(candidates, [&](std::size_t i) { return selects(roles[i], pod); });
    if (found == candidates.end()) {
      found = std::ranges::find_if(
          candidates, [&](std::size_t i) { return is_named_as(roles[i], *lineage.top); });
    }
    if (found == candidates.end()) return;
    running[*found].pods.push_back(id);
    for (const Workload* each : lineage.workloads) running[*found].workloads.insert(each->key());
  });
  return running;
}

class RoleJoiner {
 public:
  RoleJoiner(const CustomRole& role, const RunningPods& running, Inventory& inventory)
      : role_(role),
        running_(running),
        inventory_(inventory),
        workload_(*inventory.catalog.find<Workload>(role.workload.key())),
        as_controller_(
            intern(Controller{workload_.custom_kind, workload_.name.name, workload_.uid})) {
    for (const PodId id : running.pods) active_ += inventory.pods[id].is_terminating() ? 0 : 1;
  }

  std::int64_t run() && {
    if (is_unsupported(role_)) {
      // What runs stays as it is, and one pod stands for what would change.
      workload_.replicas = active_ + 1;
    } else {
      if (role_.is_autoscaled) keep_scale();
      if (is_as_stored() && !role_.approximate.empty()) believe_controller();
      if (workload_.kind == WorkloadKind::kStatefulSet) follow_ordinals();
    }
    take_control();
    inventory_.catalog.put(std::move(workload_));
    return active_;
  }

 private:
  bool is_as_stored() const { return workload_.observed && !workload_.earlier; }

  void keep_scale() {
    std::int64_t wanted = 0;
    for (const Name& key : running_.workloads) {
      const Workload& each = *inventory_.catalog.find<Workload>(key);
      if (each.kind == WorkloadKind::kDeployment) wanted += each.replicas;
    }
    workload_.replicas = std::max({workload_.replicas, wanted, active_});
  }

  // A template that the operator has written is better than the table's.
  void believe_controller() {
    const PodId youngest =
        std::ranges::max(running_.pods, {}, [&](PodId id) { return inventory_.pods[id].created; });
    const Pod& pod = inventory_.pods[youngest];
    const Workload* controller = inventory_.catalog.find(pod.ns, *pod.controller);
    if (controller == nullptr || !controller->custom_kind.empty() || !controller->flaw.empty()) {
      return;
    }
    workload_.pod = controller->pod;
    workload_.claim_templates = controller->claim_templates;
  }

  // An operator may start at any number, and leave gaps that are no missing pods.
  void follow_ordinals() {
    std::vector<std::int64_t> ordinals;
    for (const PodId id : running_.pods) {
      const std::string& name = inventory_.pods[id].name;
      const auto ordinal = parse_integer(std::string_view(name).substr(name.rfind('-') + 1));
      if (ordinal && *ordinal <= kMaxReplicas && name == workload_.pod_name(*ordinal)) {
        ordinals.push_back(*ordinal);
      }
    }
    const auto count_in_range = [&] {
      return std::ranges::count_if(ordinals, [&](std::int64_t each) {
        return each >= workload_.first_ordinal &&
               each - workload_.first_ordinal < workload_.replicas;
      });
    };
    if (count_in_range() < std::ssize(ordinals)) {
      workload_.first_ordinal = std::ranges::min(ordinals);
    }
    const bool keeps_pods =
        is_as_stored() || (workload_.earlier == workload_.pod && !workload_.restarts);
    if (keeps_pods && count_in_range() < std::ssize(running_.pods)) {
      workload_.most_new_pods = std::max<std::int64_t>(workload_.replicas - active_, 0);
    }
  }

  void take_control() {
    Catalog& catalog = inventory_.catalog;
    for (const Name& key : running_.workloads) {
      Workload between = *catalog.find<Workload>(key);
      between.controller = as_controller_;
      catalog.put(std::move(between));
    }
    std::map<Name, Workload> missing;
    for (const PodId id : running_.pods) {
      const Controller controller = *inventory_.pods[id].controller;
      if (controller.kind == workload_.custom_kind && controller.name == role_.owner) {
        inventory_.pods.edit(id).controller = as_controller_;
      } else if (catalog.find(workload_.name.ns, controller) == nullptr) {
        const Name key = workload_key(controller.kind.str(), {workload_.name.ns, controller.name});
        if (!missing.contains(key)) missing.emplace(key, stand_in(controller));
        ++missing.at(key).replicas;
      }
    }
    for (auto& [key, workload] : missing) catalog.put(std::move(workload));
  }

  Workload stand_in(const Controller& controller) const {
    const std::optional<WorkloadKind> built_in = parse_workload_kind(controller.kind.str());
    return {.kind = built_in.value_or(workload_.kind),
            .custom_kind = built_in ? Symbol() : controller.kind,
            .name = {workload_.name.ns, controller.name},
            .uid = controller.uid,
            .controller = as_controller_,
            .selector = workload_.selector,
            .pod = workload_.earlier.value_or(workload_.pod),
            .observed = true};
  }

  const CustomRole& role_;
  const RunningPods& running_;
  Inventory& inventory_;
  Workload workload_;
  Interned<Controller> as_controller_;
  std::int64_t active_ = 0;
};

}  // namespace

std::vector<std::int64_t> join_running_pods(std::span<const CustomRole> roles,
                                            Inventory& inventory) {
  std::vector<std::int64_t> counts(roles.size());
  if (roles.empty()) return counts;
  const std::vector<RunningPods> running = find_running(roles, inventory);
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (!running[i].pods.empty()) counts[i] = RoleJoiner(roles[i], running[i], inventory).run();
  }
  return counts;
}

}  // namespace berth::kube
