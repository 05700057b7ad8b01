#include "cel/program.h"

#include <fmt/core.h>

#include <algorithm>

#include "cel/checker.h"
#include "cel/evaluator.h"
#include "cel/lexer.h"
#include "cel/limits.h"
#include "cel/parser.h"
#include "cel/reads.h"
#include "cel/unicode.h"

namespace berth::cel {
namespace {

Refusal located(const CompileError& error, std::string_view text) {
  const std::string_view before = text.substr(0, error.offset);
  const std::size_t line_break = before.rfind('\n');
  const std::size_t line_start = line_break == std::string_view::npos ? 0 : line_break + 1;
  return {fmt::format("{} (line {}, column {})", error.message,
                      std::ranges::count(before, '\n') + 1,
                      count_code_points(before.substr(line_start)) + 1)};
}

}  // namespace

struct Program::Code {
  Node root;
  std::vector<Path> reads;
  std::size_t variables = 0;
};

std::variant<Program, Refusal> Program::compile(std::string_view text,
                                                std::span<const std::string_view> variables) {
  if (text.size() > kMostExpressionBytes) {
    return Refusal{fmt::format("the expression is longer than {} bytes", kMostExpressionBytes)};
  }
  if (!is_utf8(text)) return Refusal{"the expression is not valid UTF-8"};
  try {
    auto code = std::make_shared<Code>();
    code->root = parse(text, variables);
    check(code->root, variables.size());
    code->reads = paths_read(code->root, variables);
    code->variables = variables.size();
    return Program(std::move(code));
  } catch (const CompileError& error) {
    return located(error, text);
  }
}

Value Program::evaluate(std::span<const Value> variables) const {
  if (variables.size() != code_->variables) {
    return Value::unsupported("the values do not match the variables of the expression");
  }
  return evaluate_tree(code_->root, variables);
}

const std::vector<Path>& Program::reads() const { return code_->reads; }

}  // namespace berth::cel
