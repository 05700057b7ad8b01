#include <absl/container/inlined_vector.h>
#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "kube/model/decode_groups.h"
#include "kube/model/saved_parts.h"

namespace berth::kube {
namespace {

using Role = Container::Role;

Resources decode_requirements(Value resources, const Decoding& context) {
  Resources result;
  for (const auto& [key, value] : resources.members()) {
    if (key == "requests") {
      result.requests = decode_exact_resources(value);
    } else if (key == "limits") {
      result.limits = decode_exact_resources(value);
    } else if (key != "claims" && !context.is_stored) {
      value.fail("unknown field: amounts go under requests or limits");
    }
  }
  return result;
}

Resources rounded(const Resources& resources) {
  return {kube::rounded(resources.requests), kube::rounded(resources.limits)};
}

NodeFeatures needs_of(Value container) {
  NodeFeatures needs = 0;
  for (const Value rule : container["restartPolicyRules"].items()) {
    if (rule["action"].string() == "RestartAllContainers") needs |= kRestartAllContainers;
  }
  for (const Value mount : container["volumeMounts"].items()) {
    if (mount["bindMountOptions"].size() != 0) needs |= kBindMountOptions;
  }
  return needs;
}

void add_host_ports(Value container, bool host_network, std::vector<HostPort>& ports) {
  for (const Value port : container["ports"].items()) {
    std::int32_t number = decode_int32(port["hostPort"], 0);
    if (number == 0 && host_network) number = decode_int32(port["containerPort"], 0);
    if (number == 0) continue;
    const std::string_view ip = port["hostIP"].string();
    const std::string_view protocol = port["protocol"].string();
    ports.push_back({Symbol(ip == "0.0.0.0" ? "" : ip), Symbol(protocol.empty() ? "TCP" : protocol),
                     number, symbol(container["name"]), decode_int32(port["containerPort"], 0)});
  }
}

void decode_containers(Value spec, Decoding& context, PodSpec& result) {
  std::vector<HostPort> ports;
  const auto add = [&](Value container, Role role) {
    Resources resources = decode_requirements(container["resources"], context);
    resources.requests.fill_from(resources.limits);
    result.containers.push_back(
        {symbol(container["name"]), decode_image(container["image"]), role, std::move(resources)});
    if (role != Role::kInit) add_host_ports(container, result.host_network, ports);
    result.needs |= needs_of(container);
  };
  for (const Value init : spec["initContainers"].items()) {
    // An init container with an unknown restartPolicy may never end, so it counts as a sidecar.
    bool ends = false;
    context.attempt([&] {
      ends = decode_choice(init["restartPolicy"], {"Always", "Never", "OnFailure", ""}) != 0;
    });
    add(init, ends ? Role::kInit : Role::kSidecar);
  }
  const Value apps = spec.require("containers");
  if (apps.size() == 0) apps.fail("a pod needs a container");
  for (const Value app : apps.items()) add(app, Role::kApp);
  result.host_ports = intern(std::move(ports));
}

// The API server refuses a container that names a claim which its pod lacks.
void check_container_claims(Value spec, const std::vector<PodClaim>& claims) {
  for (const char* list : {"initContainers", "containers"}) {
    for (const Value container : spec[list].items()) {
      for (const Value used : container["resources"]["claims"].items()) {
        if (std::ranges::count(claims, symbol(used["name"]), &PodClaim::name) != 0) continue;
        used.fail(
            fmt::format("the pod's resourceClaims have no entry \"{}\"", used["name"].string()));
      }
    }
  }
}

void decode_pod_level(Value resources, bool is_new, const Decoding& context, PodSpec& spec) {
  const Resources stated = decode_requirements(resources, context);
  spec.pod_level = intern(rounded(with_pod_level_defaults(stated, spec, /*is_late=*/false)));
  if (is_new) spec.stated_pod_level = intern(rounded(stated));
}

// A new pod rides out five minutes of a node's trouble unless it says otherwise.
void add_default_tolerations(Tolerations& tolerations) {
  for (const char* name : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    const Symbol key(name);
    const bool stated = std::ranges::any_of(tolerations, [&](const Toleration& each) {
      return (each.key.empty() || each.key == key) &&
             (each.effect == Effect::kAny || each.effect == Effect::kNoExecute);
    });
    if (stated) continue;
    tolerations.push_back({key, std::nullopt, Effect::kNoExecute, true, kDefaultTolerationSeconds});
  }
}

Interned<std::vector<Symbol>> decode_names(Value list) {
  std::vector<Symbol> names;
  for (const Value item : list.items()) names.push_back(symbol(item["name"]));
  return intern(std::move(names));
}

// A part that has something unknown in it is left out, and the rest still counts for other pods.
template <typename Decode>
void decode_part(Decoding& context, PodSpec& result, Decode decode) {
  if (!context.attempt(decode)) result.unsupported = Symbol(context.unknown.back());
}

void decode_placement(Value spec, const Symbol& ns, bool is_new, Decoding& context,
                      PodSpec& result) {
  decode_part(context, result, [&] {
    const Value tolerations = spec["tolerations"];
    result.tolerations = context.known_tolerations.get(tolerations, is_new ? "new" : "", [&] {
      Tolerations list = decode_tolerations(tolerations);
      if (is_new) add_default_tolerations(list);
      return intern(std::move(list));
    });
  });

  const Value affinity = spec["affinity"];
  for (const auto& [key, value] : affinity.members()) {
    if (key != "nodeAffinity" && key != "podAffinity" && key != "podAntiAffinity" &&
        !context.is_stored) {
      value.fail("unknown field: there are nodeAffinity, podAffinity and podAntiAffinity");
    }
  }
  if (const Value selector = spec["nodeSelector"]; selector || affinity["nodeAffinity"]) {
    std::string selector_identity;
    selector.append_identity(selector_identity);
    decode_part(context, result, [&] {
      result.node_affinity =
          context.known_node_affinities.get(affinity["nodeAffinity"], selector_identity, [&] {
            NodeAffinity wanted = decode_node_affinity(affinity["nodeAffinity"]);
            wanted.selector = Selector::from_labels(decode_labels(selector));
            return intern(std::move(wanted));
          });
    });
  }
  if (affinity["podAffinity"] || affinity["podAntiAffinity"]) {
    decode_part(context, result, [&] {
      result.pod_affinity = context.known_pod_affinities.get(
          affinity, ns.str(), [&] { return intern(decode_pod_affinity(affinity, ns)); });
    });
  }
  if (const Value spread = spec["topologySpreadConstraints"]) {
    decode_part(context, result, [&] {
      result.spread = context.known_spreads.get(spread, ns.str(),
                                                [&] { return intern(decode_spread(spread, ns)); });
    });
  }
}

Interned<PodSpec> decode_spec(Value spec, const Symbol& ns, bool is_new, Decoding& context) {
  PodSpec result;
  result.host_network = spec["hostNetwork"].boolean();
  decode_containers(spec, context, result);
  decode_placement(spec, ns, is_new, context, result);
  for (const Value::Member& member : spec.members()) {
    const std::string_view key = member.key;
    const Value value = member.value;
    if (!value) continue;
    if (key == "resources") {
      decode_pod_level(value, is_new, context, result);
    } else if (key == "overhead") {
      result.overhead = intern(decode_resources(value));
    } else if (key == "volumes") {
      decode_part(context, result, [&] { decode_volumes(value, result); });
    } else if (key == "schedulingGates") {
      result.gates = decode_names(value);
    } else if (key == "resourceClaims") {
      result.resource_claims = decode_pod_claims(value);
    } else if (key == "schedulerName" && value.string() != "default-scheduler") {
      result.scheduler_name = symbol(value);
    } else if (key == "priorityClassName") {
      result.priority_class = symbol(value);
    } else if (key == "runtimeClassName") {
      result.runtime_class = symbol(value);
    } else if (key == "os") {
      result.os = symbol(value["name"]);
    } else if (key == "priority") {
      result.priority = Priority{decode_int32(value, std::numeric_limits<std::int32_t>::min())};
    } else if (key == "preemptionPolicy") {
      decode_part(context, result, [&] { result.may_preempt = decode_may_preempt(value); });
    } else if (key == "schedulingGroup" || key == "workloadRef") {
      result.names_group = true;
    } else if (key == "activeDeadlineSeconds") {
      result.has_deadline = true;
    } else if (key == "hostUsers" && result.host_network && !value.boolean()) {
      result.needs |= kHostNetworkUsers;
    }
  }
  if (is_new) check_container_claims(spec, *result.resource_claims);
  // Only now, since a pod-level default is the rounded sum and not the sum of the rounded.
  for (Container& container : result.containers) container.resources = rounded(container.resources);
  return seal(std::move(result));
}

// The names in which running replicas differ, and that decode_spec() does not read: those of the
// node and of the volume with the pod's token. They come in the order of the document.
absl::InlinedVector<Value, 8> own_names_in(Value spec) {
  absl::InlinedVector<Value, 8> names;
  const auto add = [&](Value name) {
    if (name.is(Value::Type::kString)) names.push_back(name);
  };
  for (const auto& [key, value] : spec.members()) {
    if (key == "nodeName") add(value);
    if (key == "volumes") {
      for (const Value volume : value.items()) {
        if (volume.has("projected") && volume.size() == 2) add(volume["name"]);
      }
    } else if (key == "containers" || key == "initContainers") {
      for (const Value container : value.items()) {
        for (const Value mount : container["volumeMounts"].items()) add(mount["name"]);
      }
    }
  }
  return names;
}

void decode_status(Value status, Decoding& context, Pod& pod) {
  bool infeasible = false;
  for (const Value condition : status["conditions"].items()) {
    context.saw(condition["lastTransitionTime"]);
    const std::string_view type = condition["type"].string();
    const bool holds = condition["status"].string() == "True";
    if (type == "Ready") {
      pod.ready = holds;
    } else if (type == "PodScheduled" && !holds) {
      pod.unscheduled = intern(Verdict{std::string(condition["reason"].string()),
                                       std::string(condition["message"].string())});
    } else if (type == "PodResizePending") {
      infeasible = condition["reason"].string() == "Infeasible";
    } else if (type == "DisruptionTarget") {
      pod.preempted = holds && condition["reason"].string() == "PreemptionByScheduler";
    }
  }
  decode_resize(status, infeasible, pod);
  pod.made_claims = decode_made_claims(status);
  pod.nominated_node = symbol(status["nominatedNodeName"]);
  pod.started = context.time(status["startTime"]);
  if (pod.started) context.saw(*pod.started);
  for (const QosClass qos : {QosClass::kBestEffort, QosClass::kBurstable, QosClass::kGuaranteed}) {
    if (status["qosClass"].string() == to_string(qos)) pod.reported_qos = qos;
  }
  if (status["reason"] || status["message"]) {
    pod.failure = intern(
        Verdict{std::string(status["reason"].string()), std::string(status["message"].string())});
  }
}

// The API server stores any text as a phase, and to the scheduler only two mean that a pod is over.
Phase decode_phase(Value object) {
  const Value status = object["status"];
  const std::initializer_list<std::string_view> phases{"",        "Pending",   "Running",
                                                       "Unknown", "Succeeded", "Failed"};
  const std::string_view text = status["phase"].string();
  const bool is_odd = text.empty() || std::ranges::count(phases, text) == 0;
  if (is_odd && status.size() != 0 && is_stored(object)) return Phase::kPending;
  return static_cast<Phase>(decode_choice(status["phase"], phases));
}

void decode_metadata(Value metadata, Decoding& context, Pod& pod) {
  for (const auto& [key, value] : metadata.members()) {
    if (key == "name") {
      pod.name = value.string();
    } else if (key == "namespace") {
      pod.ns = symbol(value);
    } else if (key == "labels") {
      pod.labels = context.labels(value);
    } else if (key == "uid") {
      pod.uid = value.string();
    } else if (key == "generation") {
      pod.generation = value.integer();
    } else if (key == "ownerReferences") {
      // If the key comes twice, the last one counts, and that need not be `value`.
      pod.controller = context.known_controllers.get(metadata[key], "",
                                                     [&] { return decode_controller(metadata); });
    } else if (key == "finalizers") {
      for (const Value each : value.items()) {
        pod.has_finalizer |= each.string() != "batch.kubernetes.io/job-tracking";
      }
    } else if (key == "annotations") {
      pod.is_static = value.has("kubernetes.io/config.mirror");
      pod.mark = decode_mark(value);
    } else if (key == "creationTimestamp" && value) {
      pod.created = context.time(value);
      context.saw(*pod.created);
    } else if (key == "deletionTimestamp" && value) {
      // It may lie ahead. What has passed is the moment at which the grace period began.
      pod.deadline = context.time(value);
      const std::int64_t grace = metadata["deletionGracePeriodSeconds"].integer();
      const auto end = static_cast<std::int64_t>(*pod.deadline);
      if (grace >= 0 && grace < end) context.saw(Timestamp{end - grace});
    }
  }
  if (pod.name.empty()) pod.name = metadata["generateName"].string();
  if (pod.name.empty()) metadata.fail("name is missing");
  if (pod.ns.empty()) pod.ns = context.default_namespace;
  pod.is_static = pod.is_static || pod.controller->kind == "Node";
}

}  // namespace

Symbol decode_image(Value image) {
  const std::string_view name = image.string();
  const std::size_t last = name.find_last_of(":/");
  const bool tagged = last != std::string_view::npos && name[last] == ':';
  return tagged ? Symbol(name) : Symbol(fmt::format("{}:latest", name));
}

Interned<PodSpec> decode_pod_spec(Value spec, const Symbol& ns, bool is_new, Decoding& context) {
  const auto decode = [&] { return KnownSpec{decode_spec(spec, ns, is_new, context)}; };
  std::string circumstances = ns.str();
  circumstances += is_new ? 'n' : '-';
  circumstances += context.is_stored ? 's' : '-';
  KnownSpec& known = spec.has("nodeName") ? context.known_bound_specs.get(
                                                spec, circumstances, decode, own_names_in(spec))
                                          : context.known_specs.get(spec, circumstances, decode);
  context.spec_checks = &known.checks;
  return known.spec;
}

Decoded decode_pod(Value object, Decoding& context) {
  Decoded decoded;
  Pod& pod = decoded.emplace<Pod>();
  decode_metadata(object.require("metadata"), context, pod);
  const Value status = object["status"];
  pod.phase = decode_phase(object);
  pod.origin = pod.phase == Phase::kNew ? Origin::kManifest : Origin::kCluster;
  const Value spec = object.require("spec");
  pod.spec = decode_pod_spec(spec, pod.ns, pod.phase == Phase::kNew, context);
  const Symbol& controller = pod.controller->kind;
  const bool is_loose =
      controller.empty() || controller == "ReplicaSet" || controller == "DaemonSet";
  decode_membership(object, *pod.labels, {pod.controller->name.str(), is_loose}, pod.spec);
  if (const Value parts = object[kSavedPartsKey]) {
    pod.spec = respec(pod.spec, [&](PodSpec& changed) { decode_saved_parts(parts, changed); });
  }
  pod.node = symbol(spec["nodeName"]);
  pod.priority = pod.spec->priority.value_or(Priority{});
  pod.may_preempt = pod.spec->may_preempt.value_or(true);
  if (status) decode_status(status, context, pod);
  merge_label_keys(pod, context.is_stored);
  return decoded;
}

}  // namespace berth::kube
