#include "kube/analysis/manifest.h"

#include <algorithm>
#include <array>

#include "base/intern.h"

namespace berth::kube {
namespace {

// Without the template, only its name tells.
bool is_usually_injected(const Container& container) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init",
       "linkerd-network-validator", "vault-agent", "vault-agent-init", "daprd", "kuma-sidecar",
       "kuma-init", "consul-dataplane", "consul-connect-inject-init", "queue-proxy",
       "gke-gcsfuse-sidecar", "otc-container"});
  return std::ranges::count(kNames, container.name.str()) != 0;
}

// A term about one revision or one replica can only have come from matchLabelKeys.
template <typename Term>
void unmerge_label_keys(Term& term) {
  constexpr auto kSetByControllers = std::to_array<std::string_view>(
      {"pod-template-hash", "controller-revision-hash", "statefulset.kubernetes.io/pod-name",
       "apps.kubernetes.io/pod-index", "batch.kubernetes.io/controller-uid"});
  if (!term.query->labels) return;
  LabelKeys keys = *term.label_keys;
  term.query = edited(term.query, [&](PodQuery& query) {
    std::erase_if(query.labels->requirements, [&](const Requirement& each) {
      if (each.values.size() != 1 || std::ranges::count(kSetByControllers, each.key.str()) == 0) {
        return false;
      }
      (each.op == Operator::kIn ? keys.same : keys.different).push_back(each.key);
      return true;
    });
  });
  term.label_keys = intern(std::move(keys));
}

void undo_controller(PodSpec& spec) {
  for (Container& container : spec.containers) {
    container.injected = container.injected || is_usually_injected(container);
  }
  spec.priority.reset();
  spec.may_preempt.reset();
  spec.pod_affinity = edited(spec.pod_affinity, [](PodAffinity& terms) {
    for (AffinityTerm& term : terms) unmerge_label_keys(term);
  });
  spec.spread = edited(spec.spread, [](Spread& spread) {
    for (SpreadConstraint& each : spread.hard.list) unmerge_label_keys(each);
    for (SpreadConstraint& each : spread.soft.list) unmerge_label_keys(each);
  });
}

void carry_amounts(const Resources& before, const Resources& after, Resources& target) {
  for (const auto list : {&Resources::requests, &Resources::limits}) {
    for (const auto& [resource, quantity] : after.*list) {
      if ((before.*list)[resource] != quantity) (target.*list).at(resource) = quantity;
    }
  }
}

void carry_resources(const PodSpec& before, const PodSpec& after, PodSpec& target) {
  for (std::size_t i = 0; i < after.containers.size(); ++i) {
    const Container& changed = after.containers[i];
    const auto own = std::ranges::find(target.containers, changed.name, &Container::name);
    if (own == target.containers.end()) continue;
    carry_amounts(before.containers[i].resources, changed.resources, own->resources);
  }
  target.pod_level = edited(target.pod_level, [&](Resources& whole) {
    carry_amounts(*before.pod_level, *after.pod_level, whole);
  });
}

template <typename T>
void carry_members(const std::vector<T>& before, const std::vector<T>& after,
                   std::vector<T>& target) {
  const auto has = [](const std::vector<T>& list, const T& item) {
    return std::ranges::find(list, item) != list.end();
  };
  if (before == after) return;
  std::erase_if(target, [&](const T& item) { return has(before, item) && !has(after, item); });
  for (const T& item : after) {
    if (!has(before, item) && !has(target, item)) target.push_back(item);
  }
}

// No change adds a term or takes one away, so they correspond by position.
void carry_terms(const PodAffinity& before, const PodAffinity& after, PodAffinity& target) {
  for (std::size_t i = 0; i < std::min(after.size(), target.size()); ++i) {
    if (before[i].kind == after[i].kind || before[i].kind != target[i].kind) continue;
    target[i].kind = after[i].kind;
    target[i].weight = after[i].weight;
  }
}

void carry_spread(const Spread& before, const Spread& after, Spread& target) {
  const auto over = [](auto& list, const Symbol& key) {
    return std::ranges::find(list, key, &SpreadConstraint::topology_key);
  };
  std::vector<SpreadConstraint> hard = target.hard.list;
  std::vector<SpreadConstraint> soft = target.soft.list;
  for (const SpreadConstraint& was : before.hard.list) {
    const auto now = over(after.hard.list, was.topology_key);
    const auto own = over(hard, was.topology_key);
    if (own == hard.end()) continue;
    if (now == after.hard.list.end()) {
      // The API server allows one constraint of each kind for a key.
      if (over(soft, was.topology_key) == soft.end()) soft.push_back(*own);
      hard.erase(own);
    } else if (*now != was) {
      own->max_skew = now->max_skew;
      own->honours_taints = now->honours_taints;
    }
  }
  target = {SpreadConstraints::of(std::move(hard)), SpreadConstraints::of(std::move(soft))};
}

void carry_spec(const PodSpec& before, const PodSpec& after, PodSpec& target) {
  carry_resources(before, after, target);
  target.tolerations = edited(target.tolerations, [&](Tolerations& own) {
    carry_members(*before.tolerations, *after.tolerations, own);
  });
  target.host_ports = edited(target.host_ports, [&](std::vector<HostPort>& own) {
    carry_members(*before.host_ports, *after.host_ports, own);
  });
  target.node_affinity = edited(target.node_affinity, [&](NodeAffinity& own) {
    const NodeAffinity& was = *before.node_affinity;
    const NodeAffinity& now = *after.node_affinity;
    carry_members(was.selector.requirements, now.selector.requirements, own.selector.requirements);
    if (was.required != now.required) own.required = now.required;
  });
  target.pod_affinity = edited(target.pod_affinity, [&](PodAffinity& own) {
    carry_terms(*before.pod_affinity, *after.pod_affinity, own);
  });
  if (before.spread != after.spread) {
    target.spread = edited(target.spread,
                           [&](Spread& own) { carry_spread(*before.spread, *after.spread, own); });
  }
  if (before.priority_class != after.priority_class) {
    target.priority_class = after.priority_class;
    target.priority.reset();
    target.may_preempt.reset();
  }
}

}  // namespace

PodTemplate template_of(const Replicas& replicas, const Pod& sample) {
  if (replicas.has_template()) return replicas.workload->pod;
  PodTemplate shown = as_template(sample);
  if (replicas.kind != "Pod") shown.spec = respec(shown.spec, undo_controller);
  return shown;
}

void mark_injected(Pod& pod, const PodTemplate& stated) {
  const std::vector<Container>& written = stated.spec->containers;
  pod.spec = respec(pod.spec, [&](PodSpec& spec) {
    for (Container& container : spec.containers) {
      const auto own = std::ranges::find(written, container.name, &Container::name);
      container.injected = container.injected || own == written.end() || own->injected;
    }
  });
}

PodTemplate carry_edits(const PodTemplate& before, const PodTemplate& after, PodTemplate target) {
  if (before.node != after.node) target.node = after.node;
  if (before.labels != after.labels) {
    target.labels = edited(target.labels, [&](Labels& labels) {
      for (const auto& [key, value] : *after.labels) {
        const Symbol* was = before.labels->find(key);
        if (was == nullptr || *was != value) labels.set(key, value);
      }
    });
  }
  if (before.spec != after.spec) {
    target.spec =
        respec(target.spec, [&](PodSpec& spec) { carry_spec(*before.spec, *after.spec, spec); });
  }
  return target;
}

}  // namespace berth::kube
