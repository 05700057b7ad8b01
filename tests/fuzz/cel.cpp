#include <algorithm>
#include <array>

#include "cel/program.h"
#include "target.h"

using berth::cel::Path;
using berth::cel::Program;
using berth::cel::Value;

namespace {

Value device(std::int64_t serial) {
  const Value attributes = Value::map({{"model", Value::text("A100 é")},
                                       {"index", Value::of(std::int64_t{3})},
                                       {"ecc", Value::of(true)},
                                       {"version", Value::version("1.2.3-rc.1")},
                                       {"memory", Value::of(*berth::Quantity::parse("80Gi"))},
                                       {"serial", Value::of(serial)}});
  return Value::map({{"gpu", attributes}}, Value::map({}));
}

bool covers_serial(const Path& path) {
  const Path serial{"d", "gpu", "serial"};
  const auto [in_path, in_serial] = std::ranges::mismatch(path, serial);
  return in_path == path.end() || in_serial == serial.end();
}

}  // namespace

void try_input(std::string_view text) {
  const auto compiled = Program::compile(text, std::array<std::string_view, 1>{"d"});
  const Program* program = std::get_if<Program>(&compiled);
  if (program == nullptr) return;
  const Value first = program->evaluate(std::array{device(0)});
  if (std::ranges::any_of(program->reads(), covers_serial)) return;
  const Value second = program->evaluate(std::array{device(1)});
  require(first.type() == second.type() && first.as_bool() == second.as_bool() &&
              (!first.error() || *first.error() == *second.error()),
          "what is not read does not change the result");
}
