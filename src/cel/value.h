#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ledger/quantity.h"

namespace berth::cel {

struct ScaledQuantity;
struct SemanticVersion;

enum class Type : std::uint8_t {
  kNull,
  kBool,
  kInt,
  kUint,
  kDouble,
  kString,
  kList,
  kMap,
  kOptional,
  kQuantity,
  kVersion,
  kType,
  kError,
};

// As CEL's messages spell it.
std::string_view name_of(Type type);

// What an expression takes and gives. It is immutable, and cheap to copy.
class Value {
 public:
  using Entries = std::vector<std::pair<std::string, Value>>;
  using Pair = std::pair<Value, Value>;

  // CEL's null.
  Value() = default;
  static Value of(bool truth) { return {Type::kBool, truth}; }
  static Value of(std::int64_t number) { return {Type::kInt, number}; }
  static Value of(std::uint64_t number) { return {Type::kUint, number}; }
  static Value of(double number) { return {Type::kDouble, number}; }
  static Value of(Type type) { return {Type::kType, type}; }
  // As a client reads it back from the API server, in its canonical form.
  static Value of(Quantity quantity);
  static Value of(const ScaledQuantity& quantity);
  static Value of(SemanticVersion version);
  static Value text(std::string text);
  // An error if the text is no semantic version.
  static Value version(std::string_view text);
  static Value list(std::vector<Value> items);
  // Of entries with the same key, the last counts.
  static Value map(Entries entries);
  // To select a key that is not among the entries gives `missing`, and `has` finds it. `in`, `size`
  // and the macros see only the entries.
  static Value map(Entries entries, Value missing);
  // The keys must be all bools, all ints, all uints or all strings.
  static Value map_of_pairs(std::vector<Pair> pairs, std::optional<Value> missing = std::nullopt);
  static Value some(Value content);
  static Value none() { return {Type::kOptional, std::shared_ptr<const void>()}; }
  static Value failure(std::string message);
  static Value unsupported(std::string message);

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  std::string_view type_name() const { return name_of(type_); }
  std::optional<bool> as_bool() const;
  // Null unless this is an error.
  const std::string* error() const;
  // An error that is this evaluator's own: Kubernetes may well have an answer.
  bool is_unsupported() const;
  // The steps that it takes to visit all of the value. A part that is shared counts each time.
  std::uint64_t weight() const { return weight_; }
  // How many lists, maps and optionals lie within one another in it.
  int depth() const { return depth_; }

  // Each of these requires a value of its type.
  bool truth() const { return std::get<bool>(data_); }
  std::int64_t integer() const { return std::get<std::int64_t>(data_); }
  std::uint64_t natural() const { return std::get<std::uint64_t>(data_); }
  double real() const { return std::get<double>(data_); }
  Type denoted_type() const { return std::get<Type>(data_); }
  const std::string& str() const;
  const ScaledQuantity& quantity() const;
  const SemanticVersion& semantic_version() const;
  std::span<const Value> items() const;
  // In the order of their keys.
  std::span<const Pair> pairs() const;
  // Null if the map has no such entry. A number finds an equal number of another type.
  const Value* find(const Value& key) const;
  // Null if the map has no value for missing keys.
  const Value* missing() const;
  // Null if the optional is empty.
  const Value* content() const;

 private:
  using Data =
      std::variant<bool, std::int64_t, std::uint64_t, double, Type, std::shared_ptr<const void>>;

  Value(Type type, Data data) : data_(std::move(data)), type_(type) {}

  template <typename T>
  static Value boxed(Type type, T payload, std::uint64_t weight, int depth = 0);
  template <typename T>
  const T* box() const;

  Data data_;
  std::uint32_t weight_ = 1;
  std::uint16_t depth_ = 0;
  Type type_ = Type::kNull;
};

}  // namespace berth::cel
