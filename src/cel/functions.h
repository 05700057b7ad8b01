#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cel/limits.h"
#include "cel/value.h"

namespace berth::cel {

class Pattern;

class TypeSet {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): most parameters take one type.
  constexpr TypeSet(Type type) : bits_(1U << static_cast<unsigned>(type)) {}

  static constexpr TypeSet all() { return TypeSet(~0U); }

  constexpr TypeSet operator|(TypeSet other) const { return TypeSet(bits_ | other.bits_); }
  constexpr bool has(Type type) const { return (bits_ & TypeSet(type).bits_) != 0; }

 private:
  explicit constexpr TypeSet(unsigned bits) : bits_(bits) {}

  unsigned bits_;
};

inline constexpr TypeSet kAnyType = TypeSet::all();
inline constexpr TypeSet kNumbers = TypeSet(Type::kInt) | Type::kUint | Type::kDouble;

// No overload has more, with its receiver.
inline constexpr std::size_t kMostArguments = 4;

struct Call {
  const Value& operator[](std::size_t index) const { return arguments[index]; }
  // An optional last argument.
  std::int64_t integer_or(std::size_t index, std::int64_t otherwise) const {
    return index < arguments.size() ? arguments[index].integer() : otherwise;
  }

  // The receiver comes first. None is an error.
  std::span<const Value> arguments;
  // The weight of the arguments has been charged. A function charges any work beyond that.
  Meter& meter;
  // Null unless the expression spells out the pattern.
  const Pattern* pattern = nullptr;
  // nullopt unless the text of the expression settles it.
  std::optional<Type> result_type;
};

enum class Style { kGlobal, kMethod, kEither };

struct Overload {
  // That of an operator is cel-go's, such as _+_.
  std::string_view name;
  Style style;
  std::vector<TypeSet> parameters;
  // nullopt if it varies.
  std::optional<Type> result;
  Value (*body)(const Call&);
  // Its second argument is a regular expression.
  bool takes_pattern = false;
  // It does not look into the lists and maps that it is given, so their weight is not charged.
  bool is_shallow = false;
};

std::vector<const Overload*> overloads_named(std::string_view name);

// Calls the overload that takes these arguments.
Value dispatch(std::span<const Overload* const> overloads, const Call& call);

Value no_such_overload();
// The longer message, which names the function and the types.
Value no_overload_for(std::string_view name, std::span<const Value> arguments);

// What `string` makes of a bool, a number or a string.
std::string plain_text(const Value& value);

// Each group is a file.
std::vector<Overload> operators();
std::vector<Overload> conversions();
std::vector<Overload> string_functions();
std::vector<Overload> format_functions();
std::vector<Overload> pattern_functions();
std::vector<Overload> list_functions();
std::vector<Overload> optional_functions();
std::vector<Overload> quantity_functions();
std::vector<Overload> version_functions();

}  // namespace berth::cel
