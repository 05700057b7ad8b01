#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cel/value.h"

namespace berth::cel {

// Why an expression cannot be used: a syntax error, a limit, or something that this evaluator
// lacks.
struct Refusal {
  std::string message;
};

// A variable, followed by the fields or constant keys by which an expression descends into it.
using Path = std::vector<std::string>;

// A compiled expression in the Common Expression Language, as Kubernetes extends it. It is
// immutable, so threads may share it.
class Program {
 public:
  static std::variant<Program, Refusal> compile(std::string_view text,
                                                std::span<const std::string_view> variables);

  // Takes a value for each variable, in their order. A fault gives an error value.
  Value evaluate(std::span<const Value> variables) const;

  // The result depends on nothing but what lies at or below these paths, and whether it is there.
  // Where a path cannot be followed to its end, it matters at which key it stops, and any value
  // that stands there in place of a map.
  const std::vector<Path>& reads() const;

 private:
  struct Code;

  explicit Program(std::shared_ptr<const Code> code) : code_(std::move(code)) {}

  std::shared_ptr<const Code> code_;
};

}  // namespace berth::cel
