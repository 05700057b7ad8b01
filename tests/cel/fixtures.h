#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

#include "cel/program.h"

namespace berth::cel {

// With one variable, `device`.
std::variant<Program, Refusal> compiled(std::string_view expression);

// A value as a literal. An error starts with "error: " or "unsupported: ".
std::string shown(const Value& value);

// What the expression gives for one GPU, or "refused: " and why. $A and $C stand for the attributes
// and the capacities of the GPU's driver.
std::string outcome(std::string expression);

struct Case {
  std::string expression;
  std::string outcome;
};

void expect_outcomes(std::initializer_list<Case> cases);
void expect_true(std::initializer_list<const char*> expressions);

}  // namespace berth::cel
