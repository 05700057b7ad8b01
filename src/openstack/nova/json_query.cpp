#include "openstack/nova/json_query.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"
#include "document/value.h"

namespace berth::nova {
namespace {

constexpr auto kOperators =
    std::to_array<std::string_view>({"=", "<", ">", "<=", ">=", "in", "not", "or", "and"});

void check(const Datum::List& expression) {
  if (expression.empty()) return;
  const std::string* const name = expression.front().text();
  if (name == nullptr || std::ranges::count(kOperators, *name) == 0) {
    throw InputError(fmt::format("{} is not an operator; there are = < > <= >= in not or and",
                                 expression.front().repr()));
  }
  for (const Datum& operand : expression) {
    if (operand.list() != nullptr) check(*operand.list());
  }
}

bool is_variable(const Datum& operand) {
  return operand.text() != nullptr && operand.text()->starts_with('$');
}

Datum look_up(const Host& host, std::string_view variable) {
  const std::vector<std::string_view> path = split(variable.substr(1), ".");
  Datum found = host.attribute(path.front()).value_or(Datum());
  for (const std::string_view key : std::span(path).subspan(1)) found = found[key];
  return found;
}

// The first operand against each of the others.
bool compare(std::string_view name, const Datum::List& operands) {
  if (operands.size() < 2) return false;
  const Datum& first = operands.front();
  const std::span others = std::span(operands).subspan(1);
  if (name == "in") return std::find(others.begin(), others.end(), first) != others.end();
  return std::all_of(others.begin(), others.end(), [&](const Datum& other) {
    if (name == "=") return first == other;
    const std::partial_ordering order = first <=> other;
    if (order == std::partial_ordering::unordered) {
      throw InputError(fmt::format("the query hint cannot tell whether {} {} {}", first.repr(),
                                   name, other.repr()));
    }
    return std::is_eq(order) ? name.ends_with('=') : std::is_lt(order) == name.starts_with('<');
  });
}

Datum evaluate(const Datum::List& expression, const Host& host) {
  if (expression.empty()) return Datum(true);
  // Nova drops unknown variables and empty texts, so the operands after them move up.
  Datum::List operands;
  for (const Datum& written : std::span(expression).subspan(1)) {
    if (written.text() != nullptr && written.text()->empty()) continue;
    Datum operand = written.list() != nullptr ? evaluate(*written.list(), host)
                    : is_variable(written)    ? look_up(host, *written.text())
                                              : written;
    if (!operand.is_none()) operands.push_back(std::move(operand));
  }
  const std::string& name = *expression.front().text();
  if (name == "and") return Datum(std::ranges::all_of(operands, &Datum::truth));
  if (name == "or") return Datum(std::ranges::any_of(operands, &Datum::truth));
  if (name != "not") return Datum(compare(name, operands));
  // `not` gives a list. Inside another operator that is true whatever it holds, unless it is empty.
  for (Datum& operand : operands) operand = Datum(!operand.truth());
  return Datum(std::move(operands));
}

std::string describe_on(const Datum& term, const Host& host) {
  if (is_variable(term)) {
    const Datum value = look_up(host, *term.text());
    return fmt::format("{}={}", *term.text(), value.is_none() ? "(dropped)" : value.repr());
  }
  if (term.list() == nullptr) return term.repr();
  std::vector<std::string> parts;
  for (const Datum& part : *term.list()) {
    parts.push_back(parts.empty() ? part.str() : describe_on(part, host));
  }
  return "(" + join(parts, " ") + ")";
}

}  // namespace

JsonQuery::JsonQuery(std::string_view json) try {
  JsonParser parser;
  root_ = Datum::from(parser.parse(json));
  if (root_.list() == nullptr) throw InputError("expected a list that starts with an operator");
  check(*root_.list());
} catch (const InputError& error) {
  throw InputError(fmt::format("malformed JsonFilter query {}: {}", json, error.what()));
}

bool JsonQuery::matches(const Host& host) const {
  const Datum result = evaluate(*root_.list(), host);
  return result.list() != nullptr ? std::ranges::any_of(*result.list(), &Datum::truth)
                                  : result.truth();
}

std::string JsonQuery::describe(const Host& host) const { return describe_on(root_, host); }

}  // namespace berth::nova
