#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "openstack/common/config_file.h"
#include "openstack/common/keystone.h"
#include "openstack/common/uuid.h"

namespace berth::openstack {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

ConfigFile config_of(std::string_view text) {
  const std::string path = testing::TempDir() + std::to_string(getpid()) + ".conf";
  const std::shared_ptr<void> cleanup(nullptr, [&](void*) { std::filesystem::remove(path); });
  std::ofstream(path) << text;
  return ConfigFile({path});
}

TEST(ConfigFile, IsReadAsOsloReadsIt) {
  const ConfigFile config = config_of(
      "\xef\xbb\xbf[DEFAULT]\r\n# a = 1\r\nword = \"pa$$s=#\"\r\nn: 1\rn = 2\nunset =\r\n"
      "[list]\r\nitems = a, b,\r\n   c\r\n");
  EXPECT_EQ(config["default"].text("word"), "pa$s=#");
  EXPECT_EQ(config["default"].integer("n"), 2);
  EXPECT_EQ(config["default"].integer("unset"), std::nullopt);
  EXPECT_EQ(config["absent"].text("a"), std::nullopt);
  EXPECT_THAT(*config["list"].list("items"), testing::ElementsAre("a", "b", "c"));
}

TEST(ConfigFile, NamesTheLineOfAMistake) {
  EXPECT_THAT([] { config_of("[a]\n\nn = many")["a"].integer("n"); },
              ThrowsMessage<InputError>(HasSubstr(".conf:3: n: expected a whole number")));
  for (const char* text :
       {"[a]\nsecret", "\nb = secret", "[a]\r\n  b = secret", "[a]\nb =\u00a0secret"}) {
    EXPECT_THAT([&] { config_of(text); },
                ThrowsMessage<InputError>(AllOf(HasSubstr(".conf:2"), Not(HasSubstr("secret")))));
  }
}

TEST(ConfigFile, KeepsRepeatsAndStopsAtALoop) {
  const ConfigFile config = config_of("[a]\nb = 1\nc = x\nb = $c\nd = $e$e\ne = ${a.d}");
  EXPECT_THAT(config["a"].all("b"), testing::ElementsAre("1", "x"));
  EXPECT_THAT([&] { config["a"].text("d"); }, ThrowsMessage<InputError>(HasSubstr("itself")));
}

TEST(AccessRule, TakesNoTimeOverAnyPattern) {
  std::string pattern;
  while (pattern.size() < 200) pattern += "**a";
  EXPECT_FALSE((AccessRule{.path = pattern + "b"}.covers(std::string(5000, 'a'))));
  EXPECT_TRUE((AccessRule{.path = pattern}.covers(std::string(5000, 'a'))));
}

TEST(Uuid, TakesEverySpelling) {
  constexpr std::string_view kUsual = "2290d4af-9e6e-400b-9d65-1ee01376f71a";
  for (const char* text :
       {"2290D4AF9E6E400B9D651EE01376F71A", "{2290d4af-9e6e-400b-9d65-1ee01376f71a}",
        "urn:uuid:2290d4af-9e6e-400b-9d65-1ee01376f71a"}) {
    EXPECT_EQ(Uuid::parse(text)->str(), kUsual);
  }
  EXPECT_FALSE(Uuid::parse(kUsual.substr(1)));
  EXPECT_FALSE(Uuid::parse(std::string(kUsual) + "0"));
  EXPECT_NE(Uuid::random(), Uuid::random());
}

}  // namespace
}  // namespace berth::openstack
