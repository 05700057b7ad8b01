#include "kube/input/recognition.h"

#include <absl/strings/ascii.h>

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

bool mentions_pods(Value value, int depth) {
  constexpr auto kSigns = std::to_array<std::string_view>(
      {"replicas", "instances", "containers", "podTemplate", "podSpec", "image", "nodeSets"});
  if (depth == 0) return false;
  if (value.is(Value::Type::kArray)) {
    for (const Value item : value.items()) {
      if (mentions_pods(item, depth - 1)) return true;
    }
  } else if (value.is(Value::Type::kObject)) {
    for (const auto& [key, child] : value.members()) {
      if (std::ranges::count(kSigns, key) != 0 || mentions_pods(child, depth - 1)) return true;
    }
  }
  return false;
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
  if (contains(head, "{{ .") || contains(head, "{{- ") || contains(head, "{{ include")) {
    return "this looks like a Helm template that has not been rendered. Run `helm template CHART | "
           "berth COMMAND -f CLUSTER -f -` instead";
  }
  return saving_mishap(head);
}

const Kind* kind_by_content(Value item) {
  const auto field = [](Value object, std::string_view key) {
    return object.is(Value::Type::kObject) ? object[key] : Value();
  };
  if (field(field(item, "spec"), "containers")) return find_kind("Pod", "v1");
  const Value status = field(item, "status");
  if (field(status, "nodeInfo") || field(status, "allocatable")) return find_kind("Node", "v1");
  return nullptr;
}

const Kind* kind_by_path(std::string_view path) {
  const std::vector<std::string_view> parts = split(path, "/");
  const std::string_view file = parts.back();
  const Kind* by_folder = parts.size() > 1 ? kind_of_collection(parts[parts.size() - 2]) : nullptr;
  return by_folder != nullptr ? by_folder : kind_of_collection(file.substr(0, file.find('.')));
}

bool may_make_pods(Value object) {
  constexpr int kDepth = 6;
  const std::string_view api_version = object["apiVersion"].string();
  const bool is_custom = contains(api_version, ".") && !contains(api_version, ".k8s.io/");
  return (is_custom || contains(api_version, "x-k8s.io/")) && mentions_pods(object["spec"], kDepth);
}

}  // namespace berth::kube
