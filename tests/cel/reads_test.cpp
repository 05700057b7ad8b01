#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "cel/fixtures.h"
#include "random.h"

namespace berth::cel {
namespace {

std::string reads_of(const Program& program) {
  std::vector<std::string> paths;
  for (const Path& path : program.reads()) paths.push_back(join(path, "/"));
  return join(paths, " ");
}

TEST(CelReads, ArePreciseForChainsAndWholeOtherwise) {
  for (const auto& [expression, paths] : std::initializer_list<Case>{
           {"true", ""},
           {"device.a['b'].c == 1 && device.d", "device/a/b/c device/d"},
           {"has(device.a.b) && device.a.b", "device/a/b"},
           {"device.?a[?'b'].orValue(device.c)", "device/a/b device/c"},
           {"'b' in device.a", "device/a/b"},
           {"device.a in ['b']", "device/a"},
           {"cel.bind(x, device.a, cel.bind(y, x.b, y.c == x.d))", "device/a/b/c device/a/d"},
           {"cel.bind(x, device.a, true)", "device/a"},
           {"cel.bind(x, device.a, x.b == x.size())", "device/a"},
           {"cel.bind(device, device.a, device.b)", "device/a/b"},
           {"device.a.all(device, device.b)", "device/a"},
           {"device.a[device.b].c", "device/a device/b"},
           {"device.b in device.a", "device/a device/b"},
           {"device.a[0].b", "device/a"},
           {"(device.c ? device.a : device.b).d", "device/a device/b device/c"},
           {"device == device.a", "device"},
       }) {
    EXPECT_EQ(reads_of(std::get<Program>(compiled(expression))), paths) << expression;
  }
}

constexpr std::array kKeys{"a", "b", "c"};

Value random_value(Random& random, int depth) {
  if (depth > 0 && random.chance(80)) {
    Value::Entries entries;
    for (const char* key : kKeys) {
      if (random.chance(80)) entries.emplace_back(key, random_value(random, depth - 1));
    }
    return Value::map(std::move(entries));
  }
  const Value text = Value::text(random.one_of(kKeys));
  return random.pick(
      {text, Value::list({text}), Value::of(random.chance(50)), Value::of(random.between(0, 1))});
}

// A value that agrees with this one along the paths, from their `depth`th key on, and is random
// elsewhere.
Value changed_elsewhere(Random& random, const Value& value, const std::vector<Path>& paths,
                        std::size_t depth) {
  if (paths.empty()) return random_value(random, 2);
  const auto ends_here = [&](const Path& path) { return path.size() == depth; };
  if (!value.is(Type::kMap) || std::ranges::any_of(paths, ends_here)) return value;
  Value::Entries entries;
  for (const char* key : kKeys) {
    std::vector<Path> below = paths;
    std::erase_if(below, [&](const Path& path) { return path[depth] != key; });
    const Value* old = value.find(Value::text(key));
    if (below.empty() ? random.chance(70) : old != nullptr) {
      entries.emplace_back(key, changed_elsewhere(random, old ? *old : Value(), below, depth + 1));
    }
  }
  return Value::map(std::move(entries));
}

// In a form, @ is an operand, # one that also sees x, and K a key.
std::string random_expression(Random& random, int depth, bool sees_x) {
  constexpr std::array kLeaves{"device",   "device.K", "device.K.K", "device['K'].K.K",
                               "dyn('K')", "x",        "x.K"};
  constexpr std::array kForms{"@.K",
                              "@['K']",
                              "@.?K",
                              "@[?'K']",
                              "@[@]",
                              "@[0]",
                              "has(@.K)",
                              "('K' in @)",
                              "(@ in @)",
                              "(@ == @)",
                              "(@ && @)",
                              "(@ || @)",
                              "(@ ? @ : @)",
                              "@.?K.orValue(@)",
                              "@.?K.or(@.?K)",
                              "@.?K.optMap(x, #)",
                              "size(@)",
                              "[@, @]",
                              "{'K': @}",
                              "cel.bind(x, @, #)",
                              "cel.bind(x, @, [#, x.K])",
                              "cel.bind(device, @, @)",
                              "@.map(x, #)",
                              "@.exists(x, # == @)",
                              "@.transformList(device, x, #)"};
  const std::string_view form = depth == 0 || random.chance(20)
                                    ? kLeaves[random.below(kLeaves.size() - (sees_x ? 0 : 2))]
                                    : random.one_of(kForms);
  std::string text;
  for (const char c : form) {
    if (c == '@' || c == '#') {
      text += random_expression(random, depth - 1, sees_x || c == '#');
    } else if (c == 'K') {
      text += random.one_of(kKeys);
    } else {
      text += c;
    }
  }
  return text;
}

TEST(CelReads, NothingElseChangesTheResult) {
  Random random(1);
  int answers = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string expression = random_expression(random, random.pick({1, 2, 3}), false);
    const auto result = compiled(expression);
    const Program* program = std::get_if<Program>(&result);
    for (int trial = 0; program && trial < 4; ++trial) {
      const Value first = random_value(random, 3);
      const Value second = changed_elsewhere(random, first, program->reads(), 1);
      const Value answer = program->evaluate({&first, 1});
      ASSERT_EQ(shown(answer), shown(program->evaluate({&second, 1})))
          << expression << " reads " << reads_of(*program) << "\n"
          << shown(first) << "\n"
          << shown(second);
      answers += answer.error() ? 0 : 1;
    }
  }
  // Agreement on errors alone would show little.
  EXPECT_GT(answers, 5000);
}

}  // namespace
}  // namespace berth::cel
