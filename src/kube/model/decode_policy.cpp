#include <limits>

#include "base/text.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

QuotaAmounts decode_quota_amounts(Value map) {
  QuotaAmounts amounts;
  for (const auto& [name, value] : map.members()) {
    amounts[std::string(name)] = decode_quantity(value).rounded_to_millis();
  }
  return amounts;
}

std::optional<Share> decode_optional_share(Value value) {
  return value ? std::optional(decode_share(value, {})) : std::nullopt;
}

// "tier=app,region=east".
Labels decode_label_list(Value text) {
  Labels labels;
  for (const std::string_view pair : split(text.string(), ",")) {
    const std::size_t sign = pair.find('=');
    if (sign == std::string_view::npos) continue;
    labels.set(Symbol(trim(pair.substr(0, sign))), Symbol(trim(pair.substr(sign + 1))));
  }
  return labels;
}

// Such as istio-injection=enabled, linkerd.io/inject: enabled and kuma.io/sidecar-injection=true.
bool asks_for_injection(Value marks) {
  for (const auto& [key, value] : marks.members()) {
    if (!value.is(Value::Type::kString)) continue;
    const std::string_view text = value.string();
    const bool is_on = text == "enabled" || text == "true" || text == "yes" || text == "on";
    if (key == "istio.io/rev" || (is_on && key.find("inject") != std::string_view::npos)) {
      return true;
    }
  }
  return false;
}

void decode_claim_bounds(Value limit, LimitRange& range) {
  if (const Value least = limit["min"]["storage"]) {
    range.min_storage = decode_signed_quantity(least);
  }
  if (const Value most = limit["max"]["storage"]) range.max_storage = decode_signed_quantity(most);
}

QuotaAmounts service_cost(Value service) {
  const Value spec = service["spec"];
  const bool balances = spec["type"].string() == "LoadBalancer";
  if (!balances && spec["type"].string() != "NodePort") return {};
  const bool allocates = !balances || spec["allocateLoadBalancerNodePorts"].boolean(true);
  std::int64_t ports = 0;
  for (const Value port : spec["ports"].items()) {
    if (allocates || port["nodePort"]) ++ports;
  }
  return {{"services.loadbalancers", Quantity::from_units(balances ? 1 : 0)},
          {"services.nodeports", Quantity::from_units(ports)}};
}

}  // namespace

Decoded decode_namespace(Value object, Decoding& context) {
  const Value labels = object["metadata"]["labels"];
  const Value annotations = object["metadata"]["annotations"];
  const Value project = annotations["openshift.io/node-selector"];
  Namespace ns{.name = context.name(object, false),
               .labels = decode_labels(labels),
               .node_selector = decode_label_list(
                   project ? project : annotations["scheduler.alpha.kubernetes.io/node-selector"]),
               .is_project = static_cast<bool>(project),
               .injects = asks_for_injection(labels) || asks_for_injection(annotations),
               .deleting = static_cast<bool>(object["metadata"]["deletionTimestamp"])};
  ns.labels.set(kNamespaceLabel, ns.name.name);
  return ns;
}

Decoded decode_priority_class(Value object, Decoding& context) {
  return PriorityClass{
      .name = context.name(object, false),
      .value = Priority{decode_int32(object["value"], std::numeric_limits<std::int32_t>::min())},
      .is_default = object["globalDefault"].boolean(),
      .may_preempt = decode_may_preempt(object["preemptionPolicy"]).value_or(true),
  };
}

Decoded decode_runtime_class(Value object, Decoding& context) {
  return RuntimeClass{context.name(object, false),
                      intern(decode_resources(object["overhead"]["podFixed"])),
                      decode_labels(object["scheduling"]["nodeSelector"]),
                      decode_tolerations(object["scheduling"]["tolerations"])};
}

