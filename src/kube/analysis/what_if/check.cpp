#include "kube/analysis/what_if/check.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "kube/admission/api_server.h"
#include "kube/admission/injection.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/typos.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube::what_if {
namespace {

using enum WorkloadKind;

// Sorts the pods that a workload has by whether its controller is going to replace them.
Members members_of(const Cluster& cluster, const Workload& next, std::span<const PodId> pods) {
  // Each of these runs anew, beside the pods that it has.
  if (next.kind == kCronJob || (next.kind == kJob && next.is_hook)) return {};
  const bool rolls =
      next.kind != kJob && next.kind != kReplicaSet && next.kind != kReplicationController;
  // Without its running version in the input, a change may lie where the pods do not show it.
  const bool has_changed = next.earlier ? next.restarts : !next.observed;
  const auto is_outdated = [&](const Pod& pod) {
    const Workload* maker = cluster.catalog().find(pod.ns, *pod.controller);
    if (maker != nullptr && maker->kind == kReplicaSet) return maker->pod.spec != next.pod.spec;
    return next.custom_kind.empty() && !could_come_from(pod, next);
  };
  Members members;
  for (const PodId id : pods) {
    const bool is_old = rolls && (has_changed || is_outdated(cluster.pod(id)));
    (is_old ? members.old : members.current).push_back(id);
  }
  return members;
}

// The cluster's controllers all start at once. Here they take turns, and one that is stuck goes on
// when another has got further.
class Applier {
 public:
  Applier(Simulation& simulation, const Release& release, std::vector<Check::Item>& items)
      : simulation_(simulation), cluster_(simulation.cluster()), server_(cluster_), items_(items) {
    OwnedPods owned = pods_by_workload(cluster_);
    for (const Name& key : release.workloads) {
      const Workload* workload = cluster_.catalog().find<Workload>(key);
      Members members = members_of(cluster_, *workload, owned[workload]);
      items_.push_back({.object = workload->reference(), .replaces = !members.old.empty()});
      tasks_.push_back({.workload = *workload, .members = std::move(members)});
    }
    for (const Pod& pod : release.pods) {
      items_.push_back({.object = "pod/" + pod.full_name()});
      tasks_.push_back({.pod = &pod});
    }
  }

  void run() {
    // What only grows takes its room at once, and the rollouts must do with what is left.
    std::vector<std::size_t> order(tasks_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [this](std::size_t i) { return items_[i].replaces; });
    for (bool advanced = true; advanced;) {
      advanced = false;
      for (const std::size_t i : order) {
        if (!is_done(i)) advanced |= advance(tasks_[i], items_[i]);
      }
    }
  }

  void find_causes(RootCauses causes) {
    for (std::size_t i = 0; i < tasks_.size(); ++i) {
      if (!items_[i].is_stuck()) continue;
      std::vector<PodId> pods = tasks_[i].members.current;
      if (tasks_[i].submission.pod) pods.push_back(*tasks_[i].submission.pod);
      const auto stuck =
          std::ranges::find_if(pods, [this](PodId id) { return cluster_.pod(id).is_waiting(); });
      if (stuck != pods.end()) items_[i].cause = causes.of({.pod = *stuck});
    }
  }

 private:
  struct Task {
    std::optional<Workload> workload;
    Members members;
    // In place of a workload.
    const Pod* pod = nullptr;
    Submission submission;
    // The most pods that it has had running.
    std::int64_t best = -1;
  };

  // A pod of it may have been preempted since.
  bool is_done(std::size_t i) const {
    const auto runs = [this](PodId id) { return cluster_.pod(id).holds_room(); };
    return tasks_[i].best >= 0 && items_[i].rolls_out() &&
           std::ranges::all_of(tasks_[i].members.current, runs);
  }

  // Returns whether it got further than ever.
  bool advance(Task& task, Check::Item& item) {
    Update step =
        task.workload ? update(simulation_, server_, *task.workload, task.members) : create(task);
    std::erase_if(step.preempted, [&](const Victim& each) { return each.owner == item.object; });
    step.preempted.insert(step.preempted.begin(), item.update.preempted.begin(),
                          item.update.preempted.end());
    item.update = std::move(step);
    return std::exchange(task.best, std::max(task.best, item.update.updated)) < item.update.updated;
  }

