#include <gtest/gtest.h>

#include <thread>

#include "base/intern.h"
#include "base/spelling.h"
#include "base/symbol.h"
#include "base/text.h"
#include "base/timestamp.h"

namespace berth {
namespace {

TEST(NearestWord, FindsSlipsAndNothingFarther) {
  const std::vector<std::string_view> known{"replicas", "nodeSelector", "web", "a"};
  EXPECT_EQ(nearest_word("replica", known), "replicas");
  EXPECT_EQ(nearest_word("nodeselector", known), "nodeSelector");
  EXPECT_EQ(nearest_word("wbe", known), "web");
  EXPECT_EQ(nearest_word("b", known), std::nullopt);
  EXPECT_EQ(nearest_word("resources", known), std::nullopt);
}

TEST(Interned, EqualValuesShareOneCopy) {
  const auto a = intern(std::vector{1, 2});
  EXPECT_EQ(&*a, &*intern(std::vector{1, 2}));
  EXPECT_NE(a, intern(std::vector{2, 1}));
  EXPECT_EQ(intern(std::vector<int>{}), Interned<std::vector<int>>());
}

TEST(Interned, TheLastReferenceFreesTheValue) {
  const auto payload = std::make_shared<int>();
  {
    const auto first = intern(payload);
    const auto second = intern(payload);
    EXPECT_EQ(payload.use_count(), 2);
  }
  EXPECT_EQ(payload.use_count(), 1);
}

TEST(Symbol, ThreadsThatMakeAndDropOneSymbolAgree) {
  const auto churn = [] {
    for (int i = 0; i < 20000; ++i) ASSERT_EQ(Symbol("zone"), Symbol("zone"));
  };
  const std::jthread other(churn);
  churn();
}

TEST(Text, ControlCharactersAreEscaped) {
  EXPECT_EQ(printable("a\x1b[31m\n\xc2\x9b é"), "a\\x1b[31m\\x0a\\u009b é");
}

TEST(Text, IntegersAreWholeOrNothing) {
  EXPECT_EQ(parse_integer("+05"), 5);
  EXPECT_EQ(parse_integer("-7"), -7);
  for (const char* bad : {"", "+-1", "1.0", "1 ", "99999999999999999999"}) {
    EXPECT_FALSE(parse_integer(bad)) << bad;
  }
}

TEST(Timestamp, OffsetsAndFractionsAreRead) {
  EXPECT_EQ(to_string(*parse_timestamp("2025-03-04T12:06:30.25+02:00")), "2025-03-04T10:06:30Z");
  EXPECT_FALSE(parse_timestamp("yesterday"));
  EXPECT_FALSE(parse_timestamp("infinite-future"));
}

}  // namespace
}  // namespace berth
