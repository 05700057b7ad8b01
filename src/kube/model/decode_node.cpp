#include <algorithm>

#include "base/text.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// A value that is not the JSON it should be asks for nothing.
std::vector<Controller> decode_avoided(std::string_view annotation) {
  std::vector<Controller> avoided;
  try {
    JsonParser parser;
    for (const Value entry : parser.parse(annotation)["preferAvoidPods"].items()) {
      const Value controller = entry["podSignature"]["podController"];
      avoided.push_back(
          {symbol(controller["kind"]), symbol(controller["name"]), symbol(controller["uid"])});
    }
  } catch (const InputError&) {
    avoided.clear();
  }
  return avoided;
}

Interned<std::vector<Image>> decode_images(Value list) {
  std::vector<Image> images;
  for (const Value image : list.items()) {
    const std::int64_t bytes = std::max<std::int64_t>(image["sizeBytes"].integer(), 0);
    for (const Value name : image["names"].items()) images.push_back({symbol(name), bytes});
  }
  return intern(std::move(images));
}

const NodeAmounts& decode_node_amounts(Value map, Decoding& context) {
  return context.known_node_amounts.get(map, "", [&] {
    const ResourceList list = decode_resources(map);
    NodeAmounts result{to_amounts(list)};
    for (const auto& [resource, quantity] : list) {
      if (quantity.is_zero()) result.exhausted.push_back(resource);
    }
    return result;
  });
}

// Usage is finer than a pod's quantities, so containers are added up before they are rounded.
void add_usage(Value usage, ResourceList& sum) {
  for (const auto& [name, value] : usage.members()) {
    sum.at(ResourceName(name)) += decode_quantity(value);
  }
}

Taints decode_node_taints(Value list, Decoding& context) {
  Taints taints;
  for (const Value taint : list.items()) {
    // A taint with an unknown effect counts as NoSchedule.
    Taint& added = taints.emplace_back(Taint{symbol(taint.require("key")), symbol(taint["value"])});
    context.attempt([&] { added.effect = decode_effect(taint.require("effect")); });
  }
  return taints;
}

