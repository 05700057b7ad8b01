#include "kube/admission/api_server.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/intern.h"
#include "kube/admission/claims.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/limit_range.h"
#include "kube/admission/ownership.h"
#include "kube/admission/validation.h"

namespace berth::kube {
namespace {

std::string_view policy_name(bool may_preempt) {
  return may_preempt ? "PreemptLowerPriority" : "Never";
}

bool same_amounts(const ResourceList& a, const ResourceList& b) {
  return std::ranges::equal(a, b, [](const auto& one, const auto& other) {
    return one.resource == other.resource && one.value == other.value;
  });
}

// Adds the labels to the pod's node selector. Returns one of its own that contradicts them.
const Requirement* merge_selector(const Labels& added, NodeAffinity& affinity) {
  for (const auto& [key, value] : added) {
    for (const Requirement& own : affinity.selector.requirements) {
      if (own.key == key && !own.accepts(&value)) return &own;
    }
    affinity.selector.require({key, Operator::kIn, {value}});
  }
  return nullptr;
}

std::optional<std::string> check_ranges(const Catalog& catalog, const Pod& pod) {
  for (const auto& [name, range] : catalog.in<LimitRange>(pod.ns)) {
    if (auto message = check_bounds(range, *pod.spec)) return message;
  }
  return std::nullopt;
}

std::optional<std::string> apply_namespace_selector(const Catalog& catalog, Pod& pod) {
  const auto* ns = catalog.find<Namespace>(pod.ns);
  if (ns == nullptr || ns->node_selector.empty()) return std::nullopt;
  NodeAffinity affinity = *pod.spec->node_affinity;
  if (merge_selector(ns->node_selector, affinity) != nullptr) {
    return fmt::format("pod node label selector conflicts with its {} node label selector",
                       ns->is_project ? "project" : "namespace");
  }
  pod.spec =
      respec(pod.spec, [&](PodSpec& spec) { spec.node_affinity = intern(std::move(affinity)); });
  return std::nullopt;
}

}  // namespace

std::optional<std::string> refusal_by(const Catalog& catalog, const Symbol& ns) {
  const auto* known = catalog.find<Namespace>(ns);
  if (known == nullptr || !known->deleting) return std::nullopt;
  return fmt::format("unable to create new content in namespace {} because it is being terminated",
                     ns.str());
}

ApiServer::ApiServer(Cluster& cluster) : cluster_(cluster), quotas_(cluster) {
  for (const auto& [name, each] : cluster.catalog().all<PriorityClass>()) {
    if (each.is_default && (default_class_ == nullptr || each.value < default_class_->value)) {
      default_class_ = &each;
    }
  }
  any_create_failure_ =
      std::ranges::any_of(cluster.catalog().all<Workload>(),
                          [](const auto& each) { return !each.second.create_failure.empty(); });
  any_namespace_deleting_ = std::ranges::any_of(
      cluster.catalog().all<Namespace>(), [](const auto& each) { return each.second.deleting; });
  any_namespace_selector_ =
      std::ranges::any_of(cluster.catalog().all<Namespace>(),
                          [](const auto& each) { return !each.second.node_selector.empty(); });
  implied_priorities_[Symbol("system-cluster-critical")].value = kSystemCritical;
  implied_priorities_[Symbol("system-node-critical")].value = Priority{2'000'001'000};
}

std::optional<std::string> ApiServer::screen(Pod& pod) const {
  const Catalog& catalog = cluster_.catalog();
  if (auto message = any_namespace_deleting_ ? refusal_by(catalog, pod.ns) : std::nullopt) {
    return message;
  }
  const Workload* workload = any_create_failure_ ? workload_of(catalog, pod) : nullptr;
  if (workload != nullptr && !workload->create_failure.empty()) return workload->create_failure;
  const auto ranges = catalog.in<LimitRange>(pod.ns);
  if (!ranges.empty()) {
    pod.spec = respec(pod.spec, [&](PodSpec& spec) {
      for (const auto& [name, range] : ranges) apply_defaults(range, spec);
    });
  }
  if (!pod.spec->pod_level.empty() && cluster_.features().late_pod_level_defaults) {
    pod.spec = respec(pod.spec, [](PodSpec& spec) {
      spec.pod_level = intern(with_pod_level_defaults(*spec.pod_level, spec, /*is_late=*/true));
    });
  }
  if (!pod.node.empty() && cluster_.features().topology_labels) {
    if (const std::optional<HostId> host = cluster_.find_node(pod.node)) {
      pod.labels = with_topology_of(cluster_.node(*host), pod.labels);
    }
  }
  return any_namespace_selector_ ? apply_namespace_selector(catalog, pod) : std::nullopt;
}

std::optional<std::string> ApiServer::admit_copy(Pod& pod) {
  disown_claims(cluster_.catalog(), pod);
  if (auto message = screen(pod)) return message;
  if (!cluster_.catalog().in<LimitRange>(pod.ns).empty()) {
    if (auto message = validate_resources(*pod.spec)) return message;
    if (auto message = check_ranges(cluster_.catalog(), pod)) return message;
  }
  return charge(pod);
}

// The real server takes a pod whose claim it has refused, but that pod can never run.
std::optional<std::string> ApiServer::charge(Pod& pod) {
  if (auto message = quotas_.check(pod)) return message;
  if (!pod.spec->mounts.empty()) {
    add_ephemeral_claims(cluster_, pod);
    const Symbol refusal = claim_refusal(cluster_.catalog(), pod);
    if (!refusal.empty()) return refusal.str();
  }
  if (!pod.spec->resource_claims.empty()) {
    if (auto message = add_template_claims(cluster_, pod)) return message;
  }
  quotas_.charge(pod, cluster_);
  return std::nullopt;
}

std::optional<std::string> ApiServer::admit(Pod& pod) {
  if (auto message = screen(pod)) return message;
  const bool states_overhead = !pod.spec->overhead.empty();
  if (auto message = resolve_priority(pod)) return message;
  if (auto message = apply_runtime_class(pod)) return message;

  if (auto message = validate_resources(*pod.spec)) return message;
  if (auto message = validate_tolerations(*pod.spec, cluster_.features())) return message;
  if (auto message = check_ranges(cluster_.catalog(), pod)) return message;
  if (states_overhead) {
    const RuntimeClass* runtime = runtime_class(pod.spec->runtime_class);
    if (runtime == nullptr || runtime->overhead.empty()) {
      return "pod rejected: Pod Overhead set without corresponding RuntimeClass defined Overhead";
    }
  }
  return charge(pod);
}

std::optional<std::string> ApiServer::resolve_priority(Pod& pod) {
  const Symbol& named = pod.spec->priority_class;
  const PriorityClass* found = named.empty() ? default_class_ : priority_class(named);
  if (found == nullptr && !named.empty()) {
    return fmt::format("no PriorityClass with name {} was found", named.str());
  }
  const Priority priority = found != nullptr ? found->value : Priority{};
  const bool may_preempt = found == nullptr || found->may_preempt;
  constexpr std::string_view kForm =
      "the {} ({}) must not be provided in pod spec; priority admission controller computed {} "
      "from the given PriorityClass name";
  if (pod.spec->priority.value_or(priority) != priority) {
    return fmt::format(kForm, "integer value of priority",
                       static_cast<std::int32_t>(*pod.spec->priority),
                       static_cast<std::int32_t>(priority));
  }
  if (pod.spec->may_preempt.value_or(may_preempt) != may_preempt) {
    return fmt::format(kForm, "string value of PreemptionPolicy", policy_name(!may_preempt),
                       policy_name(may_preempt));
  }
  pod.priority = priority;
  pod.may_preempt = may_preempt;
  if (named.empty() && found != nullptr) {
    pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.priority_class = found->name.name; });
  }
  return std::nullopt;
}

