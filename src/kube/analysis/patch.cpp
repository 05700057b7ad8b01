#include "kube/analysis/patch.h"

#include <algorithm>
#include <array>

#include "kube/model/encoding.h"

namespace berth::kube {
namespace {

// The keys that lead to the pod's `metadata` and `spec`.
std::optional<std::vector<std::string_view>> path_to_template(const Replicas& replicas) {
  if (replicas.kind == "Pod") return std::vector<std::string_view>();
  const std::optional<WorkloadKind> kind = parse_workload_kind(replicas.kind.str());
  const Workload* workload = replicas.workload;
  if (!kind || replicas.is_composite || (workload != nullptr && !workload->custom_kind.empty())) {
    return std::nullopt;
  }
  if (kind == WorkloadKind::kCronJob) return {{"spec", "jobTemplate", "spec", "template"}};
  return std::vector<std::string_view>{"spec", "template"};
}

bool is_default_toleration(const Toleration& each) {
  return (each.key == "node.kubernetes.io/not-ready" ||
          each.key == "node.kubernetes.io/unreachable") &&
         each == Toleration{each.key, {}, Effect::kNoExecute, true, kDefaultTolerationSeconds};
}

// A port is merged by its number in the container, which TCP and UDP may share.
bool is_ambiguous(const HostPort& port, const std::vector<HostPort>& all) {
  return std::ranges::count_if(all, [&](const HostPort& other) {
           return other.container == port.container && other.container_port == port.container_port;
         }) > 1;
}

// Writes the fields of a pod's spec that differ. A list that has no merge key is written whole.
class SpecPatch {
 public:
  SpecPatch(Writer& out, const PodSpec& before, const PodSpec& after)
      : out_(out), before_(before), after_(after) {
    for (const HostPort& port : *before.host_ports) {
      if (std::ranges::count(*after.host_ports, port) == 0) given_up_.push_back(port);
    }
  }

  bool can_be_written() const {
    return std::ranges::none_of(
        given_up_, [&](const HostPort& port) { return is_ambiguous(port, *before_.host_ports); });
  }

  void write() {
    write_containers("initContainers", /*apps=*/false);
    write_containers("containers", /*apps=*/true);
    write_resources(*before_.pod_level, *after_.pod_level);
    if (before_.tolerations != after_.tolerations) write_tolerations();
    write_node_selector();
    write_affinity();
    if (before_.spread != after_.spread) write_spread();
    if (before_.priority_class == after_.priority_class) return;
    out_.field("priorityClassName", after_.priority_class.str());
    if (before_.priority) out_.key("priority").null();
    if (before_.may_preempt) out_.key("preemptionPolicy").null();
  }

 private:
  void write_containers(std::string_view key, bool apps) {
    const auto loses_port = [&](const Container& container) {
      return std::ranges::count(given_up_, container.name, &HostPort::container) != 0;
    };
    std::vector<std::size_t> changed;
    for (std::size_t i = 0; i < after_.containers.size(); ++i) {
      const Container& container = after_.containers[i];
      if ((container.role == Container::Role::kApp) == apps &&
          (container != before_.containers[i] || loses_port(container))) {
        changed.push_back(i);
      }
    }
    if (changed.empty()) return;
    out_.array(key, changed, [&](std::size_t i) {
      const Container& container = after_.containers[i];
      out_.begin_object().field("name", container.name.str());
      write_resources(before_.containers[i].resources, container.resources);
      if (loses_port(container)) write_ports(container);
      out_.end_object();
    });
  }

  void write_ports(const Container& container) {
    out_.array("ports", given_up_, [&](const HostPort& port) {
      if (port.container != container.name) return;
      out_.object([&] { out_.field("containerPort", port.container_port).key("hostPort").null(); });
    });
  }

  void write_resources(const Resources& before, const Resources& after) {
    if (before == after) return;
    out_.key("resources").object([&] {
      write_changed_amounts("requests", before.requests, after.requests);
      write_changed_amounts("limits", before.limits, after.limits);
    });
  }

  void write_changed_amounts(std::string_view key, const ResourceList& before,
                             const ResourceList& after) {
    if (before == after) return;
    out_.key(key).object([&] {
      for (const auto& [resource, quantity] : after) {
        if (before[resource] == quantity) continue;
        out_.field(resource.str(), spell_amount(resource, to_amount(resource, quantity)));
      }
    });
  }

  void write_tolerations() {
    out_.array("tolerations", *after_.tolerations, [&](const Toleration& each) {
      if (is_default_toleration(each)) return;
      out_.begin_object();
      if (!each.key.empty()) out_.field("key", each.key.str());
      if (!each.value) out_.field("operator", "Exists");
      if (each.is_numeric()) out_.field("operator", each.numeric_operator());
      if (each.value && !each.value->empty()) out_.field("value", each.value->str());
      if (each.effect != Effect::kAny) out_.field("effect", to_string(each.effect));
      if (each.expires) out_.field("tolerationSeconds", each.seconds);
      out_.end_object();
    });
  }

