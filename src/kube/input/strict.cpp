#include "kube/input/strict.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/spelling.h"
#include "kube/input/recognition.h"

namespace berth::kube {
namespace {

// A custom resource's group has a dot in it, so any other is Kubernetes' own or a slip.
bool can_be_custom(std::string_view group) { return group.find('.') != std::string_view::npos; }

bool is_slip_for_group(std::string_view group, std::string_view right) {
  if (!can_be_custom(group) || group == fmt::format("{}.k8s.io", right.empty() ? "core" : right)) {
    return true;
  }
  return nearest_word(group, std::array{right}).has_value();
}

std::string wrong_version(const Kind& kind, Value version, std::string_view why) {
  return fmt::format("{} {} in \"{}\" (did you mean {}?)", why, kind.name, version.string(),
                     kind.api_version);
}

[[noreturn]] void refuse_group(const Kind& kind, Value version) {
  version.fail(wrong_version(kind, version, "there is no kind"));
}

// Of those that berth reads, the kinds that an object of this group may have been meant for.
std::vector<std::string_view> kinds_within_reach(std::string_view name, std::string_view group) {
  const std::string lower = absl::AsciiStrToLower(std::string(name));
  std::vector<std::string_view> names;
  for (const Kind& kind : known_kinds()) {
    const bool differs_in_case = lower == absl::AsciiStrToLower(std::string(kind.name));
    if (kind.name != name &&
        (differs_in_case || !can_be_custom(group) || group == api_group(kind.api_version))) {
      names.push_back(kind.name);
    }
  }
  return names;
}

// Why no supported release takes the object in its version. Empty if one does.
std::string removed_version(const Kind& kind, Value stated) {
  const std::string_view version = text_of(stated);
  // Supported releases still serve the earlier versions for devices and groups.
  if (version == kind.api_version || kind.api_version == kDevicesApi || kind.is_add_on()) {
    return "";
  }
  const bool is_early = version.find("beta") != std::string_view::npos ||
                        version.find("alpha") != std::string_view::npos;
  if (!is_early) return "";
  return wrong_version(kind, stated, "no supported release of Kubernetes serves");
}

std::string singular_in_lower_case(std::string_view key) {
  if (key.ends_with('s')) key.remove_suffix(1);
  return absl::AsciiStrToLower(std::string(key));
}

std::vector<Value> fields_at(Value object, const FieldPath& path) {
  std::vector<Value> reached{object};
  for (const std::string& key : path) {
    for (const Value each : std::exchange(reached, {})) {
      if (key != "*") {
        reached.push_back(field_of(each, key));
      } else if (each.is(Value::Type::kArray)) {
        for (const Value item : each.items()) reached.push_back(item);
      } else if (each.is(Value::Type::kObject)) {
        for (const Value::Member& member : each.members()) reached.push_back(member.value);
      }
    }
  }
  return reached;
}

// berth does not know all of an operator's fields, so this is no more than a suspicion.
void find_near_miss(Value object, const FieldPath& path, std::vector<Notice>& found) {
  if (path.empty() || path.front() != "spec") return;
  for (const std::string& wanted : path) {
    if (!object.is(Value::Type::kObject)) return;
    if (!object.has(wanted)) {
      for (const auto& [key, value] : object.members()) {
        if (singular_in_lower_case(key) != singular_in_lower_case(wanted)) continue;
        std::string sentence =
            fmt::format("{} is not read (did you mean {}?)", value.path(), wanted);
        if (std::ranges::count(found, sentence, &Notice::sentence) == 0) {
          found.push_back({std::move(sentence)});
        }
      }
    }
    object = object[wanted];
  }
}

}  // namespace

std::vector<Notice> check_manifest(const Kind& kind, Value object, bool skips_spec) {
  const Value stated = object["apiVersion"];
  const std::string removed = removed_version(kind, stated);
  const ApiType* type = kind.makes_pods() ? find_api_type(kind.name) : nullptr;
  // Published manifests still have such budgets beside workloads that are worth an answer.
  if (type == nullptr) {
    return removed.empty() ? std::vector<Notice>() : std::vector{Notice{removed}};
  }
  if (!removed.empty()) stated.fail(removed);
  const std::string_view version = text_of(stated);
  // oc moves OpenShift's kinds from v1 to their groups.
  const bool is_moved = kind.name == "DeploymentConfig" && version == "v1";
  if (!version.empty() && version != kind.api_version && !is_moved) refuse_group(kind, stated);
  return check_fields(
      object, {.holds = ApiField::Holds::kObject, .type = type},
      kind.name == "DeploymentConfig" ? Strictness::kOpenShift : Strictness::kKubectl, skips_spec);
}

std::vector<Notice> check_manifest(const CustomKind& kind, Value object) {
  std::vector<Notice> unevaluated;
  if (!kind.makes_pods() && kind.types.empty()) return unevaluated;
  check_fields(object["metadata"], *parse_api_field("ObjectMeta"));
  for (const auto& [path, expected] : kind.types) {
    for (const Value field : fields_at(object, path)) {
      std::ranges::move(check_fields(field, expected), std::back_inserter(unevaluated));
    }
  }
  for (const FieldRead& read : kind.reads) find_near_miss(object, read.path, unevaluated);
  return unevaluated;
}

void check_other_kind(Value object) {
  const Value kind = object["kind"];
  const std::string_view name = kind.string();
  const std::string_view version = text_of(object["apiVersion"]);
  const std::string_view group = api_group(version);
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-'; };
  if (!version.empty() && !std::ranges::all_of(name, is_plain)) {
    kind.fail(
        fmt::format("\"{}\" is no kind: one has only ASCII letters, digits and hyphens", name));
  }
  const Kind* namesake = find_kind(name, "");
  if (namesake != nullptr && is_slip_for_group(group, api_group(namesake->api_version))) {
    refuse_group(*namesake, object["apiVersion"]);
  }
  // One that is written by hand may have a status, as a running pod does.
  if (!object.has("metadata") || field_of(object["metadata"], "uid")) return;
  if (const auto meant = nearest_word(name, kinds_within_reach(name, group))) {
    kind.fail(fmt::format("there is no kind \"{}\" (did you mean {}?)", name, *meant));
  }
  if (is_new(object) && !version.empty() && !can_be_custom(group) && holds_containers(object)) {
    kind.fail(fmt::format("there is no kind \"{}\" in \"{}\"", name, version));
  }
}

}  // namespace berth::kube
