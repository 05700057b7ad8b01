#include "cel/value.h"

#include <algorithm>
#include <limits>

#include "cel/comparison.h"
#include "cel/limits.h"
#include "cel/scaled_quantity.h"
#include "cel/semantic_version.h"

namespace berth::cel {
namespace {

struct MapBox {
  std::vector<Value::Pair> pairs;
  std::optional<Value> missing;
};

struct ErrorBox {
  std::string message;
  bool is_unsupported = false;
};

bool key_precedes(const Value& a, const Value& b) { return std::is_lt(order(a, b)); }

std::vector<Value::Pair> with_text_keys(Value::Entries entries) {
  std::vector<Value::Pair> pairs;
  pairs.reserve(entries.size());
  for (auto& [key, value] : entries) {
    pairs.emplace_back(Value::text(std::move(key)), std::move(value));
  }
  return pairs;
}

}  // namespace

std::string_view name_of(Type type) {
  switch (type) {
    case Type::kNull: return "null_type";
    case Type::kBool: return "bool";
    case Type::kInt: return "int";
    case Type::kUint: return "uint";
    case Type::kDouble: return "double";
    case Type::kString: return "string";
    case Type::kList: return "list";
    case Type::kMap: return "map";
    case Type::kOptional: return "optional_type";
    case Type::kQuantity: return "kubernetes.Quantity";
    case Type::kVersion: return "kubernetes.Semver";
    case Type::kType: return "type";
    case Type::kError: break;
  }
  return "error";
}

template <typename T>
Value Value::boxed(Type type, T payload, std::uint64_t weight, int depth) {
  Value value(type, std::shared_ptr<const void>(std::make_shared<T>(std::move(payload))));
  value.weight_ = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(weight, std::numeric_limits<std::uint32_t>::max()));
  value.depth_ = static_cast<std::uint16_t>(depth);
  return value;
}

template <typename T>
const T* Value::box() const {
  return static_cast<const T*>(std::get<std::shared_ptr<const void>>(data_).get());
}

Value Value::of(Quantity quantity) { return parse_quantity(quantity.str()); }

Value Value::of(const ScaledQuantity& quantity) { return boxed(Type::kQuantity, quantity, 1); }

Value Value::of(SemanticVersion version) {
  std::uint64_t weight = 1;
  for (const std::string& part : version.prerelease) weight += steps_for_bytes(part.size());
  return boxed(Type::kVersion, std::move(version), weight);
}

Value Value::text(std::string text) {
  const std::uint64_t weight = steps_for_bytes(text.size());
  return boxed(Type::kString, std::move(text), weight);
}

Value Value::version(std::string_view text) { return parse_version(text); }

Value Value::list(std::vector<Value> items) {
  std::uint64_t weight = 1;
  int depth = 0;
  for (const Value& item : items) {
    weight += item.weight();
    depth = std::max(depth, item.depth());
  }
  return boxed(Type::kList, std::move(items), weight, depth + 1);
}

Value Value::map(Entries entries) { return map_of_pairs(with_text_keys(std::move(entries))); }

Value Value::map(Entries entries, Value missing) {
  return map_of_pairs(with_text_keys(std::move(entries)), std::move(missing));
}

Value Value::map_of_pairs(std::vector<Pair> pairs, std::optional<Value> missing) {
  std::ranges::stable_sort(pairs, key_precedes, &Pair::first);
  MapBox map{.missing = std::move(missing)};
  map.pairs.reserve(pairs.size());
  std::uint64_t weight = 1;
  int depth = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const bool is_replaced =
        i + 1 < pairs.size() && !key_precedes(pairs[i].first, pairs[i + 1].first);
    if (is_replaced) continue;
    weight += pairs[i].first.weight() + pairs[i].second.weight();
    depth = std::max(depth, pairs[i].second.depth());
    map.pairs.push_back(std::move(pairs[i]));
  }
  return boxed(Type::kMap, std::move(map), weight, depth + 1);
}

Value Value::some(Value content) {
  const std::uint64_t weight = 1 + content.weight();
  const int depth = 1 + content.depth();
  return boxed(Type::kOptional, std::move(content), weight, depth);
}

Value Value::failure(std::string message) {
  return boxed(Type::kError, ErrorBox{std::move(message), false}, 1);
}

Value Value::unsupported(std::string message) {
  return boxed(Type::kError, ErrorBox{std::move(message), true}, 1);
}

std::optional<bool> Value::as_bool() const {
  return is(Type::kBool) ? std::optional(truth()) : std::nullopt;
}

const std::string* Value::error() const {
  return is(Type::kError) ? &box<ErrorBox>()->message : nullptr;
}

bool Value::is_unsupported() const { return is(Type::kError) && box<ErrorBox>()->is_unsupported; }

const std::string& Value::str() const { return *box<std::string>(); }
const ScaledQuantity& Value::quantity() const { return *box<ScaledQuantity>(); }
const SemanticVersion& Value::semantic_version() const { return *box<SemanticVersion>(); }
std::span<const Value> Value::items() const { return *box<std::vector<Value>>(); }
std::span<const Value::Pair> Value::pairs() const { return box<MapBox>()->pairs; }
const Value* Value::content() const { return box<Value>(); }

const Value* Value::find(const Value& key) const {
  const std::span<const Pair> all = pairs();
  if (all.empty()) return nullptr;
  const std::optional<Value> wanted = exactly_as(all.front().first.type(), key);
  if (!wanted) return nullptr;
  const auto found = std::ranges::lower_bound(all, *wanted, key_precedes, &Pair::first);
  return found == all.end() || key_precedes(*wanted, found->first) ? nullptr : &found->second;
}

const Value* Value::missing() const {
  const std::optional<Value>& missing = box<MapBox>()->missing;
  return missing ? &*missing : nullptr;
}

}  // namespace berth::cel
