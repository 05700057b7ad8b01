#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ledger/quantity.h"

namespace berth::cel {

// What an expression takes and gives. It is immutable, and cheap to copy.
class Value {
 public:
  using Entries = std::vector<std::pair<std::string, Value>>;

  Value() = default;
  static Value of(bool truth);
  static Value of(std::int64_t number);
  static Value of(Quantity quantity);
  static Value text(std::string text);
  // An error if the text is no semantic version.
  static Value version(std::string_view text);
  static Value list(std::vector<Value> items);
  static Value map(Entries entries);
  // A key that is not among the entries gives `missing`.
  static Value map(Entries entries, Value missing);

  std::optional<bool> as_bool() const;
  // Null unless this is an error.
  const std::string* error() const;
  // An error that is this evaluator's own: Kubernetes may well have an answer.
  bool is_unsupported() const;
  std::string_view type_name() const;

 private:
  std::variant<std::monostate, bool, std::int64_t, std::shared_ptr<const void>> data_;
};

}  // namespace berth::cel