  void write_node_selector() {
    const std::vector<Requirement>& was = before_.node_affinity->selector.requirements;
    const std::vector<Requirement>& now = after_.node_affinity->selector.requirements;
    if (was == now) return;
    out_.key("nodeSelector").object([&] {
      for (const Requirement& each : was) {
        if (std::ranges::count(now, each.key, &Requirement::key) == 0) {
          out_.key(each.key.str()).null();
        }
      }
      for (const Requirement& each : now) {
        if (std::ranges::count(was, each) == 0) out_.field(each.key.str(), each.values[0].str());
      }
    });
  }

  void write_affinity() {
    const std::optional<NodeSelector>& required = after_.node_affinity->required;
    const bool moves = before_.node_affinity->required != required;
    if (!moves && before_.pod_affinity == after_.pod_affinity) return;
    out_.key("affinity").object([&] {
      if (moves) {
        out_.key("nodeAffinity").object([&] {
          if (required) return kube::write_node_selector(out_, kRequiredField, *required);
          out_.key(kRequiredField).null();
        });
      }
      write_pod_terms("podAffinity", AffinityTerm::Kind::kRequired);
      write_pod_terms("podAntiAffinity", AffinityTerm::Kind::kForbidden);
    });
  }

  void write_pod_terms(std::string_view key, AffinityTerm::Kind kind) {
    const PodAffinity& terms = *after_.pod_affinity;
    const auto required = std::ranges::count(terms, kind, &AffinityTerm::kind);
    if (required == std::ranges::count(*before_.pod_affinity, kind, &AffinityTerm::kind)) return;
    out_.key(key).begin_object();
    if (required == 0) {
      out_.key(kRequiredField).null();
    } else {
      out_.array(kRequiredField, terms, [&](const AffinityTerm& term) {
        if (term.kind == kind) out_.object([&] { write_affinity_term(out_, term); });
      });
    }
    const bool attracts = kind == AffinityTerm::Kind::kRequired;
    out_.array(kPreferredField, terms, [&](const AffinityTerm& term) {
      if (term.kind != AffinityTerm::Kind::kPreferred || (term.weight > 0) != attracts) return;
      out_.begin_object().field("weight", std::abs(term.weight)).key("podAffinityTerm");
      out_.object([&] { write_affinity_term(out_, term); });
      out_.end_object();
    });
    out_.end_object();
  }

  // Constraints are merged by their key, unless two have the same.
  void write_spread() {
    const Spread& was = *before_.spread;
    const Spread& now = *after_.spread;
    const bool shares_key = std::ranges::any_of(was.hard.list, [&](const SpreadConstraint& each) {
      return std::ranges::count(*was.soft.keys, each.topology_key) != 0;
    });
    out_.key("topologySpreadConstraints").begin_array();
    for (const auto kind : {&Spread::hard, &Spread::soft}) {
      for (const SpreadConstraint& each : (now.*kind).list) {
        if (!shares_key && std::ranges::count((was.*kind).list, each) != 0) continue;
        write_constraint(each, kind == &Spread::hard, /*whole=*/shares_key);
      }
    }
    if (shares_key) out_.object([&] { out_.field("$patch", "replace"); });
    out_.end_array();
  }

  void write_constraint(const SpreadConstraint& constraint, bool is_hard, bool whole) {
    out_.begin_object().field("topologyKey", constraint.topology_key.str());
    out_.field("maxSkew", constraint.max_skew);
    out_.field("whenUnsatisfiable", is_hard ? "DoNotSchedule" : "ScheduleAnyway");
    if (constraint.honours_taints) out_.field("nodeTaintsPolicy", "Honor");
    // The API server takes minDomains only with DoNotSchedule.
    if (!is_hard && !whole) out_.key("minDomains").null();
    if (whole) {
      if (is_hard && constraint.min_domains > 1) out_.field("minDomains", constraint.min_domains);
      if (!constraint.honours_affinity) out_.field("nodeAffinityPolicy", "Ignore");
      write_selector(out_, "labelSelector", constraint.query->labels);
      write_texts(out_, "matchLabelKeys", constraint.label_keys->same);
    }
    out_.end_object();
  }

  Writer& out_;
  const PodSpec& before_;
  const PodSpec& after_;
  std::vector<HostPort> given_up_;
};

void write_changed_labels(Writer& out, const Labels& before, const Labels& after) {
  out.key("metadata").begin_object().key("labels").object([&] {
    for (const auto& [key, value] : after) {
      const Symbol* was = before.find(key);
      if (was == nullptr || *was != value) out.field(key.str(), value.str());
    }
  });
  out.end_object();
}

}  // namespace

std::optional<std::string> patch_for(const Replicas& replicas, const PodTemplate& before,
                                     const PodTemplate& after) {
  const std::optional<std::vector<std::string_view>> path = path_to_template(replicas);
  Writer out;
  SpecPatch spec(out, *before.spec, *after.spec);
  if (!path || before == after || !spec.can_be_written()) return std::nullopt;

  out.begin_object();
  for (const std::string_view key : *path) out.key(key).begin_object();
  if (before.labels != after.labels) write_changed_labels(out, *before.labels, *after.labels);
  out.key("spec").object([&] {
    if (before.node != after.node) out.key("nodeName").null();
    spec.write();
  });
  for (std::size_t i = 0; i <= path->size(); ++i) out.end_object();
  return out.take();
}

}  // namespace berth::kube
