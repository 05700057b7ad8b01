#include "kube/input/api_types.h"

#include <absl/container/node_hash_map.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth::kube {
namespace {

constexpr std::string_view kApiTables =
#include "api_fields.txt.inc"
#include "more_api_fields.txt.inc"
    ;

using ApiTypes = absl::node_hash_map<std::string_view, ApiType, TextHash>;

std::optional<ApiField> field_among(const ApiTypes& types, std::string_view text) {
  constexpr auto kScalars =
      std::to_array<std::string_view>({"text", "integer", "boolean", "amount", "any"});
  ApiField field;
  if (text.starts_with('[') && text.ends_with(']')) field.form = ApiField::Form::kList;
  if (text.starts_with('{') && text.ends_with('}')) field.form = ApiField::Form::kMap;
  if (field.form != ApiField::Form::kOne) text = text.substr(1, text.size() - 2);
  field.holds = static_cast<ApiField::Holds>(std::ranges::find(kScalars, text) - kScalars.begin());
  if (field.holds != ApiField::Holds::kObject) return field;
  const auto found = types.find(text);
  if (found == types.end()) return std::nullopt;
  field.type = &found->second;
  return field;
}

ApiTypes read_api_tables() {
  struct Entry {
    ApiType* type;
    std::string_view release;
    std::string_view gate;
    bool is_unevaluated;
    std::string_view key;
    std::string_view holds;
  };
  ApiTypes types;
  std::vector<Entry> entries;
  ApiType* type = nullptr;
  std::string_view release;
  std::string_view gate;
  bool is_unevaluated = false;
  bool is_inert = false;
  for (const std::string_view line : split(kApiTables, "\n")) {
    if (line.empty() || line.starts_with('#')) continue;
    if (!line.starts_with(' ')) {
      release = gate = {};
      is_unevaluated = is_inert = false;
    }
    for (const std::string_view word : split(trim(line), " ")) {
      if (const std::size_t colon = word.find(':'); colon != std::string_view::npos) {
        entries.push_back(
            {type, release, gate, is_unevaluated, word.substr(0, colon), word.substr(colon + 1)});
      } else if (word.starts_with("1.")) {
        release = word;
      } else if (word.starts_with("gate=")) {
        gate = word.substr(word.find('=') + 1);
      } else if (word == "unevaluated") {
        is_unevaluated = true;
      } else if (word == "inert") {
        is_inert = true;
      } else {
        type = &types[word];
        type->name = word;
        type->is_inert |= is_inert;
      }
    }
  }
  for (const Entry& entry : entries) {
    ApiField field = field_among(types, entry.holds).value();
    field.release = Version::parse(entry.release, {});
    field.is_unevaluated = entry.is_unevaluated;
    field.gate = entry.gate;
    if (entry.type->fields.insert_or_assign(entry.key, field).second) {
      entry.type->keys.push_back(entry.key);
    }
  }
  return types;
}

const ApiTypes& api_types() {
  static const ApiTypes types = read_api_tables();
  return types;
}

}  // namespace

const ApiType* find_api_type(std::string_view name) {
  const auto found = api_types().find(name);
  return found != api_types().end() ? &found->second : nullptr;
}

std::optional<ApiField> parse_api_field(std::string_view text) {
  return field_among(api_types(), text);
}

}  // namespace berth::kube
