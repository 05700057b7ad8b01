#include "kube/client/scrub.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/input/api_types.h"
#include "kube/input/recognition.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

constexpr std::string_view kLastApplied = "kubectl.kubernetes.io/last-applied-configuration";

// Those outside kubernetes.io that bear on an answer.
bool is_read_annotation(const Value::Member& annotation) {
  const std::string_view key = annotation.key;
  const auto is_mark = [&](const auto& mark) { return !key.empty() && mark.first == key; };
  const bool switches_injection =
      key.find("inject") != std::string_view::npos &&
      is_among(text_of(annotation.value), {"enabled", "disabled", "true", "false", "yes", "on"});
  return switches_injection || is_group_annotation(key) ||
         std::ranges::any_of(kScaleDownMarks, is_mark) ||
         is_among(key, {"openshift.io/node-selector", "istio.io/rev"});
}

// Whether `kubectl apply` has set the replicas decides what a manifest without them does.
void write_applied_replicas(Writer& writer, Value manifest) {
  try {
    JsonParser parser;
    if (const Value replicas = parser.parse(manifest.string())["spec"]["replicas"]) {
      const std::string kept = fmt::format(R"({{"spec":{{"replicas":{}}}}})", replicas.integer());
      writer.field(kLastApplied, kept);
    }
  } catch (const InputError&) {
    // Anybody may write anything there.
    return;
  }
}

// Others may hold anything, and these two hold whole manifests and command lines.
bool is_harmless_annotation(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return (domain == "kubernetes.io" || domain.ends_with(".kubernetes.io")) &&
         !domain.ends_with("ingress.kubernetes.io") &&
         !is_among(key, {kLastApplied, "kubernetes.io/change-cause"});
}

// `parent` is the field that holds the object, or the list that it is in.
bool belongs_in_snapshot(std::string_view parent, const Value::Member& field) {
  if (parent == "annotations") {
    return is_harmless_annotation(field.key) || is_read_annotation(field);
  }
  if (is_among(parent, {"containers", "initContainers", "ephemeralContainers", "containerStatuses",
                        "initContainerStatuses", "ephemeralContainerStatuses"})) {
    return is_among(field.key, {"name", "image", "resources", "allocatedResources", "ports",
                                "restartPolicy", "restartPolicyRules", "usage"});
  }
  if (parent == "opaque") return field.key == "driver";
  // What a driver reports of an allocated device.
  if (parent == "devices" && is_among(field.key, {"data", "networkData"})) return false;
  // A label may have one of these names, but its value is text.
  return field.value.is(Value::Type::kString) ||
         !is_among(field.key, {"managedFields", "parameters", "volumeAttributes", "options",
                               "mountOptions", "pre", "mid", "post", "customParams", "triggers",
                               "env", "envFrom", "command", "args"});
}

void write_scrubbed(Writer& writer, std::string_view parent, Value value);

// Of the rest of a container, what may bear on where it runs. A field that berth does not know may
// hold anything, so only its presence is kept.
void write_trace_of(Writer& writer, const Value::Member& field) {
  static const ApiType& container = *find_api_type("Container");
  if (!container.fields.contains(field.key)) writer.field(field.key, true);
  if (field.key != "volumeMounts") return;
  std::vector<Value> special;
  for (const Value mount : field.value.items()) {
    if (mount.has("bindMountOptions")) special.push_back(mount);
  }
  if (special.empty()) return;
  writer.array(field.key, special, [&](Value mount) {
    writer.object([&] {
      writer.field("name", mount["name"]).field("bindMountOptions", mount["bindMountOptions"]);
    });
  });
}

// Its keys are names that a driver has chosen, and say nothing of what they hold.
bool describes_device(std::string_view parent, std::string_view key) {
  if (key == "counters") return is_among(parent, {"sharedCounters", "consumesCounters"});
  return is_among(key, {"attributes", "capacity"}) && is_among(parent, {"devices", "basic"});
}

// A driver may put anything into their messages.
void write_device_conditions(Writer& writer, Value conditions) {
  writer.array("conditions", conditions.items(), [&](Value each) {
    writer.object([&] { writer.field("type", each["type"]).field("status", each["status"]); });
  });
}

