#include "kube/analysis/doubts.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kube/admission/ownership.h"

namespace berth::kube {
namespace {

class Doubter {
 public:
  Doubter(const Cluster& cluster, const Config& config) : config_(config) {
    for (const HostId host : cluster.nodes()) {
      const Symbol* os = cluster.node(host).labels.find(kOsLabel);
      (os != nullptr && *os == "windows" ? windows_ : others_).push_back(&cluster.node(host));
    }
  }

  bool has_any_cause() const { return !config_.other_schedulers.empty() || !windows_.empty(); }

  // `is_new` if it has pods that are yet to be placed.
  void consider(const PodSpec& spec, const std::string& owner, bool is_new) {
    if (std::ranges::count(config_.other_schedulers, spec.scheduler_name) != 0) {
      found_.insert({Unchecked::Kind::kOtherScheduler, owner,
                     fmt::format("another scheduler, {}, owns the pods of {}. berth answers by the "
                                 "default rules",
                                 spec.scheduler_name.str(), owner)});
    }
    const auto is_open = [&](const Node* node) {
      return spec.node_affinity->allows(*node) && may_schedule(*spec.tolerations, *node->taints);
    };
    if (is_new && spec.os.empty() && spec.runtime_class.empty() &&
        std::ranges::any_of(windows_, is_open) && std::ranges::any_of(others_, is_open)) {
      found_.insert(
          {Unchecked::Kind::kField, owner,
           fmt::format("{} may go to Windows and to Linux nodes, and its images may run on "
                       "only one. Select kubernetes.io/os",
                       owner)});
    }
  }

  void add(Unchecked doubt) { found_.insert(std::move(doubt)); }
  std::vector<Unchecked> all() const { return {found_.begin(), found_.end()}; }

 private:
  const Config& config_;
  std::vector<const Node*> windows_;
  std::vector<const Node*> others_;
  std::set<Unchecked> found_;
};

// Pods that run count too, as a drain or a preemption has them placed again.
void doubt_extenders(const Cluster& cluster, const Config& config, Doubter& doubter) {
  const auto consider = [&](const Pod& pod, const auto& name_owner) {
    for (const Extender* extender : config.extenders_for(pod)) {
      const std::string owner = extender->managed.empty() ? "" : name_owner();
      doubter.add({Unchecked::Kind::kExtender, owner,
                   fmt::format("the extender {} has a say in where {}, and berth has not asked it",
                               extender->name,
                               owner.empty() ? "every pod goes" : "the pods of " + owner + " go")});
    }
  };
  for (const auto& [key, workload] : cluster.catalog().all<Workload>()) {
    const bool is_topmost = cluster.catalog().find(key.ns, *workload.controller) == nullptr;
    if (workload.observed || !workload.flaw.empty() || !is_topmost) continue;
    consider({.spec = workload.pod.spec}, [&] { return workload.reference(); });
  }
  absl::flat_hash_set<std::tuple<Symbol, Interned<Controller>, Interned<PodSpec>>> seen;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.is_finished() || pod.is_static) return;
    if (pod.controller.empty() || seen.emplace(pod.ns, pod.controller, pod.spec).second) {
      consider(pod, [&] { return owner_reference(cluster.catalog(), pod); });
    }
  });
}

}  // namespace

std::vector<Unchecked> find_doubts(const Cluster& cluster, const Config& config) {
  const Catalog& catalog = cluster.catalog();
  Doubter doubter(cluster, config);
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (!workload.observed && workload.flaw.empty() && doubter.has_any_cause()) {
      doubter.consider(*workload.pod.spec, workload.reference(), /*is_new=*/true);
    }
    if (workload.queue.empty()) continue;
    doubter.add({Unchecked::Kind::kQueue, workload.reference(),
                 fmt::format("the queue {} holds {} suspended. berth counts its pods as demand, "
                             "and cannot tell when the queue lets them start",
                             workload.queue.str(), workload.reference())});
  }
  if (!config.extenders.empty()) doubt_extenders(cluster, config, doubter);
  if (!doubter.has_any_cause()) return doubter.all();
  absl::flat_hash_set<std::tuple<Symbol, Interned<Controller>, bool>> seen;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    const bool is_new = pod.node.empty();
    if (pod.is_finished() || (!is_new && pod.spec->scheduler_name.empty())) return;
    if (pod.controller.empty() || seen.emplace(pod.ns, pod.controller, is_new).second) {
      doubter.consider(*pod.spec, owner_reference(catalog, pod), is_new);
    }
  });
  return doubter.all();
}

}  // namespace berth::kube
