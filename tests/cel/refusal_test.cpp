#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cel/fixtures.h"
#include "cel/limits.h"

namespace berth::cel {
namespace {

// Each outcome need only be the start of the message.
void expect_refusals(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    EXPECT_THAT(outcome(each.expression), testing::StartsWith("refused: " + each.outcome))
        << each.expression.substr(0, 200);
  }
}

std::string repeated(std::string_view text, std::size_t times) {
  std::string all;
  for (std::size_t i = 0; i < times; ++i) all += text;
  return all;
}

// Binds x to `first`, then so many times to `next`.
std::string rebound(std::string_view first, std::string_view next, std::size_t times,
                    std::string_view body) {
  return fmt::format("cel.bind(x, {}, {}{}{}", first,
                     repeated(fmt::format("cel.bind(x, {}, ", next), times), body,
                     repeated(")", times + 1));
}

TEST(CelRefusal, NamesWhatItLacks) {
  expect_refusals({
      {"url('https://a').getHost() == 'a'", "the function url is not supported"},
      {"ip('10.0.0.1').family() == 4", "the function ip is not supported"},
      {"cidr('10.0.0.0/8').prefixLength() == 8", "the function cidr is not supported"},
      {"format.uuid().validate('a').hasValue()", "the function format.uuid is not supported"},
      {"duration('1s') < duration('2s')", "the function duration is not supported"},
      {"true || timestamp(0) == timestamp(0)", "the function timestamp is not supported"},
      {"math.greatest(1, 2) == 2", "the function math.greatest is not supported"},
      {"[2, 1].sort() == [1, 2]", "the function sort is not supported"},
      {"{1: 2}.transformMap(k, v, v) == {}", "the function transformMap is not supported"},
      {"node.name == 'a'", "the name node is not known"},
      {"[1].all(n, true) && n == 1", "the name n is not known"},
      {"cel.bind(n, n, true)", "the name n is not known"},
      {"b'a' == b'a'", "a bytes literal is not supported"},
      {"[?$A.?ecc] == []", "an optional element is not supported"},
      {"$A.`a-b`", "a name in backquotes is not supported"},
  });
}

TEST(CelRefusal, SaysWhereTheSyntaxIsWrong) {
  expect_refusals({
      {"", "expected a value, but found the end (line 1, column 1)"},
      {"// why\n  'é' = 1", R"(unexpected character "=" (line 2, column 7))"},
      {"(true", R"-(expected ")", but found the end)-"},
      {"true 'and'", "expected an operator, but found a string"},
      {"device.in", R"(expected a name, but found "in")"},
      {"size(1,)", "expected a value"},
      {"-!true", "expected a value"},
      {"'a", "a string has no closing quote"},
      {"'a\nb'", "a string has no closing quote"},
      {R"('\d')", "a string has an invalid escape"},
      {R"('\ud800')", "a string has an invalid escape"},
      {R"('\x4')", "a string has an invalid escape"},
      {"'\xC0\x80'", "the expression is not valid UTF-8"},
      {"9223372036854775808", "the number 9223372036854775808 is out of range"},
      {"1e999", "the number 1e999 is out of range"},
      {"has($A['ecc'])", "has takes a field"},
      {"[1].all(1, true)", "expected a variable"},
      {"[1].all(n, n, true)", "expected another variable"},
  });
}

TEST(CelRefusal, FindsTypesThatCannotGoTogether) {
  expect_refusals({
      {"$C.memory > quantity('1')",
       "found no matching overload for '_>_' applied to '(dyn, kubernetes.Quantity)'"},
      {"$A.version <= semver('1.0.0')", "found no matching overload for '_<=_'"},
      {"'a'.substring(0, 0, 0, 0, 0)", "found no matching overload for 'substring'"},
      {"'a'.matches()", "found no matching overload for 'matches'"},
      {"$C.memory.sign() == 1", "sign must be called as sign(...)"},
      {"trim('a') == 'a'", "trim must be called as x.trim(...)"},
      {"1 != 'a'", "the sides of a comparison must be of one type, but are int and string"},
      {"$A.index in [1, 'a']", "the elements of a list must be of one type"},
      {"!(1 in ['a'])", "a value and the elements it is sought among must be of one type"},
      {"1 || true", "expected a bool, but found a value of type int"},
      {"[1].all(n, n)", "expected a bool"},
      {"'a'.all(c, true)", "expected a list or a map"},
      {"'a'.matches('(')", "the pattern cannot be used: missing )"},
      {R"('a'.matches(r'\C'))", "the pattern cannot be used: invalid escape"},
  });
}

