#include "kube/client/survey.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace berth::kube {
namespace {

Gaps survey(ApiClient& client, const std::function<void(const Kind&, Value)>& visit) {
  Gaps gaps;
  for (const Collection& each : all_collections()) {
    try {
      client.list(*each.kind, each.field_selector, [&](Value item) { visit(*each.kind, item); });
    } catch (const ApiError& error) {
      const bool is_absent = error.status == 404;
      // Metrics come from an add-on, which may be down while all else is well.
      const bool is_withheld = is_absent || error.status == 403 || each.is_metrics();
      if (each.is_essential() || !is_withheld) throw;
      if (!is_absent) gaps.add(each, error.what());
    }
  }
  return gaps;
}

bool is_among(std::string_view key, std::initializer_list<std::string_view> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

// Others may hold anything, and these two hold whole manifests and command lines.
bool is_harmless_annotation(std::string_view key) {
  const std::string_view domain = key.substr(0, key.find('/'));
  return (domain == "kubernetes.io" || domain.ends_with(".kubernetes.io")) &&
         !domain.ends_with("ingress.kubernetes.io") &&
         !is_among(key, {"kubectl.kubernetes.io/last-applied-configuration",
                         "kubernetes.io/change-cause"});
}

// `parent` is the field that holds the object, or the list that it is in.
bool belongs_in_snapshot(std::string_view parent, const Value::Member& field) {
  if (parent == "annotations") return is_harmless_annotation(field.key);
  if (is_among(parent, {"containers", "initContainers", "ephemeralContainers", "containerStatuses",
                        "initContainerStatuses", "ephemeralContainerStatuses"})) {
    return is_among(field.key, {"name", "image", "resources", "allocatedResources", "ports",
                                "restartPolicy", "usage"});
  }
  // A label may have one of these names, but its value is text.
  return field.value.is(Value::Type::kString) ||
         !is_among(field.key, {"managedFields", "parameters", "volumeAttributes", "options",
                               "mountOptions", "pre", "mid", "post", "customParams", "triggers"});
}

void write_scrubbed(Writer& writer, std::string_view parent, Value value);

void write_scrubbed_fields(Writer& writer, std::string_view parent, Value object) {
  for (const Value::Member& field : object.members()) {
    const bool is_written = parent.empty() && is_among(field.key, {"apiVersion", "kind"});
    if (!is_written && belongs_in_snapshot(parent, field)) {
      write_scrubbed(writer.key(field.key), field.key, field.value);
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

}  // namespace

void Gaps::add(const Collection& collection, std::string_view why) {
  warnings.push_back(fmt::format("no {} was read: {}", collection.kind->name, why));
  knows_storage = knows_storage && !collection.is_storage();
}

void Gaps::tell(Loader& loader) const {
  for (const std::string& warning : warnings) loader.note({.message = warning});
  loader.note_storage(knows_storage);
}

std::vector<Collection> all_collections() {
  std::vector<Collection> collections;
  for (const Kind& kind : known_kinds()) {
    collections.push_back({&kind, kind.name == "Event" ? "type=Warning" : ""});
  }
  return collections;
}

void read_cluster(ApiClient& client, Loader& loader) {
  survey(client, [&](const Kind& kind, Value object) { loader.add(kind, object); }).tell(loader);
}

std::vector<std::string> write_snapshot(ApiClient& client, Writer& writer) {
  writer.begin_object().field("apiVersion", "v1").field("kind", "List");
  writer.key("berthSnapshot").object([&] {
    writer.field("version", kSnapshotVersion).field("time", to_string(wall_time()));
  });
  writer.key("items").begin_array();
  Gaps gaps = survey(client, [&](const Kind& kind, Value object) {
    if (kind.name == "Event" && !KubeletCount::find_in(object["message"].string())) return;
    writer.object([&] {
      writer.field("apiVersion", kind.api_version).field("kind", kind.name);
      write_scrubbed_fields(writer, "", object);
    });
  });
  writer.end_array().key("berthGaps").object([&] {
    writer.field("knowsStorage", gaps.knows_storage).array("warnings", gaps.warnings);
  });
  writer.end_object();
  return std::move(gaps.warnings);
}

}  // namespace berth::kube
