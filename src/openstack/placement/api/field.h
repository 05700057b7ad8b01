#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "document/value.h"
#include "openstack/common/uuid.h"

namespace berth::placement {

struct Pattern {
  std::string_view regex;  // Only for messages.
  bool (*matches)(std::string_view text);
};

// 'text', as Python prints it.
std::string python_quoted(std::string_view text);
std::string python_list(const std::vector<std::string>& texts);
// jsonschema's complaint about keys that an object may not have. `patterns` are those that it may.
std::string unexpected_keys(std::vector<std::string> keys,
                            const std::vector<std::string>& patterns);

// A place in a request's body that is checked as it is read. What fails is refused with 400, in the
// words of Python's jsonschema, which Placement passes on to its clients.
class Field {
 public:
  using Names = std::vector<std::string_view>;
  using EntryVisitor = std::function<void(std::string_view key, const Field& value)>;

  explicit Field(Value body) : value_(body) {}

  // An object with these properties and no others.
  const Field& properties(const Names& required, const Names& optional = {}) const;
  bool has(std::string_view name) const { return value_.has(name); }
  Field operator[](std::string_view name) const;

  // An object whose keys all match.
  void entries(const Pattern& keys, std::size_t least, const EntryVisitor& visit) const;
  // The same, but other keys are let through, and their values are not looked at.
  void entries(const Pattern& keys, std::size_t least, const EntryVisitor& visit,
               const std::function<void(std::string_view key)>& other) const;
  void items(std::size_t least, const std::function<void(const Field&)>& visit) const;

  bool is_null() const { return !value_; }
  std::int64_t integer(std::int64_t least = std::numeric_limits<std::int64_t>::min(),
                       std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  double number(double most) const;
  std::string_view text(std::size_t shortest, std::size_t longest,
                        const Pattern* pattern = nullptr) const;
  openstack::Uuid uuid() const;

  // The message is put after the value.
  [[noreturn]] void fail(std::string_view keyword, std::string_view message) const;

 private:
  Field below(Value value, std::string_view keyword, std::string_view name) const;
  void expect(Value::Type type, std::string_view name) const;
  [[noreturn]] void refuse(std::string_view keyword, std::string_view message) const;

  Value value_;
  std::string schema_path_;
};

}  // namespace berth::placement