TEST(CelRefusal, IsUnsupportedWhereOnlyAValueShowsIt) {
  for (const char* expression : {
           "'%f'.format([1.5]) == ''",
           "'%s'.format([[1]]) == ''",
           "double('0x1p1') == 2.0",
           "isQuantity('Gi')",
           "sign(quantity('1e40')) == 1",
           "'a'.matches('(' + $A.model)",
           R"('aéa'.matches(r'\B'))",
           "[$A.version] != [$A.model]",
           "!($A.version in ['550.54.15']) || true",
           "[$A.index, $A.model].isSorted()",
           "dyn([]).sum() == 0",
           "{1.5: true}.size() == 1",
           "$A.index.all(n, true)",
           // Kubernetes might find that the unsupported term settles these.
           "$A.nope || isQuantity('Gi')",
           "isQuantity('Gi') && $A.nope",
           "['Gi', $A.index].exists(q, isQuantity(q))",
           "['Gi', $A.index].filter(q, isQuantity(q)) == []",
       }) {
    EXPECT_THAT(outcome(expression), testing::StartsWith("unsupported: ")) << expression;
  }
  expect_true({"isQuantity('Gi') || true", "!(isQuantity('Gi') && false)"});
}

TEST(CelLimits, BoundLengthDepthAndPatterns) {
  const std::string too_deep = "the expression is nested more than 250 deep";
  expect_refusals({
      {"true" + repeated(" ", kMostExpressionBytes - 3),
       "the expression is longer than 10240 bytes"},
      {repeated("(", 5000), too_deep},
      {repeated("[", 5000), too_deep},
      {"1" + repeated("+1", 250), too_deep},
      {"device" + repeated(".a", 250), too_deep},
      {repeated("true ? 1 : ", 250) + "1", too_deep},
      {repeated("''.matches('a') || ", 101) + "true", "the expression has more than 100 patterns"},
      {R"(''.matches(r'\pL{1000}'))", "the pattern cannot be used: pattern too large"},
  });
}

TEST(CelLimits, BoundTheDepthOfValues) {
  for (const std::string& wrapped : {repeated("[", 100) + "x" + repeated("]", 100),
                                     repeated("{1: ", 100) + "x" + repeated("}", 100),
                                     repeated("optional.of(", 100) + "x" + repeated(")", 100)}) {
    EXPECT_EQ(outcome(rebound("1", wrapped, 3, "x == x")),
              "unsupported: a value is nested more than 250 deep");
  }
}

TEST(CelLimits, LeaveRoomForLongExpressions) {
  std::string serials = "none";
  for (int i = 0; i < 250; ++i) {
    serials += fmt::format("|GPU-{:032x}", std::hash<std::string>()(serials));
  }
  expect_outcomes({
      {"true" + repeated(" ", kMostExpressionBytes - 4), "true"},
      {repeated("(", 249) + "1" + repeated(")", 249), "1"},
      {"1" + repeated("+1", 249), "250"},
      {repeated("false || ", 1000) + "true", "true"},
      {repeated("!", 10'000) + "true", "true"},
      {"$A.model.matches('" + serials + "')", "false"},
      {rebound("1", repeated("[", 200) + "x" + repeated("]", 200), 1, "x == x"), "true"},
  });
}

TEST(CelLimits, StopWhatWouldBlowUpTimeOrSpace) {
  const std::string ten = "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]";
  const auto on_long_text = [](std::string_view body) { return rebound("'a'", "x + x", 17, body); };
  for (const std::string& expression : {
           repeated(ten + ".all(n, ", 12) + "true" + repeated(")", 12),
           repeated(ten + ".map(n, ", 12) + "[n]" + repeated(")", 12),
           rebound("'a'", "x + x", 60, "x"),
           rebound("[1]", "x + x", 60, "x"),
           rebound("[1]", "[x, x]", 100, "x == x"),
           rebound("'aa'", "x.replace('a', x)", 9, "x"),
           rebound("'a'", "'%s%s'.format([x, x])", 60, "x"),
           rebound("'\"'", "strings.quote(x)", 60, "x"),
           rebound("[1]", "x + x", 15, "sets.intersects(x, x.map(n, 2))"),
           on_long_text("x.split('').join(x)"),
           on_long_text("x.contains(x.substring(60000) + 'b')"),
           on_long_text("x.findAll('a*b|a')"),
           on_long_text("x.matches(x)"),
           on_long_text("x.split('').exists(c, $A[x])"),
       }) {
    // Unlike an error, the limit is not absorbed.
    EXPECT_EQ(outcome("dyn(" + expression + ") || true"),
              "unsupported: the evaluation takes more than 1000000 steps")
        << expression;
  }
}

}  // namespace
}  // namespace berth::cel
