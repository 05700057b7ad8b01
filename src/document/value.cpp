#include "document/value.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <cstring>

#include "document/json_fault.h"
#include "document/writer.h"

namespace berth {

// Reads simdjson's tape, the flat form of a parsed document that it describes in doc/tape.md.
struct Tape {
  using Ref = simdjson::internal::tape_ref;
  using Tag = simdjson::internal::tape_type;

  static Ref ref(const Value& within, std::uint32_t at) {
    return {static_cast<const simdjson::dom::document*>(within.document_), at};
  }
  static Ref ref(const Value& value) { return ref(value, value.at_); }

  static Value at(Value within, std::uint32_t at) {
    within.at_ = at;
    switch (ref(within).tape_ref_type()) {
      case Tag::START_OBJECT: within.type_ = Value::Type::kObject; break;
      case Tag::START_ARRAY: within.type_ = Value::Type::kArray; break;
      case Tag::STRING: within.type_ = Value::Type::kString; break;
      case Tag::INT64: within.type_ = Value::Type::kInteger; break;
      case Tag::UINT64:
      case Tag::DOUBLE: within.type_ = Value::Type::kReal; break;
      case Tag::TRUE_VALUE:
      case Tag::FALSE_VALUE: within.type_ = Value::Type::kBoolean; break;
      default: within.type_ = Value::Type::kNull;
    }
    return within;
  }

  static std::uint32_t after(const Value& within, std::uint32_t at) {
    return static_cast<std::uint32_t>(ref(within, at).after_element());
  }

  // Where the field's value is, or 0.
  static std::uint32_t find(const Value& object, std::string_view key) {
    std::uint32_t found = 0;
    const std::uint32_t end = after(object, object.at_) - 1;
    for (std::uint32_t at = object.at_ + 1; at != end; at = after(object, at + 1)) {
      if (ref(object, at).get_string_view() == key) found = at + 1;
    }
    return found;
  }

  // The tags and numbers, then the strings, which lie in a row, each behind its length.
  static void append_identity(const Value& value, std::string& out) {
    const std::uint32_t end = after(value, value.at_);
    const std::size_t start = out.size();
    out.resize(start + std::size_t{end - value.at_} * 5);
    char* next = &out[start];
    std::uint32_t first_string = 0;
    std::uint32_t last_string = 0;
    for (std::uint32_t at = value.at_; at != end; ++at) {
      const Ref here = ref(value, at);
      const Tag tag = here.tape_ref_type();
      *next++ = static_cast<char>(tag);
      if (tag == Tag::STRING) {
        if (first_string == 0) first_string = at;
        last_string = at;
      } else if (tag == Tag::INT64 || tag == Tag::UINT64 || tag == Tag::DOUBLE) {
        const auto bits = here.next_tape_value<std::uint64_t>();
        std::memcpy(next, &bits, sizeof bits);
        next += sizeof bits;
        ++at;
      }
    }
    out.resize(next - out.data());
    if (first_string == 0) return;
    const char* const from = ref(value, first_string).get_c_str() - sizeof(std::uint32_t);
    const std::string_view last = ref(value, last_string).get_string_view();
    out.append(from, last.data() + last.size() - from);
  }

  static bool holds(const Value& outer, const Value& inner) {
    return outer.at_ <= inner.at_ && inner.at_ < after(outer, outer.at_);
  }
};

namespace {

[[noreturn]] void wrong_type(const Value& value, std::string_view wanted) {
  constexpr std::size_t kLongestShown = 80;
  std::string found = value.is(Value::Type::kObject)  ? "a mapping"
                      : value.is(Value::Type::kArray) ? "a list"
                                                      : value.json();
  if (found.size() > kLongestShown) found = "a long text";
  const bool quoting_helps = wanted == "text" && !found.starts_with("a ");
  value.fail(fmt::format("expected {}, found {}{}", wanted, found,
                         quoting_helps ? " (put it in quotes)" : ""));
}

}  // namespace

template <>
Value Value::Range<Value>::operator*() const {
  return Tape::at(parent_, next_);
}

template <>
Value::Range<Value>& Value::Range<Value>::operator++() {
  next_ = Tape::after(parent_, next_);
  return *this;
}

template <>
Value::Member Value::Range<Value::Member>::operator*() const {
  return {Tape::ref(parent_, next_).get_string_view(), Tape::at(parent_, next_ + 1)};
}

template <>
Value::Range<Value::Member>& Value::Range<Value::Member>::operator++() {
  next_ = Tape::after(parent_, next_ + 1);
  return *this;
}

Value Value::operator[](std::string_view key) const {
  if (is(Type::kObject)) {
    if (const std::uint32_t found = Tape::find(*this, key)) return Tape::at(*this, found);
  } else if (*this) {
    wrong_type(*this, "a mapping");
  }
  Value missing = *this;  // It keeps its parent's place, for errors.
  missing.type_ = Type::kNull;
  return missing;
}

Value Value::require(std::string_view key) const {
  const Value field = (*this)[key];
  if (!field) fail(fmt::format("{} is missing", key));
  return field;
}

bool Value::has(std::string_view key) const {
  return is(Type::kObject) && Tape::find(*this, key) != 0;
}

std::string_view Value::string() const {
  if (is(Type::kString)) return Tape::ref(*this).get_string_view();
  if (*this) wrong_type(*this, "text");
  return {};
}

std::int64_t Value::integer(std::int64_t absent) const {
  if (is(Type::kInteger)) return Tape::ref(*this).next_tape_value<std::int64_t>();
  if (*this) wrong_type(*this, "a whole number");
  return absent;
}

double Value::real(double absent) const {
  if (!*this) return absent;
  if (is(Type::kInteger)) return static_cast<double>(integer());
  if (!is(Type::kReal)) wrong_type(*this, "a number");
  const Tape::Ref ref = Tape::ref(*this);
  return ref.is_double() ? ref.next_tape_value<double>()
                         : static_cast<double>(ref.next_tape_value<std::uint64_t>());
}

bool Value::boolean(bool absent) const {
  if (is(Type::kBoolean)) return Tape::ref(*this).is_true();
  if (*this) wrong_type(*this, "true or false");
  return absent;
}

std::size_t Value::size() const {
  if (is(Type::kArray) || is(Type::kObject)) return Tape::ref(*this).scope_count();
  if (*this) wrong_type(*this, "a list or a mapping");
  return 0;
}

Value::Range<Value> Value::items() const {
  if (is(Type::kArray)) return {*this, at_ + 1, Tape::after(*this, at_) - 1};
  if (*this) wrong_type(*this, "a list");
  return {*this, 0, 0};
}

Value::Range<Value::Member> Value::members() const {
  if (is(Type::kObject)) return {*this, at_ + 1, Tape::after(*this, at_) - 1};
  if (*this) wrong_type(*this, "a mapping");
  return {*this, 0, 0};
}

std::string Value::json() const {
  Writer writer;
  writer.value(*this);
  return writer.take();
}

void Value::append_identity(std::string& out) const {
  if (*this) {
    Tape::append_identity(*this, out);
  } else {
    out += 'n';
  }
}

std::string Value::path() const {
  std::string path;
  if (document_ == nullptr) return path;
  for (Value here = Tape::at(*this, root_); here.at_ != at_;) {
    if (here.is(Type::kObject)) {
      for (const auto& [key, child] : here.members()) {
        if (!Tape::holds(child, *this)) continue;
        path += fmt::format("{}{}", path.empty() ? "" : ".", key);
        here = child;
      }
    } else {
      std::size_t position = 0;
      for (const Value child : here.items()) {
        if (Tape::holds(child, *this)) {
          path += fmt::format("[{}]", position);
          here = child;
        }
        ++position;
      }
    }
  }
  return path;
}

void Value::fail(std::string_view cause) const {
  const std::string place = path();
  throw FieldError(place.empty() ? std::string(cause) : fmt::format("{}: {}", place, cause));
}

Value Value::as_root() const {
  Value root = *this;
  root.root_ = at_;
  return root;
}

struct JsonParser::State {
  simdjson::dom::parser parser;
};

JsonParser::JsonParser() : state_(std::make_unique<State>()) {
  if (state_->parser.allocate(0, kMaxDepth) != simdjson::SUCCESS) throw std::bad_alloc();
}
JsonParser::JsonParser(JsonParser&&) noexcept = default;
JsonParser& JsonParser::operator=(JsonParser&&) noexcept = default;
JsonParser::~JsonParser() = default;

Value JsonParser::parse(std::string_view text) {
  const simdjson::error_code error =
      state_->parser.parse(text.empty() ? "" : text.data(), text.size()).error();
  if (error == simdjson::DEPTH_ERROR) {
    throw SyntaxError(fmt::format("nested deeper than the limit of {} levels", kMaxDepth), 0);
  }
  if (error != simdjson::SUCCESS) throw find_json_fault(text, simdjson::error_message(error));
  Value root;
  root.document_ = &state_->parser.doc;
  return Tape::at(root, 1).as_root();
}

}  // namespace berth
