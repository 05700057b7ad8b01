#include <fmt/core.h>

#include <algorithm>

#include "cel/functions.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

Value out_of_range(std::int64_t index) {
  return Value::failure(fmt::format("index out of range: {}", index));
}

// At worst, a search compares all of the second argument at each place in the first.
void charge_search(const Call& call) { call.meter.charge(call[0].weight() * call[1].weight()); }

Value code_point_index(std::string_view text, std::size_t offset) {
  return Value::of(offset == kNowhere ? -1 : count_code_points(text.substr(0, offset)));
}

Value string_size(const Call& call) { return Value::of(count_code_points(call[0].str())); }
Value starts_with(const Call& call) { return Value::of(call[0].str().starts_with(call[1].str())); }
Value ends_with(const Call& call) { return Value::of(call[0].str().ends_with(call[1].str())); }
Value trimmed(const Call& call) {
  return Value::text(std::string(without_outer_space(call[0].str())));
}
Value quote(const Call& call) { return Value::text(quoted_text(call[0].str())); }

Value contains_text(const Call& call) {
  charge_search(call);
  return Value::of(call[0].str().find(call[1].str()) != kNowhere);
}

template <char kFromA, char kToA>
Value change_case(const Call& call) {
  std::string text = call[0].str();
  for (char& c : text) {
    if (c >= kFromA && c <= kFromA + ('z' - 'a')) c = static_cast<char>(c - kFromA + kToA);
  }
  return Value::text(std::move(text));
}

Value code_points_between(const std::string& text, std::int64_t start, std::int64_t end) {
  const std::size_t offset = offset_of_code_point(text, start);
  return Value::text(text.substr(offset, offset_of_code_point(text, end) - offset));
}

Value char_at(const Call& call) {
  const std::int64_t index = call[1].integer();
  if (index < 0 || index > count_code_points(call[0].str())) return out_of_range(index);
  return code_points_between(call[0].str(), index, index + 1);
}

Value substring(const Call& call) {
  const std::int64_t length = count_code_points(call[0].str());
  const std::int64_t start = call[1].integer();
  const std::int64_t end = call.integer_or(2, length);
  if (call.arguments.size() == 3 && start > end) {
    return Value::failure(fmt::format("invalid substring range. start: {}, end: {}", start, end));
  }
  for (const std::int64_t index : {start, end}) {
    if (index < 0 || index > length) return out_of_range(index);
  }
  return code_points_between(call[0].str(), start, end);
}

template <bool kBackwards>
Value index_of_text(const Call& call) {
  charge_search(call);
  const std::string& text = call[0].str();
  const std::string& sought = call[1].str();
  const std::int64_t length = count_code_points(text);
  const std::int64_t start = call.integer_or(2, kBackwards ? length : 0);
  // cel-go checks the start only if there is something to seek.
  if (sought.empty()) return Value::of(start);
  if (start < 0) return out_of_range(start);
  if (call.arguments.size() == 3 && start >= length) return Value::of(std::int64_t{-1});
  const std::size_t offset = offset_of_code_point(text, start);
  return code_point_index(text,
                          kBackwards ? text.rfind(sought, offset) : text.find(sought, offset));
}

// What lies around the first `most` separators, or around all if that is negative. An empty
// separator is found before each code point and at the end.
std::vector<std::string_view> pieces(const Call& call, std::int64_t most) {
  charge_search(call);
  std::string_view rest = call[0].str();
  const std::string_view separator = call[1].str();
  std::vector<std::string_view> found;
  while (std::ssize(found) != most) {
    call.meter.charge(1);
    std::size_t at = rest.find(separator);
    if (separator.empty() && !found.empty()) {
      at = rest.empty() ? kNowhere : offset_of_code_point(rest, 1);
    }
    if (at == kNowhere) break;
    found.push_back(rest.substr(0, at));
    rest.remove_prefix(at + separator.size());
  }
  found.push_back(rest);
  return found;
}

Value split_text(const Call& call) {
  const std::int64_t most = std::max<std::int64_t>(call.integer_or(2, -1), -1);
  if (most == 0) return Value::list({});
  // To split into code points leaves no empty piece at either end.
  const bool by_code_point = call[1].str().empty();
  std::vector<Value> items;
  for (const std::string_view piece : pieces(call, by_code_point ? most : most - 1)) {
    if (by_code_point && piece.empty()) continue;
    call.meter.charge(1);
    items.push_back(Value::text(std::string(piece)));
  }
  return Value::list(std::move(items));
}

Value joined(std::span<const std::string_view> parts, std::string_view separator, Meter& meter) {
  meter.charge(steps_for_bytes(parts.size() * separator.size()));
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) text += separator;
    text += parts[i];
  }
  return Value::text(std::move(text));
}

Value replace_text(const Call& call) {
  return joined(pieces(call, call.integer_or(3, -1)), call[2].str(), call.meter);
}

Value join_list(const Call& call) {
  std::vector<std::string_view> parts;
  for (const Value& item : call[0].items()) {
    if (!item.is(Type::kString)) return Value::unsupported("join takes only a list of strings");
    parts.emplace_back(item.str());
  }
  return joined(parts, call.arguments.size() == 2 ? call[1].str() : std::string_view(), call.meter);
}

}  // namespace

std::vector<Overload> string_functions() {
  using enum Style;
  using enum Type;
  return {
      {"size", kEither, {kString}, kInt, string_size},
      {"startsWith", kMethod, {kString, kString}, kBool, starts_with},
      {"endsWith", kMethod, {kString, kString}, kBool, ends_with},
      {"contains", kMethod, {kString, kString}, kBool, contains_text},
      {"lowerAscii", kMethod, {kString}, kString, change_case<'A', 'a'>},
      {"upperAscii", kMethod, {kString}, kString, change_case<'a', 'A'>},
      {"trim", kMethod, {kString}, kString, trimmed},
      {"charAt", kMethod, {kString, kInt}, kString, char_at},
      {"substring", kMethod, {kString, kInt}, kString, substring},
      {"substring", kMethod, {kString, kInt, kInt}, kString, substring},
      {"indexOf", kMethod, {kString, kString}, kInt, index_of_text<false>},
      {"indexOf", kMethod, {kString, kString, kInt}, kInt, index_of_text<false>},
      {"lastIndexOf", kMethod, {kString, kString}, kInt, index_of_text<true>},
      {"lastIndexOf", kMethod, {kString, kString, kInt}, kInt, index_of_text<true>},
      {"split", kMethod, {kString, kString}, kList, split_text},
      {"split", kMethod, {kString, kString, kInt}, kList, split_text},
      {"replace", kMethod, {kString, kString, kString}, kString, replace_text},
      {"replace", kMethod, {kString, kString, kString, kInt}, kString, replace_text},
      {"join", kMethod, {kList}, kString, join_list},
      {"join", kMethod, {kList, kString}, kString, join_list},
      {"strings.quote", kGlobal, {kString}, kString, quote},
  };
}

}  // namespace berth::cel
