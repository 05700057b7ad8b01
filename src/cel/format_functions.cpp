#include <fmt/core.h>

#include "cel/functions.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

template <typename T>
std::optional<std::string> whole_in_base(char verb, T number) {
  switch (verb) {
    case 'd': return fmt::format("{}", number);
    case 'b': return fmt::format("{:b}", number);
    case 'o': return fmt::format("{:o}", number);
    case 'x': return fmt::format("{:x}", number);
    case 'X': return fmt::format("{:X}", number);
    default: return std::nullopt;
  }
}

// nullopt for %e, %f, lists and maps, whose text depends on a locale or on cel-go's release, and
// for a value that does not suit its verb.
std::optional<std::string> formatted(char verb, const Value& value) {
  if (verb == 's' && value.is(Type::kNull)) return "null";
  if (verb == 's' && (kNumbers | Type::kBool | Type::kString).has(value.type())) {
    return plain_text(value);
  }
  if (value.is(Type::kInt)) return whole_in_base(verb, value.integer());
  if (value.is(Type::kUint)) return whole_in_base(verb, value.natural());
  return std::nullopt;
}

Value format_text(const Call& call) {
  std::string_view rest = call[0].str();
  std::span<const Value> values = call[1].items();
  std::string text;
  for (std::size_t at = rest.find('%'); at != std::string_view::npos; at = rest.find('%')) {
    text += rest.substr(0, at);
    rest.remove_prefix(at + 1);
    const std::string_view verb = rest.substr(0, offset_of_code_point(rest, 1));
    rest.remove_prefix(verb.size());
    if (verb == "%") {
      text += '%';
      continue;
    }
    if (verb.empty() || values.empty()) {
      return Value::unsupported("format has a clause without a verb or a value");
    }
    const std::optional<std::string> piece = formatted(verb[0], values.front());
    if (!piece) {
      return Value::unsupported(fmt::format("format does not support %{} with a value of type {}",
                                            verb, values.front().type_name()));
    }
    call.meter.charge(steps_for_bytes(piece->size()));
    text += *piece;
    values = values.subspan(1);
  }
  if (!values.empty()) return Value::unsupported("format has more values than clauses");
  return Value::text(text.append(rest));
}

}  // namespace

std::vector<Overload> format_functions() {
  return {{"format", Style::kMethod, {Type::kString, Type::kList}, Type::kString, format_text}};
}

}  // namespace berth::cel