  Update create(Task& task) {
    Update step{.wanted = 1};
    const Pod& wanted = *task.pod;
    const std::optional<PodId> known = cluster_.pods().find(wanted.ns, wanted.name);
    if (known && !task.submission.pod) {
      // Only the images of a pod can change.
      const Workload stated{.pod = {.spec = wanted.spec}, .observed = true};
      if (!could_come_from(cluster_.pod(*known), stated)) {
        step.obstacle =
            Symbol("the API server refuses it: a pod's spec may not change, but for its images");
        return step;
      }
      task.submission.pod = known;
    } else if (!task.submission.pod) {
      task.submission = simulation_.submit(server_, {.name = wanted.name,
                                                     .ns = wanted.ns,
                                                     .labels = wanted.labels,
                                                     .spec = wanted.spec,
                                                     .node = wanted.node});
    }
    const bool has_run = known && cluster_.pod(*known).phase == Phase::kSucceeded;
    if (has_run || start_pod(simulation_, task.submission, step)) {
      step.updated = 1;
    } else if (step.obstacle.empty()) {
      step.obstacle = Symbol("it has failed, and nothing restarts it");
    }
    task.submission.victims.clear();
    return step;
  }

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer server_;
  // One for each item.
  std::vector<Task> tasks_;
  std::vector<Check::Item>& items_;
};

// Of an object such as deployment/shop/web. Empty if it is in none.
Symbol namespace_of(std::string_view object) {
  const std::vector<std::string_view> parts = split(object, "/");
  return parts.size() > 2 ? Symbol(parts[1]) : Symbol();
}

// A workload's or a pod's name must be a DNS subdomain. Only its letters and length are tested.
std::optional<std::string> refusal_of_name(std::string_view object) {
  const std::string_view name = object.substr(object.rfind('/') + 1);
  if (name.size() <= 253 &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") == name.npos) {
    return std::nullopt;
  }
  return "its name is invalid: a name has at most 253 lower case letters, digits, '-' and '.'";
}

// Input that has kube-system is taken to list all of the cluster's namespaces.
std::optional<Unchecked> doubt_about_namespace(const Catalog& catalog, const Symbol& ns) {
  if (catalog.find<Namespace>(ns) != nullptr ||
      catalog.find<Namespace>(Symbol("kube-system")) == nullptr) {
    return std::nullopt;
  }
  return Unchecked{Unchecked::Kind::kAdmission, "namespace/" + ns.str(),
                   fmt::format("the namespace {} does not exist, and the release does not create "
                               "it. If something else will, add --allow Namespace",
                               ns.str())};
}

void find_refused(const Scenario& scenario, const Release& release, Check& result) {
  const Catalog& catalog = scenario.cluster().catalog();
  const auto& by_quota = scenario.arrivals().refused_objects;
  for (const auto& [object, refusal] : release.others) {
    if (!refusal.empty()) result.refused[object] = refusal;
    if (by_quota.contains(object)) result.refused[object] = by_quota.at(object);
    if (auto why = refusal_by(catalog, namespace_of(object))) result.refused[object] = *why;
  }
  const auto note_claims = [&](std::string_view kind, const auto& claims) {
    for (const auto& [name, claim] : claims) {
      if (claim.refusal.empty()) continue;
      const std::string object = fmt::format("{}/{}", kind, name.str());
      if (release.others.contains(object)) result.refused[object] = claim.refusal.str();
    }
  };
  note_claims("persistentvolumeclaim", catalog.all<Claim>());
  note_claims("resourceclaim", catalog.all<ResourceClaim>());
  // These hold for a workload even if it wants no pods now.
  for (Check::Item& item : result.items) {
    if (by_quota.contains(item.object)) item.update.obstacle = Symbol(by_quota.at(item.object));
    if (auto why = refusal_by(catalog, namespace_of(item.object))) {
      item.update.obstacle = Symbol(*why);
    }
    if (auto why = refusal_of_name(item.object)) item.update.obstacle = Symbol(*why);
    result.refused.erase(item.object);
  }
}

bool is_allowed(const Unchecked& gap, std::span<const std::string> allowed) {
  const std::string object_kind = gap.object.substr(0, gap.object.find('/'));
  return std::ranges::any_of(allowed, [&](const std::string& kind) {
    return kind == gap.kind_name() || (!kind.empty() && absl::EqualsIgnoreCase(kind, object_kind));
  });
}

void weigh_unchecked(const Scenario& scenario, const Release& release,
                     std::span<const std::string> allowed, Check& result) {
  using Kind = Unchecked::Kind;
  std::vector<Unchecked> all = scenario.unchecked();
  // The items that each object's gaps are about. Gaps about volumes have no object.
  std::multimap<std::string, Check::Item*> subjects;
  for (std::size_t i = 0; i < result.items.size(); ++i) {
    Check::Item& item = result.items[i];
    const std::size_t workloads = release.workloads.size();
    const auto* workload =
        i < workloads ? scenario.cluster().catalog().find<Workload>(release.workloads[i]) : nullptr;
    const Pod pod = workload != nullptr ? Pod{.ns = workload->name.ns, .spec = workload->pod.spec}
                                        : release.pods[i - workloads];
    const PodSpec& spec = *pod.spec;
    subjects.emplace(item.object, &item);
    if (asks_for_devices(scenario.cluster(), pod)) {
      for (const auto& [name, quota] : scenario.cluster().catalog().in<ResourceQuota>(pod.ns)) {
        subjects.emplace(reference_to("ResourceQuota", name), &item);
      }
    }
    if (spec.has_claims() || (workload != nullptr && !workload->claim_templates.empty())) {
      subjects.emplace("", &item);
    }
    if (workload != nullptr && workload->kind == kJob && workload->earlier &&
        workload->is_abridged && !workload->is_hook) {
      all.push_back({Kind::kIncompleteInput, item.object,
                     fmt::format("{} exists, and is refused if its template has changed in what "
                                 "the input leaves out",
                                 item.object)});
    }
    const std::optional<PodId> id = scenario.cluster().pods().find(pod.ns, pod.name);
    if (workload == nullptr && (!id || scenario.cluster().pod(*id).origin != Origin::kCluster)) {
      if (auto doubt = doubt_about_injection(scenario.cluster().catalog(), pod)) {
        all.push_back(std::move(*doubt));
      }
    }
    if (const auto doubt = doubt_about_namespace(scenario.cluster().catalog(), pod.ns)) {
      if (!subjects.contains(doubt->object)) all.push_back(*doubt);
      subjects.emplace(doubt->object, &item);
    }
    if (const std::string typos = Typos().in(spec); !typos.empty()) {
      all.push_back({Kind::kQuantity, item.object,
                     fmt::format("{}: {} Is a unit such as Mi meant?", item.object, typos)});
    }
    // A spec that is marked as unsupported was already noted as unchecked when it was read.
    if (item.update.unsupported && spec.unsupported.empty()) {
      all.push_back(
          {Kind::kUnsupported, item.object, item.object + ": " + item.update.obstacle.str()});
    }
  }
  for (Unchecked& gap : all) {
    const auto [first, last] = subjects.equal_range(gap.object);
    const bool is_about_all =
        gap.kind == Kind::kUnknownField || (gap.object.empty() && gap.kind != Kind::kVolumes);
    if (gap.kind == Kind::kMetrics ||
        (first == last && !is_about_all && !release.others.contains(gap.object))) {
      continue;
    }
    if (!is_allowed(gap, allowed)) {
      result.failing_kinds.insert(gap.kind_name());
      for (auto subject = first; subject != last && !is_about_all; ++subject) {
        subject->second->doubts.push_back(gap);
      }
    }
    result.unchecked.push_back(std::move(gap));
  }
}

// The roles of a training job become one item. It takes the obstacle of the first role that is
// stuck or, if none is, of the first that berth cannot evaluate.
void merge_roles(std::vector<Check::Item>& items) {
  std::vector<Check::Item> merged;
  for (Check::Item& item : items) {
    if (merged.empty() || merged.back().object != item.object) {
      merged.push_back(std::move(item));
      continue;
    }
    Check::Item& job = merged.back();
    if (job.rolls_out() || (item.is_stuck() && !job.is_stuck())) {
      job.update.obstacle = item.update.obstacle;
      job.update.unsupported = item.update.unsupported;
      job.cause = item.cause;
    }
    job.replaces |= item.replaces;
    job.update.updated += item.update.updated;
    job.update.wanted += item.update.wanted;
    job.update.remaining += item.update.remaining;
    for (const auto& [node, pods] : item.update.nodes) job.update.nodes[node] += pods;
    std::ranges::move(item.update.preempted, std::back_inserter(job.update.preempted));
    for (const Unchecked& doubt : item.doubts) {
      if (std::ranges::count(job.doubts, doubt) == 0) job.doubts.push_back(doubt);
    }
  }
  items = std::move(merged);
}

}  // namespace

bool Check::is_ok() const {
  return refused.empty() && failing_kinds.empty() && std::ranges::all_of(items, &Item::is_ok);
}

void hold_back(Catalog& catalog, const Release& release) {
  for (const Name& key : release.workloads) {
    Workload held = *catalog.find<Workload>(key);
    held.is_held = true;
    catalog.put(std::move(held));
  }
}

Check check(Scenario& scenario, const Release& release, std::span<const std::string> allowed) {
  Simulation simulation(scenario);
  Check result{.backlog = simulation.settle()};
  Applier applier(simulation, release, result.items);
  applier.run();
  applier.find_causes(RootCauses(scenario));
  find_refused(scenario, release, result);
  weigh_unchecked(scenario, release, allowed, result);
  merge_roles(result.items);
  return result;
}

}  // namespace berth::kube::what_if
