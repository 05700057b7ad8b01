#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace berth {
class Value;
}

namespace berth::nova {

// A value of a type that only the user knows, such as one of a host's `stats` or an operand of a
// query. It compares and prints as it would in Python, since Nova's verdicts depend on that.
class Datum {
 public:
  struct Entry;
  using List = std::vector<Datum>;
  using Mapping = std::vector<Entry>;
  using Content =
      std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Mapping>;

  Datum();
  explicit Datum(Content content);
  static Datum from(Value value);

  bool is_none() const { return content_.index() == 0; }
  const std::string* text() const { return std::get_if<std::string>(&content_); }
  const List* list() const { return std::get_if<List>(&content_); }
  // None if there is no such entry. A text that holds a JSON object is looked into.
  Datum operator[](std::string_view key) const;

  bool truth() const;
  std::string str() const;
  std::string repr() const;

  bool operator==(const Datum& other) const;
  // Unordered unless both are numbers or both are texts.
  std::partial_ordering operator<=>(const Datum& other) const;

 private:
  Content content_;
};

struct Datum::Entry {
  std::string key;
  Datum value;

  bool operator==(const Entry&) const = default;
};

}  // namespace berth::nova
