#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/text_hash.h"
#include "kube/model/features.h"

// The fields that the supported releases have in pods, workloads, nodes and storage. The tables are
// api_fields.txt and more_api_fields.txt.

namespace berth::kube {

struct ApiType;

struct ApiField {
  enum class Holds : std::uint8_t { kText, kInteger, kBoolean, kAmount, kAny, kObject };
  enum class Form : std::uint8_t { kOne, kList, kMap };

  Holds holds = Holds::kAny;
  Form form = Form::kOne;
  // Of an object.
  const ApiType* type = nullptr;
  // The release that brought it, unless the oldest that berth supports has it.
  std::optional<Version> release;
  // If set, `release` is the first that has this gate on by default, and the field needs it.
  std::string_view gate;
  // It bears on where pods go, but berth does not evaluate it.
  bool is_unevaluated = false;
};

struct ApiType {
  std::string_view name;
  absl::flat_hash_map<std::string_view, ApiField, TextHash> fields;
  // Those of the fields, in the order of the tables.
  std::vector<std::string_view> keys;
  // Nothing in it can bear on where a pod goes.
  bool is_inert = false;
};

// Null if there is no such type.
const ApiType* find_api_type(std::string_view name);
// Takes a type as the tables write it: Affinity, [Container], {text}.
std::optional<ApiField> parse_api_field(std::string_view text);

}  // namespace berth::kube