std::optional<std::string> ApiServer::apply_runtime_class(Pod& pod) {
  if (pod.spec->runtime_class.empty()) return std::nullopt;
  const RuntimeClass* runtime = runtime_class(pod.spec->runtime_class);
  if (runtime == nullptr) {
    return fmt::format("pod rejected: RuntimeClass \"{}\" not found",
                       pod.spec->runtime_class.str());
  }
  PodSpec spec = *pod.spec;
  if (!runtime->overhead.empty()) {
    if (!spec.overhead.empty() && !same_amounts(*spec.overhead, *runtime->overhead)) {
      return "pod rejected: Pod's Overhead doesn't match RuntimeClass's defined Overhead";
    }
    spec.overhead = runtime->overhead;
  }
  NodeAffinity affinity = *spec.node_affinity;
  if (const Requirement* own = merge_selector(runtime->node_selector, affinity)) {
    return fmt::format(
        "conflict: runtimeClass.scheduling.nodeSelector[{0}] = {1}; "
        "pod.spec.nodeSelector[{0}] = {2}",
        own->key.str(), runtime->node_selector.find(own->key)->str(), own->values.front().str());
  }
  spec.node_affinity = intern(std::move(affinity));
  spec.tolerations = edited(spec.tolerations, [&](Tolerations& tolerations) {
    tolerations.insert(tolerations.end(), runtime->tolerations.begin(), runtime->tolerations.end());
  });
  pod.spec = seal(std::move(spec));
  return std::nullopt;
}

const PriorityClass* ApiServer::priority_class(const Symbol& name) {
  if (const auto* stated = cluster_.catalog().find<PriorityClass>(name)) return stated;
  learn_from_pods();
  const auto implied = implied_priorities_.find(name);
  return implied != implied_priorities_.end() ? &implied->second : nullptr;
}

const RuntimeClass* ApiServer::runtime_class(const Symbol& name) {
  if (const auto* stated = cluster_.catalog().find<RuntimeClass>(name)) return stated;
  learn_from_pods();
  const auto implied = implied_runtimes_.find(name);
  return implied != implied_runtimes_.end() ? &implied->second : nullptr;
}

void ApiServer::learn_from_pods() {
  if (std::exchange(learnt_, true)) return;
  cluster_.pods().for_each([this](PodId, const Pod& pod) {
    if (pod.origin != Origin::kCluster) return;
    const PodSpec& spec = *pod.spec;
    if (!spec.priority_class.empty() && spec.priority) {
      implied_priorities_.try_emplace(
          spec.priority_class,
          PriorityClass{.value = pod.priority, .may_preempt = pod.may_preempt});
    }
    if (!spec.runtime_class.empty()) {
      implied_runtimes_.try_emplace(spec.runtime_class, RuntimeClass{.overhead = spec.overhead});
    }
  });
}

}  // namespace berth::kube
