#include <fmt/core.h>

#include "kube/model/encoding.h"
#include "kube/model/saved_parts.h"

namespace berth::kube {
namespace {

std::vector<Container> containers_of(const PodSpec& spec, bool apps) {
  std::vector<Container> some = spec.containers;
  std::erase_if(
      some, [&](const Container& each) { return (each.role == Container::Role::kApp) != apps; });
  return some;
}

void write_container(Writer& writer, const PodSpec& spec, const Container& container) {
  writer.field("name", container.name.str()).field("image", container.image.str());
  if (container.role == Container::Role::kSidecar) writer.field("restartPolicy", "Always");
  encode_resources(writer, container.resources);
  std::vector<HostPort> ports = *spec.host_ports;
  std::erase_if(ports, [&](const HostPort& port) { return port.container != container.name; });
  write_objects(writer, "ports", ports, [&](const HostPort& port) {
    writer.field("containerPort", port.container_port).field("hostPort", port.number);
    write_text(writer, "hostIP", port.ip);
    write_text(writer, "protocol", port.protocol);
  });
}

void write_label_keys(Writer& writer, const LabelKeys& keys) {
  write_texts(writer, "matchLabelKeys", keys.same);
  write_texts(writer, "mismatchLabelKeys", keys.different);
}

void write_pod_affinity(Writer& writer, const PodAffinity& terms, bool attracts) {
  PodAffinity required;
  PodAffinity preferred;
  for (const AffinityTerm& term : terms) {
    if (attracts != (term.kind == AffinityTerm::Kind::kRequired || term.weight > 0)) continue;
    (term.kind == AffinityTerm::Kind::kPreferred ? preferred : required).push_back(term);
  }
  if (required.empty() && preferred.empty()) return;
  writer.key(attracts ? "podAffinity" : "podAntiAffinity").object([&] {
    write_objects(writer, kRequiredField, required,
                  [&](const AffinityTerm& term) { write_affinity_term(writer, term); });
    write_objects(writer, kPreferredField, preferred, [&](const AffinityTerm& term) {
      writer.field("weight", std::abs(term.weight));
      writer.key("podAffinityTerm").object([&] { write_affinity_term(writer, term); });
    });
  });
}

void write_affinity(Writer& writer, const PodSpec& spec) {
  const NodeAffinity& nodes = *spec.node_affinity;
  write_plain_selector(writer, "nodeSelector", nodes.selector);
  const bool has_node_terms = nodes.required || !nodes.preferred.empty();
  if (!has_node_terms && spec.pod_affinity.empty()) return;
  writer.key("affinity").object([&] {
    write_pod_affinity(writer, *spec.pod_affinity, /*attracts=*/true);
    write_pod_affinity(writer, *spec.pod_affinity, /*attracts=*/false);
    if (!has_node_terms) return;
    writer.key("nodeAffinity").object([&] {
      if (nodes.required) write_node_selector(writer, kRequiredField, *nodes.required);
      write_objects(writer, kPreferredField, nodes.preferred, [&](const NodePreference& each) {
        writer.field("weight", each.weight);
        writer.key("preference").object([&] { write_node_term_fields(writer, each.term); });
      });
    });
  });
}

void write_spread(Writer& writer, const Spread& spread) {
  if (spread.hard.list.empty() && spread.soft.list.empty()) return;
  writer.key("topologySpreadConstraints").begin_array();
  for (const bool is_hard : {true, false}) {
    for (const SpreadConstraint& each : (is_hard ? spread.hard : spread.soft).list) {
      writer.object([&] {
        writer.field("topologyKey", each.topology_key.str()).field("maxSkew", each.max_skew);
        writer.field("whenUnsatisfiable", is_hard ? "DoNotSchedule" : "ScheduleAnyway");
        if (each.min_domains != 1) writer.field("minDomains", each.min_domains);
        if (!each.honours_affinity) writer.field("nodeAffinityPolicy", "Ignore");
        if (each.honours_taints) writer.field("nodeTaintsPolicy", "Honor");
        write_selector(writer, "labelSelector", each.query->labels);
        write_label_keys(writer, *each.label_keys);
      });
    }
  }
  writer.end_array();
}

// The books keep the name of a volume only where that of its claim follows from it.
void write_volumes(Writer& writer, const PodSpec& spec) {
  if (spec.mounts.empty() && spec.image_volumes.empty() && !spec.has_empty_dir) return;
  int serial = 0;
  const auto write = [&](const Symbol& name, std::string_view type, const auto& source_fields) {
    writer.object([&] {
      writer.field("name", name.empty() ? fmt::format("volume-{}", ++serial) : name.str());
      writer.key(type).object(source_fields);
    });
  };
  writer.key("volumes").begin_array();
  for (const Mount& mount : *spec.mounts) {
    if (mount.kind == Mount::Kind::kClaim) {
      write({}, "persistentVolumeClaim", [&] { writer.field("claimName", mount.name.str()); });
    } else if (mount.kind == Mount::Kind::kEphemeral) {
      write(mount.name, "ephemeral", [&] {
        writer.key("volumeClaimTemplate").object([&] { write_claim_spec(writer, *mount.claim); });
      });
    }
  }
  for (const Symbol& image : *spec.image_volumes) {
    write({}, "image", [&] { writer.field("reference", image.str()); });
  }
  if (spec.has_empty_dir) write({}, "emptyDir", [] {});
  writer.end_array();
}

void write_grant(Writer& writer, const Grant& grant) {
  if (grant.allocated) write_quantities(writer, "allocatedResources", *grant.allocated);
  if (!grant.is_reported) return;
  writer.key("resources").object([&] {
    if (grant.actuated) write_quantities(writer, "requests", *grant.actuated);
  });
}

void write_resize(Writer& writer, const PodSpec& spec) {
  if (spec.resize.empty()) return;
  if (spec.resize->is_infeasible_by_field) writer.field("resize", "Infeasible");
  write_grant(writer, spec.resize->whole);
  for (const bool apps : {false, true}) {
    write_objects(writer, apps ? "containerStatuses" : "initContainerStatuses",
                  containers_of(spec, apps), [&](const Container& container) {
                    writer.field("name", container.name.str());
                    write_grant(writer, *container.grant);
                  });
  }
}

void write_pod_conditions(Writer& writer, const Pod& pod) {
  const auto write = [&](std::string_view type, bool holds, const Verdict& why = {}) {
    writer.object([&] {
      writer.field("type", type).field("status", holds ? "True" : "False");
      if (!why.reason.empty()) writer.field("reason", why.reason);
      if (!why.message.empty()) writer.field("message", why.message);
    });
  };
  writer.key("conditions").begin_array();
  if (pod.ready) write("Ready", *pod.ready);
  if (pod.node.empty() && !pod.unscheduled.empty()) write("PodScheduled", false, *pod.unscheduled);
  if (pod.spec->resize->is_infeasible_by_condition) write("PodResizePending", true, {"Infeasible"});
  if (pod.preempted) write("DisruptionTarget", true, {"PreemptionByScheduler"});
  writer.end_array();
}

void write_made_claims(Writer& writer, std::vector<PodClaim> made) {
  const auto extended = std::ranges::find(made, Symbol(), &PodClaim::name);
  if (extended != made.end()) {
    writer.key("extendedResourceClaimStatus").object([&] {
      write_text(writer, "resourceClaimName", extended->claim);
    });
    made.erase(extended);
  }
  write_objects(writer, "resourceClaimStatuses", made, [&](const PodClaim& each) {
    writer.field("name", each.name.str());
    write_text(writer, "resourceClaimName", each.claim);
  });
}

void write_pod_metadata(Writer& writer, const Pod& pod) {
  write_identity(writer, {pod.ns, Symbol(pod.name)}, pod.uid);
  write_time(writer, "creationTimestamp", pod.created);
  if (pod.deadline) {
    write_time(writer, "deletionTimestamp", pod.deadline);
    // Without its grace period, the deadline would pass for a moment that has been.
    writer.field("deletionGracePeriodSeconds", seconds_between(Timestamp{}, *pod.deadline));
  }
  write_labels(writer, "labels", *pod.labels);
  write_controller(writer, *pod.controller);
  if (pod.has_finalizer) writer.array("finalizers", std::array{"unknown/finalizer"});
  if (!pod.is_static && pod.mark == ScaleDownMark::kNone) return;
  writer.key("annotations").object([&] {
    if (pod.is_static) writer.field("kubernetes.io/config.mirror", "");
    write_mark(writer, pod.mark);
  });
}

}  // namespace

void write_affinity_term(Writer& writer, const AffinityTerm& term) {
  writer.field("topologyKey", term.topology_key.str());
  write_selector(writer, "labelSelector", term.query->labels);
  if (term.crosses_namespaces) write_texts(writer, "namespaces", term.query->namespaces);
  write_selector(writer, "namespaceSelector", term.query->namespace_selector);
  write_label_keys(writer, *term.label_keys);
}

void encode_resources(Writer& writer, const Resources& resources) {
  if (resources.empty()) return;
  writer.key("resources").object([&] {
    write_quantities(writer, "requests", resources.requests);
    write_quantities(writer, "limits", resources.limits);
  });
}

void write_pod_spec_fields(Writer& writer, const PodSpec& spec) {
  for (const bool apps : {false, true}) {
    write_objects(writer, apps ? "containers" : "initContainers", containers_of(spec, apps),
                  [&](const Container& container) { write_container(writer, spec, container); });
  }
  encode_resources(writer, *spec.pod_level);
  write_quantities(writer, "overhead", *spec.overhead);
  write_tolerations(writer, *spec.tolerations);
  write_affinity(writer, spec);
  write_spread(writer, *spec.spread);
  write_volumes(writer, spec);
  write_objects(writer, "schedulingGates", *spec.gates,
                [&](const Symbol& gate) { writer.field("name", gate.str()); });
  write_objects(writer, "resourceClaims", *spec.resource_claims, [&](const PodClaim& each) {
    writer.field("name", each.name.str());
    write_text(writer, "resourceClaimName", each.claim);
    write_text(writer, "resourceClaimTemplateName", each.claim_template);
  });
  write_text(writer, "schedulerName", spec.scheduler_name);
  write_text(writer, "priorityClassName", spec.priority_class);
  write_text(writer, "runtimeClassName", spec.runtime_class);
  if (!spec.os.empty()) writer.key("os").object([&] { writer.field("name", spec.os.str()); });
  write_flag(writer, "hostNetwork", spec.host_network);
  // The books know only that it has one.
  if (spec.has_deadline) {
    writer.field("activeDeadlineSeconds", std::numeric_limits<std::int32_t>::max());
  }
}

void encode(Writer& writer, const Pod& pod) {
  writer.key("metadata").object([&] { write_pod_metadata(writer, pod); });
  writer.key("spec").object([&] {
    write_text(writer, "nodeName", pod.node);
    write_pod_spec_fields(writer, *pod.spec);
    writer.field("priority", static_cast<std::int32_t>(pod.priority));
    if (!pod.may_preempt) writer.field("preemptionPolicy", "Never");
  });
  writer.key("status").object([&] {
    writer.field("phase", to_string(pod.phase));
    write_pod_conditions(writer, pod);
    write_time(writer, "startTime", pod.started);
    write_text(writer, "nominatedNodeName", pod.nominated_node);
    if (!pod.failure.empty()) {
      writer.field("reason", pod.failure->reason).field("message", pod.failure->message);
    }
    write_resize(writer, *pod.spec);
    write_made_claims(writer, *pod.made_claims);
  });
  write_saved_parts(writer, *pod.spec);
}

void encode(Writer& writer, const Workload& workload) {
  writer.key("metadata").object([&] {
    write_identity(writer, workload.name, workload.uid.str());
    write_controller(writer, *workload.controller);
  });
  writer.key("spec").object([&] {
    writer.field("replicas", workload.replicas);
    if (workload.kind == WorkloadKind::kReplicaSet) {
      write_selector(writer, "selector", workload.selector);
    } else {
      write_plain_selector(writer, "selector", workload.selector);
    }
    writer.key("template").object([&] {
      writer.key("metadata").object([&] { write_labels(writer, "labels", *workload.pod.labels); });
      writer.key("spec").object([&] {
        write_text(writer, "nodeName", workload.pod.node);
        write_pod_spec_fields(writer, *workload.pod.spec);
      });
    });
  });
  writer.key("status").object([&] { writer.field("observedGeneration", 1); });
}

}  // namespace berth::kube
