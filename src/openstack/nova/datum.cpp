#include "openstack/nova/datum.h"

#include <optional>

#include "base/text.h"
#include "document/value.h"
#include "document/writer.h"

namespace berth::nova {
namespace {

std::optional<double> as_number(const Datum::Content& content) {
  if (const bool* truth = std::get_if<bool>(&content)) return *truth ? 1 : 0;
  if (const auto* whole = std::get_if<std::int64_t>(&content)) return static_cast<double>(*whole);
  if (const double* real = std::get_if<double>(&content)) return *real;
  return std::nullopt;
}

}  // namespace

Datum::Datum() = default;
Datum::Datum(Content content) : content_(std::move(content)) {}

Datum Datum::from(Value value) {
  switch (value.type()) {
    case Value::Type::kNull: return {};
    case Value::Type::kBoolean: return Datum(value.boolean());
    case Value::Type::kInteger: return Datum(value.integer());
    case Value::Type::kReal: return Datum(value.real());
    case Value::Type::kString: return Datum(std::string(value.string()));
    case Value::Type::kArray: {
      List items;
      for (const Value item : value.items()) items.push_back(from(item));
      return Datum(std::move(items));
    }
    case Value::Type::kObject: break;
  }
  Mapping entries;
  for (const auto& [key, item] : value.members()) entries.push_back({std::string(key), from(item)});
  return Datum(std::move(entries));
}

Datum Datum::operator[](std::string_view key) const {
  if (const auto* entries = std::get_if<Mapping>(&content_)) {
    for (const Entry& entry : *entries) {
      if (entry.key == key) return entry.value;
    }
  } else if (text() != nullptr && text()->starts_with('{')) {
    try {
      JsonParser parser;
      return from(parser.parse(*text())[key]);
    } catch (const SyntaxError&) {
      return {};
    }
  }
  return {};
}

bool Datum::truth() const {
  if (const std::optional<double> number = as_number(content_)) return *number != 0;
  if (const auto* entries = std::get_if<Mapping>(&content_)) return !entries->empty();
  return (text() != nullptr && !text()->empty()) || (list() != nullptr && !list()->empty());
}

std::string Datum::str() const { return text() != nullptr ? *text() : repr(); }

std::string Datum::repr() const {
  if (is_none()) return "None";
  if (text() != nullptr) return "'" + *text() + "'";
  if (const bool* flag = std::get_if<bool>(&content_)) return *flag ? "True" : "False";
  if (const auto* whole = std::get_if<std::int64_t>(&content_)) return std::to_string(*whole);
  if (const double* real = std::get_if<double>(&content_)) return Writer().value(*real).take();
  std::vector<std::string> parts;
  if (list() != nullptr) {
    for (const Datum& item : *list()) parts.push_back(item.repr());
    return "[" + join(parts, ", ") + "]";
  }
  for (const Entry& entry : std::get<Mapping>(content_)) {
    parts.push_back("'" + entry.key + "': " + entry.value.repr());
  }
  return "{" + join(parts, ", ") + "}";
}

bool Datum::operator==(const Datum& other) const {
  return as_number(content_) ? as_number(content_) == as_number(other.content_)
                             : content_ == other.content_;
}

std::partial_ordering Datum::operator<=>(const Datum& other) const {
  if (text() != nullptr && other.text() != nullptr) return *text() <=> *other.text();
  const std::optional<double> mine = as_number(content_);
  const std::optional<double> theirs = as_number(other.content_);
  return mine && theirs ? *mine <=> *theirs : std::partial_ordering::unordered;
}

}  // namespace berth::nova