// Karpenter adds Gte and Lte to the operators, and compares whole numbers.
Requirement decode_pool_requirement(Value each) {
  const std::size_t op =
      decode_choice(each.require("operator"),
                    {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"});
  Requirement requirement{symbol(each.require("key")), static_cast<Operator>(op),
                          decode_symbols(each["values"])};
  if (requirement.op < Operator::kGt) return requirement;
  const std::optional<std::int64_t> bound =
      requirement.values.size() == 1 ? parse_integer(requirement.values[0].str()) : std::nullopt;
  if (!bound || *bound < 0 || *bound > kMostAmount / 2) {
    each.fail("a comparison takes one whole number that is not negative");
  }
  if (requirement.op <= Operator::kLt) return requirement;
  const bool is_least = each["operator"].string() == "Gte";
  return {requirement.key,
          is_least ? Operator::kGt : Operator::kLt,
          {Symbol(std::to_string(is_least ? *bound - 1 : *bound + 1))}};
}

}  // namespace

NodeFeatures decode_node_features(Value names) {
  NodeFeatures features = 0;
  for (const Value name : names.items()) {
    const auto* const known = std::ranges::find(kNodeFeatureNames, name.string());
    if (known != kNodeFeatureNames.end()) features |= 1U << (known - kNodeFeatureNames.begin());
  }
  return features;
}

// If there are several marks, one that forbids scaling down wins.
ScaleDownMark decode_mark(Value annotations) {
  ScaleDownMark found = ScaleDownMark::kNone;
  for (const auto& [key, value] : annotations.members()) {
    for (std::size_t i = 1; i < kScaleDownMarks.size(); ++i) {
      if (key != kScaleDownMarks[i].first) continue;
      const std::string text = value.is(Value::Type::kString) ? symbol(value).str() : value.json();
      if (text == kScaleDownMarks[i].second) found = std::max(found, static_cast<ScaleDownMark>(i));
    }
  }
  return found;
}

Decoded decode_node(Value object, Decoding& context) {
  const Value metadata = object["metadata"];
  const Value spec = object["spec"];
  const Value status = object["status"];
  Node node{.name = context.name(object, false).name,
            .labels = decode_labels(metadata["labels"]),
            .unschedulable = spec["unschedulable"].boolean(),
            .mark = decode_mark(metadata["annotations"]),
            .capacity = decode_node_amounts(status["capacity"], context).amounts,
            .images = decode_images(status["images"])};

  const Value stated = status["allocatable"];
  const NodeAmounts& allocatable =
      decode_node_amounts(stated ? stated : status["capacity"], context);
  node.allocatable = allocatable.amounts;
  node.exhausted = allocatable.exhausted;

  node.taints = intern(decode_node_taints(spec["taints"], context));

  for (const Value condition : status["conditions"].items()) {
    context.saw(condition["lastHeartbeatTime"]);
    context.saw(condition["lastTransitionTime"]);
    node.conditions.push_back({symbol(condition["type"]), symbol(condition["status"])});
  }
  node.declared = decode_node_features(status["declaredFeatures"]);
  if (const Value avoided = metadata["annotations"][kAvoidPodsAnnotation]) {
    node.avoided = decode_avoided(avoided.string());
  }
  return node;
}

Decoded decode_node_pool(Value object, Decoding& context) {
  const Value spec = object["spec"];
  const Value nodes = spec["template"];
  NodePool pool{.name = context.name(object, false),
                .labels = decode_labels(nodes["metadata"]["labels"]),
                .taints = decode_node_taints(nodes["spec"]["taints"], context),
                .limits = decode_resources(spec["limits"]),
                .is_closed = static_cast<bool>(object["metadata"]["deletionTimestamp"])};
  for (const Value each : object["status"]["conditions"].items()) {
    pool.is_closed |= each["type"].string() == "Ready" && each["status"].string() != "True";
  }
  for (const Value each : nodes["spec"]["requirements"].items()) {
    pool.requirements.require(decode_pool_requirement(each));
  }
  return pool;
}

Decoded decode_node_metrics(Value object, Decoding& context) {
  context.saw(object["timestamp"]);
  ResourceList usage;
  add_usage(object["usage"], usage);
  return NodeMetrics{context.name(object, false), to_amounts(usage)};
}

Decoded decode_pod_metrics(Value object, Decoding& context) {
  context.saw(object["timestamp"]);
  PodMetrics metrics{.name = context.name(object, true),
                     .time = parse_timestamp(object["timestamp"].string())};
  ResourceList usage;
  for (const Value container : object["containers"].items()) {
    ResourceList own;
    add_usage(container["usage"], own);
    usage += own;
    metrics.containers.emplace_back(symbol(container["name"]), to_amounts(own));
  }
  metrics.usage = to_amounts(usage);
  return metrics;
}

// The core Event and that of events.k8s.io have different names for the same fields.
Decoded decode_event(Value object, Decoding& context) {
  const auto first_of = [](std::initializer_list<Value> values) {
    const auto* const found = std::ranges::find_if(values, [](Value value) {
      return value && !(value.is(Value::Type::kString) && value.string().empty());
    });
    return found != values.end() ? *found : Value();
  };
  const Value time = first_of({object["series"]["lastObservedTime"], object["lastTimestamp"],
                               object["deprecatedLastTimestamp"], object["eventTime"],
                               object["firstTimestamp"], object["metadata"]["creationTimestamp"]});
  context.saw(time);
  const Value about = first_of({object["involvedObject"], object["regarding"]});
  const std::string_view reason = object["reason"].string();
  const std::string_view message = first_of({object["message"], object["note"]}).string();
  if (!WarningEvent::is_evidence(reason, message)) return {};

  const Name name = context.name(object, true);
  const Symbol ns = symbol(about["namespace"]);
  const Value node = first_of(
      {object["source"]["host"], object["deprecatedSource"]["host"], object["reportingInstance"]});
  return WarningEvent{.name = name,
                      .kind = symbol(about["kind"]),
                      .about = {ns.empty() ? name.ns : ns, symbol(about["name"])},
                      .says = {std::string(reason), std::string(message)},
                      .node = symbol(node),
                      .time = context.time(time)};
}

}  // namespace berth::kube
