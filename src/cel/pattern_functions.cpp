#include <fmt/core.h>

#include "cel/functions.h"
#include "cel/pattern.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

// Compiling is slow: three bytes can name a class of a thousand ranges.
constexpr std::uint64_t kStepsPerPatternByte = 100;
constexpr std::uint64_t kStepsPerInstruction = 4;
// It may have failed only when its memory ran out.
constexpr std::uint64_t kStepsPerFailedPattern = 100'000;

std::optional<std::string_view> metered_search(const Call& call, const Pattern& pattern,
                                               std::size_t offset) {
  const std::string& text = call[0].str();
  call.meter.charge(steps_for_bytes(text.size() - offset) * pattern.size());
  return pattern.search(text, offset);
}

Value has_match(const Call& call, const Pattern& pattern) {
  return Value::of(metered_search(call, pattern, 0).has_value());
}

Value first_match(const Call& call, const Pattern& pattern) {
  return Value::text(std::string(metered_search(call, pattern, 0).value_or("")));
}

Value all_matches(const Call& call, const Pattern& pattern) {
  const std::string_view text = call[0].str();
  const std::int64_t most = call.integer_or(2, -1);
  std::vector<Value> items;
  std::size_t previous_end = std::string_view::npos;
  for (std::size_t offset = 0; std::ssize(items) != most;) {
    const std::optional<std::string_view> match = metered_search(call, pattern, offset);
    if (!match) break;
    const std::size_t end = match->data() - text.data() + match->size();
    // As in Go, an empty match does not count where the previous match ends.
    if (end != previous_end) items.push_back(Value::text(std::string(*match)));
    if (end == text.size()) break;
    previous_end = end;
    offset = match->empty() ? end + offset_of_code_point(text.substr(end), 1) : end;
  }
  return Value::list(std::move(items));
}

template <Value (*kBody)(const Call&, const Pattern&)>
Value with_pattern(const Call& call) {
  std::optional<Pattern> computed;
  if (call.pattern == nullptr) {
    call.meter.charge(kStepsPerPatternByte * (1 + call[1].str().size()));
    computed.emplace(call[1].str());
    if (!computed->fault().empty()) {
      call.meter.charge(kStepsPerFailedPattern);
      // Go accepts a little more than RE2 does, so this need not be an error there.
      return Value::unsupported(fmt::format("the pattern cannot be used: {}", computed->fault()));
    }
    call.meter.charge(kStepsPerInstruction * computed->size());
  }
  const Pattern& pattern = computed ? *computed : *call.pattern;
  if (!pattern.agrees_with_go_on(call[0].str())) {
    return Value::unsupported("\\B in a pattern is supported only for ASCII text");
  }
  return kBody(call, pattern);
}

}  // namespace

std::vector<Overload> pattern_functions() {
  using enum Style;
  using enum Type;
  std::vector<Overload> all{
      {"matches", kEither, {kString, kString}, kBool, with_pattern<has_match>},
      {"find", kMethod, {kString, kString}, kString, with_pattern<first_match>},
      {"findAll", kMethod, {kString, kString}, kList, with_pattern<all_matches>},
      {"findAll", kMethod, {kString, kString, kInt}, kList, with_pattern<all_matches>},
  };
  for (Overload& overload : all) overload.takes_pattern = true;
  return all;
}

}  // namespace berth::cel
