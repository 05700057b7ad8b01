#include "cel/value.h"

#include <gtest/gtest.h>

#include "cel/fixtures.h"

namespace berth::cel {
namespace {

TEST(CelValue, AnExpressionMayGiveAnyType) {
  expect_outcomes({
      {"$A.index // no bool", "3"},
      {"'''a\r\nb'''", R"("a\nb")"},
      {"$A.map(key, key)", R"(["ecc", "index", "model", "version"])"},
      {"$A.?model", R"(optional("A100-SXM4-80GB"))"},
      {"['a', 'b'].join('-') + ['c', 'd'].join()", R"("a-bcd")"},
      {"[['a', 'b'].max(), ['b', 'a'].min()]", R"(["b", "a"])"},
      {"[[2, 1].isSorted(), optional.of(1) == optional.none()]", "[false, false]"},
      {"$C.memory", "kubernetes.Quantity"},
      {"[type($A.index) == int, type($A.model) == int]", "[true, false]"},
  });
}

TEST(CelValue, TellsABoolFromAnErrorAndFromOtherTypes) {
  EXPECT_EQ(Value::of(false).as_bool(), false);
  EXPECT_EQ(Value::of(std::int64_t{1}).as_bool(), std::nullopt);
  EXPECT_EQ(Value::text("true").error(), nullptr);
  EXPECT_EQ(shown(Value::version("8.0")), "error: No Major.Minor.Patch elements found");
  EXPECT_EQ(shown(Value::map({{"b", Value()}, {"a", Value::of(true)}, {"b", Value::of(false)}})),
            R"({"a": true, "b": false})");
}

}  // namespace
}  // namespace berth::cel
