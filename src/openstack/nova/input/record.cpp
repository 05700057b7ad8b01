#include "openstack/nova/input/record.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::nova {

Record::Record(Value mapping) : mapping_(mapping) {
  for (const auto& [key, value] : mapping.members()) {
    std::string name = openstack::lower_case(trim(key));
    std::ranges::replace(name, ' ', '_');
    entries_.push_back({std::move(name), value});
  }
}

Value Record::first(Names names) const {
  Value chosen;
  for (const std::string_view name : names) {
    const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                    [&](const Entry& entry) { return entry.key == name; });
    if (found == entries_.rend()) continue;
    found->asked_for = true;
    if (!chosen) chosen = found->value;
  }
  return chosen;
}

bool Record::has(std::string_view name) const {
  return std::ranges::find(entries_, name, &Entry::key) != entries_.end();
}

Value Record::require(std::string_view name) const {
  const Value value = (*this)[name];
  if (!value) fail(fmt::format("{} is missing", name));
  return value;
}

std::vector<std::string> Record::unread() const {
  std::vector<std::string> keys;
  for (const Entry& entry : entries_) {
    if (entry.value && !entry.asked_for) keys.push_back(entry.key);
  }
  return keys;
}

void Record::allow_only(Names names) const {
  for (const Entry& entry : entries_) {
    if (std::ranges::find(names, entry.key) != names.end()) continue;
    entry.value.fail("unknown key; there are " +
                     join(std::vector<std::string>(names.begin(), names.end()), ", "));
  }
}

std::string text_of(Value scalar) {
  const bool unquoted = scalar.is(Value::Type::kInteger) || scalar.is(Value::Type::kReal) ||
                        scalar.is(Value::Type::kBoolean);
  return unquoted ? scalar.json() : std::string(scalar.string());
}

double real_of(Value number, double absent) {
  if (!number.is(Value::Type::kString)) return number.real(absent);
  if (number.string().empty()) return absent;
  const std::optional<double> parsed = openstack::parse_real(number.string());
  if (!parsed || !std::isfinite(*parsed)) {
    number.fail(fmt::format("expected a number, found {}", number.json()));
  }
  return *parsed;
}

std::int64_t count_of(Value number, std::int64_t absent) {
  // Far above any machine, and far enough below 2^63 that no sum overflows.
  constexpr double kLargest = 1e12;
  const double value = real_of(number, static_cast<double>(absent));
  if (value != std::trunc(value) || std::abs(value) > kLargest) {
    number.fail(
        fmt::format("expected a whole number of at most 12 digits, found {}", number.json()));
  }
  return static_cast<std::int64_t>(value);
}

std::vector<std::string> texts_of(Value list) {
  std::vector<std::string> texts;
  if (list.is(Value::Type::kString)) {
    for (const std::string_view part : openstack::comma_separated(list.string())) {
      if (!part.empty()) texts.emplace_back(part);
    }
  } else {
    for (const Value item : list.items()) texts.push_back(text_of(item));
  }
  return texts;
}

Properties properties_of(Value properties) {
  Properties read;
  if (!properties.is(Value::Type::kString)) {
    for (const auto& [key, value] : properties.members()) {
      const bool nested = value.is(Value::Type::kObject) || value.is(Value::Type::kArray);
      read[std::string(key)] = nested ? value.json() : text_of(value);
    }
    return read;
  }
  for (std::string_view left = trim(properties.string()); !left.empty();) {
    const std::size_t open = left.find("='");
    const std::size_t close =
        open == left.npos ? open : std::min(left.find("', ", open + 2), left.size() - 1);
    if (close == left.npos || close < open + 2 || left[close] != '\'') {
      properties.fail("expected a mapping, or key='value', key='value'");
    }
    read[std::string(left.substr(0, open))] = left.substr(open + 2, close - open - 2);
    left.remove_prefix(std::min(left.size(), close + 3));
  }
  return read;
}

}  // namespace berth::nova
