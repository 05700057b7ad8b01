#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/error.h"
#include "document/tape.h"

namespace berth {

// A field that is missing, or holds the wrong thing. The message starts with the field's path.
class FieldError : public InputError {
 public:
  explicit FieldError(const std::string& message, std::string field = "")
      : InputError(message), path(std::move(field)) {}

  // As Value::path() gives it.
  std::string path;
};

// Text that is not JSON.
class SyntaxError : public InputError {
 public:
  SyntaxError(const std::string& cause, std::size_t at) : InputError(cause), offset(at) {}
  std::size_t offset;
};

// A place in a parsed document, valid while its JsonParser is left alone.
//
// A missing field reads as null, and null reads as empty, zero or false, so that a decoder can go
// straight to `pod["spec"]["nodeName"].string()`. Any other wrong type throws FieldError.
class Value {
 public:
  enum class Type : std::uint8_t { kNull, kBoolean, kInteger, kReal, kString, kArray, kObject };
  struct Member;
  template <typename Item>
  class Range;

  Value() = default;

  Type type() const { return static_cast<Type>(root_and_type_ & kTypeMask); }
  bool is(Type wanted) const { return type() == wanted; }
  explicit operator bool() const { return !is(Type::kNull); }

  // Of two fields with one name, the last.
  Value operator[](std::string_view key) const;
  // Throws unless the field is there and not null.
  Value require(std::string_view key) const;
  // Whether the field is there, even as null.
  bool has(std::string_view key) const;

  std::string_view string() const {
    if (is(Type::kString)) return tape_->text(at_);
    if (*this) fail_for_type("text");
    return {};
  }
  std::int64_t integer(std::int64_t absent = 0) const;
  double real(double absent = 0) const;
  bool boolean(bool absent = false) const;

  // Of an array or an object.
  std::size_t size() const;
  Range<Value> items() const;
  Range<Member> members() const;

  // As compact JSON.
  std::string json() const;
  // Appends bytes that are the same for two values only if the values are. Far quicker than json().
  // The strings `left_out`, which lie within it in this order, count as any string would.
  void append_identity(std::string& out, std::span<const Value> left_out = {}) const;

  // As in `spec.containers[0].name`. It is worked out by a search from the root: for errors only.
  std::string path() const;
  [[noreturn]] void fail(std::string_view cause) const;
  // The same place, as the root of the paths of all that is below it.
  Value as_root() const;

 private:
  friend class JsonParser;

  static constexpr int kTypeBits = 3;
  static constexpr std::uint32_t kTypeMask = (1 << kTypeBits) - 1;
  static const std::array<Type, 256> kTypesByTag;

  Value(const Tape* tape, std::uint32_t at, std::uint32_t root_and_type)
      : tape_(tape), at_(at), root_and_type_(root_and_type) {}

  // Another place under the same root.
  Value moved_to(std::uint32_t at) const {
    const Type there = kTypesByTag[static_cast<unsigned char>(tape_->tag(at))];
    return {tape_, at, (root_and_type_ & ~kTypeMask) | static_cast<std::uint32_t>(there)};
  }
  // Where the field's value is, or 0.
  std::uint32_t find(std::string_view key) const;
  [[noreturn]] void fail_for_type(std::string_view wanted) const;

  // In two words, so that it is passed in registers.
  const Tape* tape_ = nullptr;
  std::uint32_t at_ = 0;
  std::uint32_t root_and_type_ = 0;
};

struct Value::Member {
  std::string_view key;
  Value value;
};

template <typename Item>
class Value::Range {
 public:
  struct End {};

  Range(Value parent, std::uint32_t next, std::uint32_t end)
      : parent_(parent), next_(next), end_(end) {}

  Range begin() const { return *this; }
  static End end() { return {}; }
  bool operator==(End) const { return next_ == end_; }
  Item operator*() const {
    if constexpr (kHasKeys) {
      return {parent_.tape_->text(next_), parent_.moved_to(next_ + 1)};
    } else {
      return parent_.moved_to(next_);
    }
  }
  Range& operator++() {
    next_ = parent_.tape_->after(kHasKeys ? next_ + 1 : next_);
    return *this;
  }

 private:
  static constexpr bool kHasKeys = std::is_same_v<Item, Member>;

  Value parent_;
  std::uint32_t next_;
  std::uint32_t end_;
};

// Parses one JSON text at a time, reusing its memory.
class JsonParser {
 public:
  static constexpr std::size_t kMaxDepth = 256;

  JsonParser();
  JsonParser(JsonParser&&) noexcept;
  JsonParser& operator=(JsonParser&&) noexcept;
  ~JsonParser();

  // Throws SyntaxError. The text need not outlive the call.
  Value parse(std::string_view text);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth
