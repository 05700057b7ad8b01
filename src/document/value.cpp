#include "document/value.h"

#include <fmt/core.h>
#include <simdjson.h>

#include <bit>
#include <cstring>

#include "document/json_fault.h"
#include "document/writer.h"

namespace berth {

namespace {

using Tag = simdjson::internal::tape_type;

constexpr unsigned char byte_of(Tag tag) { return static_cast<unsigned char>(tag); }

static_assert(byte_of(Tag::STRING) == '"' && byte_of(Tag::START_OBJECT) == '{' &&
              byte_of(Tag::START_ARRAY) == '[' && byte_of(Tag::INT64) == 'l' &&
              byte_of(Tag::UINT64) == 'u' && byte_of(Tag::DOUBLE) == 'd');

}  // namespace

constinit const std::array<Value::Type, 256> Value::kTypesByTag = [] {
  std::array<Type, 256> types{};
  types[byte_of(Tag::START_OBJECT)] = Type::kObject;
  types[byte_of(Tag::START_ARRAY)] = Type::kArray;
  types[byte_of(Tag::STRING)] = Type::kString;
  types[byte_of(Tag::INT64)] = Type::kInteger;
  types[byte_of(Tag::UINT64)] = types[byte_of(Tag::DOUBLE)] = Type::kReal;
  types[byte_of(Tag::TRUE_VALUE)] = types[byte_of(Tag::FALSE_VALUE)] = Type::kBoolean;
  return types;
}();

void Value::fail_for_type(std::string_view wanted) const {
  constexpr std::size_t kLongestShown = 80;
  std::string found = is(Type::kObject) ? "a mapping" : is(Type::kArray) ? "a list" : json();
  if (found.size() > kLongestShown) found = "a long text";
  const bool quoting_helps = wanted == "text" && !found.starts_with("a ");
  fail(fmt::format("expected {}, found {}{}", wanted, found,
                   quoting_helps ? " (put it in quotes)" : ""));
}

std::uint32_t Value::find(std::string_view key) const {
  const Tape tape = *tape_;
  std::uint32_t found = 0;
  const std::uint32_t end = tape.after(at_) - 1;
  for (std::uint32_t at = at_ + 1; at != end; at = tape.after(at + 1)) {
    if (tape.text(at) == key) found = at + 1;
  }
  return found;
}

Value Value::operator[](std::string_view key) const {
  if (is(Type::kObject)) {
    if (const std::uint32_t found = find(key)) return moved_to(found);
  } else if (*this) {
    fail_for_type("a mapping");
  }
  // It keeps its parent's place, for errors.
  return {tape_, at_, root_and_type_ & ~kTypeMask};
}

Value Value::require(std::string_view key) const {
  const Value field = (*this)[key];
  if (!field) fail(fmt::format("{} is missing", key));
  return field;
}

bool Value::has(std::string_view key) const { return is(Type::kObject) && find(key) != 0; }

std::int64_t Value::integer(std::int64_t absent) const {
  if (is(Type::kInteger)) return std::bit_cast<std::int64_t>(tape_->words[at_ + 1]);
  if (*this) fail_for_type("a whole number");
  return absent;
}

double Value::real(double absent) const {
  if (!*this) return absent;
  if (is(Type::kInteger)) return static_cast<double>(integer());
  if (!is(Type::kReal)) fail_for_type("a number");
  const std::uint64_t bits = tape_->words[at_ + 1];
  return tape_->tag(at_) == 'd' ? std::bit_cast<double>(bits) : static_cast<double>(bits);
}

bool Value::boolean(bool absent) const {
  if (is(Type::kBoolean)) return tape_->tag(at_) == byte_of(Tag::TRUE_VALUE);
  if (*this) fail_for_type("true or false");
  return absent;
}

std::size_t Value::size() const {
  if (is(Type::kArray) || is(Type::kObject)) {
    return (tape_->words[at_] >> 32) & simdjson::internal::JSON_COUNT_MASK;
  }
  if (*this) fail_for_type("a list or a mapping");
  return 0;
}

Value::Range<Value> Value::items() const {
  if (is(Type::kArray)) return {*this, at_ + 1, tape_->after(at_) - 1};
  if (*this) fail_for_type("a list");
  return {*this, 0, 0};
}

Value::Range<Value::Member> Value::members() const {
  if (is(Type::kObject)) return {*this, at_ + 1, tape_->after(at_) - 1};
  if (*this) fail_for_type("a mapping");
  return {*this, 0, 0};
}

std::string Value::json() const {
  Writer writer;
  writer.value(*this);
  return writer.take();
}

// The tags and numbers, then the strings as the tape has them.
void Value::append_identity(std::string& out, std::span<const Value> left_out) const {
  if (!*this) return out.push_back('n');
  const Tape tape = *tape_;
  const std::uint32_t end = tape.after(at_);
  const std::size_t start = out.size();
  out.resize(start + std::size_t{end - at_} * 5);
  char* next = &out[start];
  std::uint32_t first_string = 0;
  std::uint32_t last_string = 0;
  for (std::uint32_t at = at_; at != end; ++at) {
    const char tag = tape.tag(at);
    *next++ = tag;
    if (tag == '"') {
      if (first_string == 0) first_string = at;
      last_string = at;
    } else if (Tape::is_number(tag)) {
      std::memcpy(next, &tape.words[++at], sizeof(std::uint64_t));
      next += sizeof(std::uint64_t);
    }
  }
  out.resize(next - out.data());
  if (first_string == 0) return;
  const auto end_of = [&](std::uint32_t at) { return std::to_address(tape.text(at).end()); };
  const char* from = tape.record(first_string);
  for (const Value& each : left_out) {
    // No string has this length.
    out.append(from, tape.record(each.at_) - from).append(sizeof(std::uint32_t), '\xff');
    from = end_of(each.at_);
  }
  out.append(from, end_of(last_string) - from);
}

std::string Value::path() const {
  std::string path;
  if (tape_ == nullptr) return path;
  const auto is_within = [this](const Value& outer) {
    return outer.at_ <= at_ && at_ < tape_->after(outer.at_);
  };
  for (Value here = moved_to(root_and_type_ >> kTypeBits); here.at_ != at_;) {
    if (here.is(Type::kObject)) {
      for (const auto& [key, child] : here.members()) {
        if (!is_within(child)) continue;
        path += fmt::format("{}{}", path.empty() ? "" : ".", key);
        here = child;
      }
    } else {
      std::size_t position = 0;
      for (const Value child : here.items()) {
        if (is_within(child)) {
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
  throw FieldError(place.empty() ? std::string(cause) : fmt::format("{}: {}", place, cause), place);
}

// A tape has fewer words than twice the bytes of the largest piece, so the place fits.
Value Value::as_root() const {
  return {tape_, at_, at_ << kTypeBits | (root_and_type_ & kTypeMask)};
}

struct JsonParser::State {
  simdjson::dom::parser parser;
  Tape tape;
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
  const simdjson::dom::document& document = state_->parser.doc;
  state_->tape = {document.tape.get(), reinterpret_cast<const char*>(document.string_buf.get())};
  return Value(&state_->tape, 0, 0).moved_to(1).as_root();
}

}  // namespace berth
