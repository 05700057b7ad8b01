#include <fmt/core.h>
#include <gtest/gtest.h>

#include <thread>

#include "base/intern.h"
#include "base/keeping.h"
#include "base/spelling.h"
#include "base/symbol.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "random.h"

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

TEST(Interned, OnlyWhatIsNewWhileKeepingStaysForGood) {
  const auto during = std::make_shared<int>();
  const auto after = std::make_shared<int>();
  Interned<std::shared_ptr<int>> first;
  {
    const interning::Keeping keeping;
    std::jthread([&] { first = intern(during); }).join();
  }
  EXPECT_EQ(intern(during), first);
  first = intern(after);
  first = {};
  EXPECT_EQ(during.use_count(), 2);
  EXPECT_EQ(after.use_count(), 1);
}

TEST(Interned, AValueWithThousandsOfReferencesIsStillOneValue) {
  const std::vector copies(10'000, intern(std::vector{3, 4}));
  std::jthread([&] { EXPECT_EQ(intern(std::vector{3, 4}), copies.back()); }).join();
  for (int other = 5; other < 2000; ++other) {
    ASSERT_EQ(intern(std::vector{3, other})->back(), other);
    ASSERT_EQ(intern(std::vector{3, 4}), copies.front());
  }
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

TEST(Timestamp, TheUsualFormIsReadAsAnyOtherIs) {
  Random random(1);
  int valid = 0;
  for (int i = 0; i < 5000; ++i) {
    const std::string text = fmt::format(
        "{:04}-{:02}-{:02}T{:02}:{:02}:{:02}",
        random.pick<std::size_t>({1970, 2024, 2100, random.below(10000)}), random.below(14),
        random.below(33), random.below(26), random.below(62), random.below(62));
    const std::optional<Timestamp> general = parse_timestamp(text + "+00:00");
    ASSERT_EQ(parse_timestamp(text + "Z"), general) << text;
    valid += general ? 1 : 0;
  }
  EXPECT_GT(valid, 2000);
}

TEST(Timestamp, OffsetsAndFractionsAreRead) {
  EXPECT_EQ(to_string(*parse_timestamp("2025-03-04T12:06:30.25+02:00")), "2025-03-04T10:06:30Z");
  EXPECT_FALSE(parse_timestamp("yesterday"));
  EXPECT_FALSE(parse_timestamp("infinite-future"));
}

}  // namespace
}  // namespace berth