void write_scrubbed_fields(Writer& writer, std::string_view parent, Value object) {
  for (const Value::Member& field : object.members()) {
    if (parent == "annotations" && field.key == kLastApplied) {
      write_applied_replicas(writer, field.value);
    }
    const bool is_written = parent.empty() && is_among(field.key, {"apiVersion", "kind"});
    if (describes_device(parent, field.key)) {
      writer.field(field.key, field.value);
    } else if (parent == "devices" && field.key == "conditions") {
      write_device_conditions(writer, field.value);
    } else if (!is_written && belongs_in_snapshot(parent, field)) {
      write_scrubbed(writer.key(field.key), field.key, field.value);
    } else if (is_among(parent, {"containers", "initContainers"}) && object.has("image")) {
      write_trace_of(writer, field);
    }
  }
}

void write_scrubbed(Writer& writer, std::string_view parent, Value value) {
  if (value.is(Value::Type::kObject)) {
    writer.object([&] { write_scrubbed_fields(writer, parent, value); });
  } else if (value.is(Value::Type::kArray)) {
    writer.begin_array();
    for (const Value item : value.items()) write_scrubbed(writer, parent, item);
    writer.end_array();
  } else {
    writer.value(value);
  }
}

// Writes what the reads lead to. They agree with the way to the value, which is `depth` keys long.
void write_read(Writer& writer, std::string_view parent, Value value,
                const std::vector<const FieldRead*>& reads, std::size_t depth);

std::vector<const FieldRead*> reads_through(std::string_view key,
                                            const std::vector<const FieldRead*>& reads,
                                            std::size_t depth) {
  std::vector<const FieldRead*> found;
  for (const FieldRead* read : reads) {
    if (read->path.size() <= depth) continue;
    if (read->path[depth] == key || read->path[depth] == "*") found.push_back(read);
  }
  return found;
}

void write_read_fields(Writer& writer, Value object, const std::vector<const FieldRead*>& reads,
                       std::size_t depth) {
  for (const auto& [key, value] : object.members()) {
    const std::vector<const FieldRead*> further = reads_through(key, reads, depth);
    if (further.empty() || (depth == 0 && is_among(key, {"apiVersion", "kind"}))) continue;
    write_read(writer.key(key), key, value, further, depth + 1);
  }
}

void write_read(Writer& writer, std::string_view parent, Value value,
                const std::vector<const FieldRead*>& reads, std::size_t depth) {
  const bool is_read_whole = std::ranges::any_of(reads, [&](const FieldRead* read) {
    return read->path.size() == depth && read->needs_value;
  });
  if (is_read_whole) {
    write_scrubbed(writer, parent, value);
  } else if (value.is(Value::Type::kObject)) {
    writer.object([&] { write_read_fields(writer, value, reads, depth); });
  } else if (value.is(Value::Type::kArray)) {
    const std::vector<const FieldRead*> further = reads_through("*", reads, depth);
    writer.begin_array();
    for (const Value item : value.items()) write_read(writer, parent, item, further, depth + 1);
    writer.end_array();
  } else if (!value || value.is(Value::Type::kBoolean)) {
    writer.value(value);
  } else {
    // Only its presence counts.
    writer.value(true);
  }
}

// Writes the object's identity, and what the reads lead to.
void write_only(Writer& writer, Value object, std::span<const FieldRead> reads) {
  static const std::vector<FieldRead> identity = [] {
    std::vector<FieldRead> all;
    for (const char* key : {"name", "namespace", "uid", "creationTimestamp", "deletionTimestamp",
                            "labels", "ownerReferences"}) {
      all.push_back({{"metadata", key}});
    }
    return all;
  }();
  std::vector<const FieldRead*> all;
  all.reserve(identity.size() + reads.size());
  for (const FieldRead& read : identity) all.push_back(&read);
  for (const FieldRead& read : reads) all.push_back(&read);
  write_read_fields(writer, object, all, 0);
}

}  // namespace

void write_kept_fields(Writer& writer, const Kind& kind, Value object) {
  if (kind.name != "HorizontalPodAutoscaler") return write_scrubbed_fields(writer, "", object);
  // Its other metrics may be queries and addresses, and its conditions repeat them.
  static const std::vector<FieldRead> reads{{{"spec", "scaleTargetRef"}},
                                            {{"spec", "minReplicas"}},
                                            {{"spec", "maxReplicas"}},
                                            {{"spec", "metrics", "*", "resource"}},
                                            {{"spec", "metrics", "*", "containerResource"}},
                                            {{"status", "currentReplicas"}},
                                            {{"status", "desiredReplicas"}}};
  write_only(writer, object, reads);
}

void write_kept_fields(Writer& writer, const CustomKind& kind, Value object) {
  write_only(writer, object, kind.reads);
}

}  // namespace berth::kube
