#include "openstack/placement/api/field.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "document/writer.h"
#include "openstack/common/words.h"
#include "openstack/placement/api/refusal.h"

namespace berth::placement {
namespace {

using Type = Value::Type;

std::string python_repr(Value value) {
  std::vector<std::string> parts;
  switch (value.type()) {
    case Type::kNull: return "None";
    case Type::kBoolean: return value.boolean() ? "True" : "False";
    case Type::kString: return python_quoted(value.string());
    case Type::kArray:
      for (const Value item : value.items()) parts.push_back(python_repr(item));
      return "[" + join(parts, ", ") + "]";
    case Type::kObject:
      for (const auto& [key, item] : value.members()) {
        parts.push_back(python_quoted(key) + ": " + python_repr(item));
      }
      return "{" + join(parts, ", ") + "}";
    default: return value.json();
  }
}

bool among(const Field::Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

}  // namespace

std::string python_quoted(std::string_view text) { return fmt::format("'{}'", text); }

std::string python_list(const std::vector<std::string>& texts) {
  return texts.empty() ? "" : python_quoted(join(texts, "', '"));
}

std::string unexpected_keys(std::vector<std::string> keys,
                            const std::vector<std::string>& patterns) {
  std::ranges::sort(keys);
  const bool one = keys.size() == 1;
  if (patterns.empty()) {
    return fmt::format("Additional properties are not allowed ({} {} unexpected)",
                       python_list(keys), one ? "was" : "were");
  }
  return fmt::format("{} {} not match any of the regexes: {}", python_list(keys),
                     one ? "does" : "do", python_list(patterns));
}

void Field::refuse(std::string_view keyword, std::string_view message) const {
  const std::string place = value_.path();
  throw refusal(400, "JSON does not validate: {}  Failed validating '{}' in schema{}{}", message,
                keyword, schema_path_, place.empty() ? "" : ", at " + place);
}

void Field::fail(std::string_view keyword, std::string_view message) const {
  refuse(keyword, fmt::format("{} {}", python_repr(value_), message));
}

void Field::expect(Type type, std::string_view name) const {
  if (!value_.is(type)) fail("type", fmt::format("is not of type '{}'", name));
}

Field Field::below(Value value, std::string_view keyword, std::string_view name) const {
  Field field(value);
  field.schema_path_.append(schema_path_).append("['").append(keyword).append("']");
  if (!name.empty()) field.schema_path_.append("['").append(name).append("']");
  return field;
}

Field Field::operator[](std::string_view name) const {
  return below(value_[name], "properties", name);
}

const Field& Field::properties(const Names& required, const Names& optional) const {
  expect(Type::kObject, "object");
  std::vector<std::string> faults;
  for (const std::string_view name : required) {
    if (!has(name)) faults.push_back(python_quoted(name) + " is a required property");
  }
  const std::string_view keyword = faults.empty() ? "additionalProperties" : "required";
  std::vector<std::string> extra;
  for (const auto& [key, item] : value_.members()) {
    if (!among(required, key) && !among(optional, key)) extra.emplace_back(key);
  }
  if (!extra.empty()) faults.push_back(unexpected_keys(extra, {}));
  if (!faults.empty()) refuse(keyword, join(faults, "; "));
  return *this;
}

void Field::entries(const Pattern& keys, std::size_t least, const EntryVisitor& visit) const {
  entries(keys, least, visit, [&](std::string_view key) {
    refuse("additionalProperties", unexpected_keys({std::string(key)}, {std::string(keys.regex)}));
  });
}

void Field::entries(const Pattern& keys, std::size_t least, const EntryVisitor& visit,
                    const std::function<void(std::string_view)>& other) const {
  expect(Type::kObject, "object");
  if (value_.size() < least) fail("minProperties", "does not have enough properties");
  for (const auto& [key, item] : value_.members()) {
    if (!keys.matches(key)) other(key);
  }
  for (const auto& [key, item] : value_.members()) {
    if (keys.matches(key)) visit(key, below(item, "patternProperties", keys.regex));
  }
}

void Field::items(std::size_t least, const std::function<void(const Field&)>& visit) const {
  expect(Type::kArray, "array");
  if (value_.size() < least) fail("minItems", "is too short");
  for (const Value item : value_.items()) visit(below(item, "items", ""));
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  // 2.0 is an integer, and so is 1e30.
  const bool whole = value_.is(Type::kReal) && std::trunc(value_.real()) == value_.real();
  if (!whole) expect(Type::kInteger, "integer");
  const std::int64_t number =
      whole ? static_cast<std::int64_t>(std::clamp(value_.real(), -0x1p62, 0x1p62))
            : value_.integer();
  if (number < least) fail("minimum", fmt::format("is less than the minimum of {}", least));
  if (number > most) fail("maximum", fmt::format("is greater than the maximum of {}", most));
  return number;
}

double Field::number(double most) const {
  if (!value_.is(Type::kInteger)) expect(Type::kReal, "number");
  if (value_.real() > most) fail("maximum", fmt::format("is greater than the maximum of {}", most));
  return value_.real();
}

std::string_view Field::text(std::size_t shortest, std::size_t longest,
                             const Pattern* pattern) const {
  expect(Type::kString, "string");
  const std::string_view written = value_.string();
  if (pattern != nullptr && !pattern->matches(written)) {
    fail("pattern", "does not match " + python_quoted(pattern->regex));
  }
  if (openstack::count_characters(written) < shortest) fail("minLength", "is too short");
  if (openstack::count_characters(written) > longest) fail("maxLength", "is too long");
  return written;
}

openstack::Uuid Field::uuid() const {
  expect(Type::kString, "string");
  if (const auto parsed = openstack::Uuid::parse(value_.string())) return *parsed;
  fail("format", "is not a 'uuid'");
}

}  // namespace berth::placement
