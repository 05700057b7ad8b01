#include "kube/input/recognition.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "document/mishaps.h"

namespace berth::kube {
namespace {

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

const Kind* kind_of_collection(std::string_view resource) {
  const auto found = std::ranges::find(known_kinds(), resource, &Kind::resource);
  return found != known_kinds().end() ? &*found : nullptr;
}

// Whether the test holds for a field of the value, or of anything in it.
template <typename Test>
bool any_field(Value value, const Test& test) {
  if (value.is(Value::Type::kArray)) {
    for (const Value item : value.items()) {
      if (any_field(item, test)) return true;
    }
  } else if (value.is(Value::Type::kObject)) {
    for (const auto& [key, child] : value.members()) {
      if (test(key, child) || any_field(child, test)) return true;
    }
  }
  return false;
}

bool names_resources(Value amounts) {
  if (!amounts.is(Value::Type::kObject)) return false;
  for (const auto& [key, amount] : amounts.members()) {
    const bool is_resource = key == "cpu" || key == "memory" || key == "ephemeral-storage" ||
                             key.starts_with("hugepages-") || contains(key, "/");
    if (is_resource && !amount.is(Value::Type::kObject)) return true;
  }
  return false;
}

// `kubectl create --dry-run` writes a status of zeros and empty mappings.
bool is_blank(Value value) {
  if (value.is(Value::Type::kInteger)) return value.integer() == 0;
  if (!value.is(Value::Type::kObject)) return !value;
  for (const Value::Member& field : value.members()) {
    if (!is_blank(field.value)) return false;
  }
  return true;
}

}  // namespace

bool may_hold_manifests(std::string_view path) {
  std::string name(path);
  absl::AsciiStrToLower(&name);
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  return name.ends_with(".json") || name.ends_with(".yaml") || name.ends_with(".yml");
}

bool looks_like_manifests(std::string_view head) {
  return (contains(head, "apiVersion") && contains(head, "kind")) ||
         (contains(head, "metadata") && (contains(head, "items") || contains(head, "spec")));
}

std::optional<std::string> advice_for(std::string_view head) {
  constexpr std::string_view kInstead = "Run `kubectl get nodes,pods -A -o json` instead";
  head = trim(head);
  if (head.starts_with("Name:  ")) {
    return "this is the output of `kubectl describe`, which rounds amounts and leaves out what "
           "scheduling depends on. " +
           std::string(kInstead);
  }
  if (head.starts_with("NAME ") || head.starts_with("NAMESPACE ")) {
    return "this is one of kubectl's tables, which lack the objects themselves. " +
           std::string(kInstead);
  }
  if (head.starts_with("NAME: ") || head.starts_with("Release \"")) {
    return "this starts with the lines that Helm prints about a release, which are no objects. Run "
           "`helm template` or `helm get manifest` instead";
  }
  if (head.starts_with("Pulled: ")) {
    return "this starts with the lines that Helm prints as it pulls a chart, which are no objects. "
           "Delete those before the first ---";
  }
  if (contains(head, "{{ .") || contains(head, "{{- ") || contains(head, "{{ include")) {
    return "this looks like a Helm template that has not been rendered. Run `helm template CHART | "
           "berth COMMAND -f CLUSTER -f -` instead";
  }
  return saving_mishap(head);
}

const Kind* kind_by_content(Value item) {
  if (field_of(field_of(item, "spec"), "containers")) return find_kind("Pod", "v1");
  const Value status = field_of(item, "status");
  if (field_of(status, "nodeInfo") || field_of(status, "allocatable")) {
    return find_kind("Node", "v1");
  }
  return nullptr;
}

const Kind* kind_by_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, "/");
  const std::string_view file = parts.back();
  const Kind* by_folder = parts.size() > 1 ? kind_of_collection(parts[parts.size() - 2]) : nullptr;
  return by_folder != nullptr ? by_folder : kind_of_collection(file.substr(0, file.find('.')));
}

std::string_view name_in(Value object) {
  const Value metadata = object["metadata"];
  return text_of(field_of(metadata, metadata.has("name") ? "name" : "generateName"));
}

Symbol namespace_in(Value object, const Symbol& default_namespace) {
  const std::string_view stated = text_of(field_of(object["metadata"], "namespace"));
  return stated.empty() ? default_namespace : Symbol(stated);
}

std::string reference_to(Value object, const Symbol& default_namespace) {
  return reference_to(text_of(object["kind"]),
                      {namespace_in(object, default_namespace), Symbol(name_in(object))});
}

std::optional<Version> version_in(Value document, Version::Source source) {
  for (const Value said :
       {field_of(document, "serverVersion"), field_of(document, "info"), document}) {
    const auto minor_in = [&](std::string_view key) {
      return Version::parse(fmt::format("1.{}", text_of(field_of(said, key))), source);
    };
    if (!field_of(said, "gitVersion")) continue;
    const std::optional<Version> binary = Version::parse(text_of(said["gitVersion"]), source);
    // A server may act as an earlier release than it is.
    const std::optional<Version> acted =
        minor_in(said["emulationMinor"] ? "emulationMinor" : "minor");
    return binary && (!acted || acted->str() == binary->str()) ? binary : acted;
  }
  return std::nullopt;
}

std::string_view api_group(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

bool is_custom_group(std::string_view group) {
  return contains(group, ".") && !group.ends_with(".k8s.io");
}

bool is_new(Value object) {
  return !field_of(object["metadata"], "uid") && is_blank(object["status"]);
}

bool is_outside_release(Value object) {
  constexpr auto kOtherEvents =
      std::to_array<std::string_view>({"test", "test-success", "test-failure", "pre-delete",
                                       "post-delete", "pre-rollback", "post-rollback"});
  const Value hooks = field_of(field_of(object["metadata"], "annotations"), "helm.sh/hook");
  if (text_of(hooks).empty()) return false;
  const std::string events = absl::AsciiStrToLower(std::string(hooks.string()));
  return std::ranges::all_of(split(events, ","), [&](std::string_view event) {
    return std::ranges::count(kOtherEvents, trim(event)) != 0;
  });
}

bool holds_containers(Value object) {
  return any_field(object["spec"], [](std::string_view key, Value value) {
    if (key == "container") return value.has("image");
    if (key != "containers" || !value.is(Value::Type::kArray) || value.size() == 0) return false;
    const Value first = *value.items();
    return first.has("image") || first.has("name") || first.has("resources");
  });
}

bool holds_requests(Value object) {
  return any_field(object["spec"], [](std::string_view key, Value value) {
    if (key == "requests") return names_resources(value);
    // Limits alone may be those of a whole pool of nodes.
    return (contains(key, "resources") || contains(key, "Resources")) &&
           names_resources(field_of(value, "limits"));
  });
}

bool may_make_pods(Value object) {
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"replicas", "instances", "containers", "podTemplate", "podSpec", "image", "nodeSets"});
  const auto is_sign = [&](std::string_view key, Value) {
    return std::ranges::count(kSigns, key) != 0;
  };
  return is_custom_group(api_group(text_of(object["apiVersion"]))) &&
         (any_field(object["spec"], is_sign) || holds_requests(object));
}

}  // namespace berth::kube
