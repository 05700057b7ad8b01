#include "kube/admission/injection.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

using Containers = std::vector<Container>;

bool names(const Containers& containers, const Container& one) {
  return std::ranges::count(containers, one.name, &Container::name) != 0;
}

Containers added_to(const Pod& pod, const Workload& workload, const Catalog& catalog) {
  // A ReplicaSet has the very template that the pod came from.
  const Workload* maker = catalog.find(pod.ns, *pod.controller);
  const PodTemplate& source = maker != nullptr && maker != &workload
                                  ? maker->pod
                                  : (workload.earlier ? *workload.earlier : workload.pod);
  const Containers& stated = source.spec->containers;
  Containers added;
  // A pod that shares no container with the template is of a version that the input lacks.
  const auto is_stated = [&](const Container& each) { return names(stated, each); };
  if (std::ranges::none_of(pod.spec->containers, is_stated)) return added;
  for (const Container& container : pod.spec->containers) {
    if (is_stated(container)) continue;
    added.push_back({container.name, container.image, container.role, container.resources});
    added.back().injected = true;
  }
  return added;
}

const Pod* newest_stored(const Cluster& cluster, std::vector<PodId> pods) {
  std::erase_if(pods, [&](PodId id) { return cluster.pod(id).origin != Origin::kCluster; });
  return youngest_of(cluster, pods);
}

// Service meshes leave these alone.
bool opts_out(const PodSpec& spec, const Labels& labels) {
  return spec.host_network || std::ranges::any_of(labels, [](const Labels::Label& label) {
           return label.first.str().find("inject") != std::string::npos &&
                  (label.second == "false" || label.second == "disabled");
         });
}

bool opts_out(const Workload& workload) {
  return opts_out(*workload.pod.spec, *workload.pod.labels);
}

Unchecked unseen_injection(const Symbol& ns, const std::string& object, std::string_view whose) {
  return {Unchecked::Kind::kInjection, object,
          fmt::format("namespace {} is marked for injection, and no running pod shows which "
                      "containers {}{} will get",
                      ns.str(), whose, object)};
}

// What the workloads of one namespace have been given.
struct NamespaceInjections {
  std::int64_t workloads = 0;
  std::map<Symbol, std::pair<Container, std::int64_t>> containers;

  // Pods may also ask for a container one by one. So a container counts as the namespace's only if
  // all of several workloads have it or, in a marked namespace, if it is among the most common.
  Containers for_all(bool is_marked) const {
    std::int64_t most = 0;
    for (const auto& [name, seen] : containers) most = std::max(most, seen.second);
    Containers common;
    if (!is_marked && (most < workloads || workloads < 2)) return common;
    for (const auto& [name, seen] : containers) {
      if (seen.second == most) common.push_back(seen.first);
    }
    return common;
  }
};

}  // namespace

void learn_injections(Cluster& cluster, const OwnedPods& owned, std::vector<Unchecked>& doubts) {
  const Catalog& catalog = cluster.catalog();
  std::map<const Workload*, Containers> given;
  std::map<Symbol, NamespaceInjections> by_namespace;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    const auto pods = owned.find(&workload);
    if (pods == owned.end() || !workload.custom_kind.empty() || !workload.flaw.empty()) continue;
    const Pod* witness = newest_stored(cluster, pods->second);
    if (witness == nullptr) continue;
    const Containers& added = given[&workload] = added_to(*witness, workload, catalog);
    if (opts_out(workload)) continue;
    NamespaceInjections& seen = by_namespace[key.ns];
    ++seen.workloads;
    for (const Container& each : added) {
      ++seen.containers.try_emplace(each.name, each, 0).first->second.second;
    }
  }

  for (const auto& [key, workload] : catalog.all<Workload>()) {
    Containers added = given.contains(&workload) ? given[&workload] : Containers();
    const auto* ns = catalog.find<Namespace>(key.ns);
    const bool is_marked = ns != nullptr && ns->injects;
    // Pods that run may be older than the namespace's mark.
    if (added.empty() && !opts_out(workload) && (is_marked || !given.contains(&workload))) {
      added = by_namespace[key.ns].for_all(is_marked);
      const bool lacks_pods = !given.contains(&workload) && workload.replicas > 0 &&
                              workload.controller.empty() && workload.custom_kind.empty() &&
                              workload.kind != WorkloadKind::kJob &&
                              workload.kind != WorkloadKind::kCronJob;
      if (added.empty() && is_marked && (!workload.observed || lacks_pods)) {
        doubts.push_back(unseen_injection(key.ns, workload.reference(), "the pods of "));
      }
    }
    std::erase_if(added, [&spec = *workload.pod.spec](const Container& each) {
      return names(spec.containers, each);
    });
    if (added.empty()) continue;
    Workload changed = workload;
    changed.injected = std::move(added);
    cluster.put(Object(std::move(changed)));
  }
}

std::optional<Unchecked> doubt_about_injection(const Catalog& catalog, const Pod& pod) {
  const auto* ns = catalog.find<Namespace>(pod.ns);
  if (ns == nullptr || !ns->injects || opts_out(*pod.spec, *pod.labels)) return std::nullopt;
  return unseen_injection(pod.ns, "pod/" + pod.full_name(), "");
}

// Sidecars go before the init containers, where they weigh the most.
Interned<PodSpec> with_injected(const Workload& workload) {
  if (workload.injected.empty()) return workload.pod.spec;
  return respec(workload.pod.spec, [&](PodSpec& spec) {
    std::ptrdiff_t inits = 0;
    for (const Container& container : workload.injected) {
      if (names(spec.containers, container)) continue;
      const bool is_app = container.role == Container::Role::kApp;
      spec.containers.insert(is_app ? spec.containers.end() : spec.containers.begin() + inits++,
                             container);
    }
  });
}

}  // namespace berth::kube
