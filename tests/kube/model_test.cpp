#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "base/error.h"
#include "kube/cluster/view.h"
#include "kube/fixtures.h"
#include "kube/input/dump_text.h"

namespace berth::kube {
namespace {

TEST(Quantity, IsExactInEverySpelling) {
  const std::vector<std::tuple<const char*, std::int64_t, const char*>> cases{
      {"250m", 250, "250m"},
      {"0.25", 250, "250m"},
      {".5", 500, "500m"},
      {"+2.", 2000, "2"},
      {"1500", 1'500'000, "1500"},
      {"129e6", 129'000'000'000, "129e6"},
      {"1E3", 1'000'000, "1e3"},
      {"370591910400e-3", 370'591'910'400, "370591910400e-3"},
      {"1.5Gi", 1'610'612'736'000, "1536Mi"},
      {"1.1Gi", 1'181'116'006'400, "1181116006400m"},
      {"0.5Ki", 512'000, "512"},
      {"1n", 1, "1n"},
      {"1e-99", 1, "1e-9"},
      {"0e999", 0, "0"},
      {"0.000000000000000000000000000000000000000001Ei", 1, "1n"},
      {"0000000000000000000000000000000000000000000007k", 7'000'000, "7k"},
  };
  for (const auto& [text, millis, canonical] : cases) {
    const std::optional<Quantity> quantity = Quantity::parse(text);
    ASSERT_TRUE(quantity) << text;
    EXPECT_EQ(quantity->millis(), millis) << text;
    EXPECT_EQ(quantity->str(), canonical) << text;
  }
  EXPECT_EQ(Quantity::parse("9223372036854775807")->units(), 9223372036854775807);
  EXPECT_EQ(Quantity::parse("7Ei")->units(), std::int64_t{7} << 60);
}

TEST(Quantity, RefusesWhatIsNone) {
  for (const char* text : {"", "m", ".", "512MB", "1gi", "1 Gi", "1K", "1e", "1e1.5", "1.2.3",
                           "0x10", "1e99999999999"}) {
    EXPECT_FALSE(Quantity::parse(text)) << text;
  }
}

TEST(Quantity, StopsAtTheTopAndStillComparesBeyond64Bits) {
  for (const char* text :
       {"8Ei", "1024Ei", "9223372036854775808", "100E", "1e99", "1e2000000000"}) {
    EXPECT_EQ(Quantity::parse(text)->units(), kMostAmount) << text;
    EXPECT_EQ((*Quantity::parse(text) + *Quantity::parse(text)).millis(), kMostAmount) << text;
  }
  EXPECT_EQ(Quantity::parse("7Ei")->millis(), kMostAmount);
  EXPECT_EQ(Quantity::parse("16Ei")->str(), "9223372036854775807");
  EXPECT_EQ(Quantity::parse("100E")->str(), "100E");
  EXPECT_LT(Quantity::parse("10E"), Quantity::parse("20E"));
}

TEST(Selector, ReadsKubectlsSyntax) {
  EXPECT_EQ(Selector::parse(" a==b , c != d,e, !f,g in (h, i),j notin(k,l),m>3,index=").str(),
            "a=b,c!=d,e,!f,g in (h,i),j notin (k,l),m>3,index=");
  for (const char* text : {"=b", "a=b,", "a b", "a in b", "a in (b", "a>x", "!a=b"}) {
    EXPECT_THROW(Selector::parse(text), InputError) << text;
  }
}

TEST(KubeletCount, IsFoundInOldWordingsToo) {
  EXPECT_EQ(KubeletCount::find_in(
                "Pod Node didn't have enough resource: CPU, requested: 5, used: 6, capacity: 7"),
            (KubeletCount{kCpu, 5, 6, 7}));
  const KubeletCount count{ResourceName("example.com/fpga"), 1, 2, 2};
  EXPECT_EQ(KubeletCount::find_in("Pod was rejected: " + count.verdict().message), count);
  EXPECT_FALSE(KubeletCount::find_in("Node didn't have enough resource: cpu"));
}

TEST(NodeIndex, SelectsTheNodesThatMatchOneByOne) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomCluster maker(seed);
    const Cluster cluster(maker.inventory(150, 0));
    View view(cluster);
    for (int i = 0; i < 20; ++i) {
      const Interned<PodSpec> spec = maker.pod().spec;
      HostSet hosts = cluster.nodes();
      view.nodes().keep_matching(*spec->node_affinity, hosts);
      view.nodes().keep_tolerated(spec->tolerations, hosts);
      for (const HostId host : cluster.nodes()) {
        const Node& node = cluster.node(host);
        ASSERT_EQ(hosts.contains(host), spec->node_affinity->allows(node) &&
                                            may_schedule(*spec->tolerations, *node.taints));
      }
    }
  }
}

// Gives its text a few bytes at a time.
class Trickle final : public Source {
 public:
  Trickle(std::string_view text, std::size_t step) : text_(text), step_(step) {}
  std::size_t read(std::span<char> buffer) override { return text_.read(buffer.first(step_)); }

 private:
  StringSource text_;
  std::size_t step_;
};

TEST(DumpText, BlanksLogsWhereverAReadEnds) {
  const std::string dump =
      "{}\n==== START logs for a ====\n{ \"x\nno end==== END logs for a ====\n"
      "==== START logs for b ====\n==== END logs for b ====\n[\"==== START logs for \"]";
  for (std::size_t step = 1; step < dump.size(); ++step) {
    Trickle source(dump, step);
    DumpText text(source);
    std::string kept;
    std::array<char, 7> buffer{};
    while (const std::size_t count = text.read(buffer)) kept.append(buffer.data(), count);
    EXPECT_THAT(kept, testing::MatchesRegex("\\{\\}(\n *){5}\n\\[\"==== START logs for \"\\]"))
        << step;
  }
}

}  // namespace
}  // namespace berth::kube
