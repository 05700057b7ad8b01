#include "cel/fixtures.h"

#include <gtest/gtest.h>

#include <array>

#include "base/text.h"
#include "cel/functions.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

Value one_domain(Value::Entries entries) {
  return Value::map({{"gpu.example.com", Value::map(std::move(entries))}}, Value::map({}));
}

Value gpu() {
  return Value::map({{"driver", Value::text("gpu.example.com")},
                     {"attributes", one_domain({{"model", Value::text("A100-SXM4-80GB")},
                                                {"index", Value::of(std::int64_t{3})},
                                                {"ecc", Value::of(true)},
                                                {"version", Value::version("550.54.15")}})},
                     {"capacity", one_domain({{"memory", Value::of(*Quantity::parse("80Gi"))},
                                              {"cache", Value::of(*Quantity::parse("1.5Gi"))},
                                              {"share", Value::of(*Quantity::parse("0.25"))}})}});
}

void replace_all(std::string& text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at)) {
    text.replace(at, from.size(), to);
  }
}

}  // namespace

std::variant<Program, Refusal> compiled(std::string_view expression) {
  return Program::compile(expression, std::array<std::string_view, 1>{"device"});
}

std::string shown(const Value& value) {
  std::vector<std::string> parts;
  switch (value.type()) {
    case Type::kError:
      return (value.is_unsupported() ? "unsupported: " : "error: ") + *value.error();
    case Type::kBool:
    case Type::kInt:
    case Type::kUint:
    case Type::kDouble: return plain_text(value);
    case Type::kString: return quoted_text(value.str());
    case Type::kOptional:
      return "optional(" + (value.content() ? shown(*value.content()) : "") + ")";
    case Type::kList:
      for (const Value& item : value.items()) parts.push_back(shown(item));
      return "[" + join(parts, ", ") + "]";
    case Type::kMap:
      for (const auto& [key, item] : value.pairs()) {
        parts.push_back(shown(key) + ": " + shown(item));
      }
      return "{" + join(parts, ", ") + "}";
    default: return std::string(value.type_name());
  }
}

std::string outcome(std::string expression) {
  replace_all(expression, "$A", "device.attributes['gpu.example.com']");
  replace_all(expression, "$C", "device.capacity['gpu.example.com']");
  const auto program = compiled(expression);
  if (const auto* refusal = std::get_if<Refusal>(&program)) return "refused: " + refusal->message;
  return shown(std::get<Program>(program).evaluate(std::array{gpu()}));
}

void expect_outcomes(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    EXPECT_EQ(outcome(each.expression), each.outcome) << each.expression.substr(0, 200);
  }
}

void expect_true(std::initializer_list<const char*> expressions) {
  for (const char* expression : expressions) EXPECT_EQ(outcome(expression), "true") << expression;
}

}  // namespace berth::cel