Decoded decode_limit_range(Value object, Decoding& context) {
  LimitRange range{context.name(object, true)};
  for (const Value limit : object["spec"]["limits"].items()) {
    const std::string_view type = limit.require("type").string();
    if (type == "PersistentVolumeClaim") decode_claim_bounds(limit, range);
    if (type != "Pod" && type != "Container") continue;
    LimitRange::Item item{type == "Pod", decode_signed_resources(limit["min"]),
                          decode_signed_resources(limit["max"]),
                          decode_signed_resources(limit["maxLimitRequestRatio"])};
    if (!item.whole_pod) {
      item.defaults = {decode_signed_resources(limit["defaultRequest"]),
                       decode_signed_resources(limit["default"])};
      item.defaults.limits.fill_from(item.max);
      item.defaults.requests.fill_from(item.defaults.limits);
      item.defaults.requests.fill_from(item.min);
    }
    range.items.push_back(std::move(item));
  }
  return range;
}

Decoded decode_quota(Value object, Decoding& context) {
  const Value spec = object["spec"];
  ResourceQuota quota{context.name(object, true), decode_quota_amounts(spec["hard"])};
  if (const Value used = object["status"]["used"]) quota.reported = decode_quota_amounts(used);
  const auto scope = [](Value name) {
    decode_choice(name, {"Terminating", "NotTerminating", "BestEffort", "NotBestEffort",
                         "PriorityClass", "CrossNamespacePodAffinity", "VolumeAttributesClass"});
    return symbol(name);
  };
  for (const Value name : spec["scopes"].items()) {
    quota.scopes.push_back({scope(name), Operator::kExists});
  }
  for (const Value each : spec["scopeSelector"]["matchExpressions"].items()) {
    const std::size_t op =
        decode_choice(each.require("operator"), {"In", "NotIn", "Exists", "DoesNotExist"});
    quota.scopes.push_back({scope(each.require("scopeName")), static_cast<Operator>(op),
                            decode_symbols(each["values"])});
  }
  return quota;
}

Decoded decode_budget(Value object, Decoding& context) {
  const Value spec = object["spec"];
  const Value status = object["status"];
  DisruptionBudget budget{
      .name = context.name(object, true),
      .selector = decode_selector(spec["selector"]),
      .min_available = decode_optional_share(spec["minAvailable"]),
      .max_unavailable = decode_optional_share(spec["maxUnavailable"]),
      .lets_unhealthy_go = spec["unhealthyPodEvictionPolicy"].string() == "AlwaysAllow",
  };
  if (status["disruptionsAllowed"]) budget.allowed = status["disruptionsAllowed"].integer();
  budget.expected = status["expectedPods"].integer();
  for (const Value condition : status["conditions"].items()) {
    if (condition["reason"].string() != "SyncFailed") continue;
    budget.failure = condition["message"] ? condition["message"].string() : "SyncFailed";
  }
  for (const auto& [pod, since] : status["disruptedPods"].members()) {
    budget.disrupted.emplace_back(pod);
  }
  return budget;
}

Decoded decode_autoscaler(Value object, Decoding& context) {
  const Value spec = object.require("spec");
  const Value target = spec.require("scaleTargetRef");
  const std::int32_t least = decode_int32(spec["minReplicas"], 0, 1);
  Autoscaler autoscaler{context.name(object, true),
                        {symbol(target["kind"]), symbol(target["name"])},
                        least,
                        decode_int32(spec.require("maxReplicas"), least)};
  bool has_metric = false;
  for (const Value metric : spec["metrics"].items()) {
    has_metric = true;
    const Value of = metric[metric.has("resource") ? "resource" : "containerResource"];
    if (of["target"]["averageUtilization"]) autoscaler.utilizations.push_back(symbol(of["name"]));
  }
  if (!has_metric) autoscaler.utilizations.emplace_back("cpu");
  return autoscaler;
}

Decoded decode_service(Value object, Decoding& context) {
  return Service{context.name(object, true), decode_labels(object["spec"]["selector"]),
                 service_cost(object)};
}

}  // namespace berth::kube
