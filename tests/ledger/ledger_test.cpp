#include "ledger/ledger.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "ledger/group_counts.h"
#include "ledger/kernels.h"
#include "ledger/score_column.h"
#include "random.h"

namespace berth {
namespace {

HostSet random_set(Random& random, std::size_t width) {
  HostSet set(width);
  const std::size_t percent = random.pick({0, 1, 30, 100});
  for (std::size_t i = 0; i < width; ++i) set.set(host_at(i), random.chance(percent));
  return set;
}

TEST(Ledger, ASumPast64BitsShowsAsTheMostAndComesBackExactly) {
  Ledger ledger;
  ledger.grow(1);
  ledger.add(Account::kUsed, ResourceId{2}, HostId{0}, INT64_MAX - 1);
  for (const Amount change : {INT64_MAX, Amount{2}, -INT64_MAX}) {
    ledger.add(Account::kUsed, ResourceId{2}, HostId{0}, change);
    EXPECT_EQ(ledger.get(Account::kUsed, ResourceId{2}, HostId{0}), INT64_MAX);
  }
  ledger.add(Account::kUsed, ResourceId{2}, HostId{0}, -2);
  EXPECT_EQ(ledger.get(Account::kUsed, ResourceId{2}, HostId{0}), INT64_MAX - 1);
  EXPECT_EQ(ledger.get(Account::kUsed, ResourceId{9}, HostId{0}), 0);
}

struct Columns {
  Columns(Random& random, std::size_t width) : capacity(width), used(width) {
    const Amount scale = random.pick<Amount>({10, 4000, Amount{1} << 36, kVectorCapacityLimit});
    amount = random.pick<Amount>({0, 1, scale / 10, random.between(0, scale), INT64_MAX});
    for (std::size_t i = 0; i < width; ++i) {
      capacity[i] = random.chance(10) ? 0 : random.between(1, scale);
      // Often just beside a whole percentage, where a rounding error would show.
      const Amount edge = capacity[i] * random.between(0, 100) / 100 - amount % (scale + 1);
      used[i] = random.pick<Amount>({std::max<Amount>(0, edge + random.between(-1, 1)),
                                     random.between(0, capacity[i]), 2 * capacity[i], INT64_MAX});
    }
  }

  std::vector<Amount> capacity;
  std::vector<Amount> used;
  Amount amount;
};

std::vector<Score> all_scores(const Kernels& kernel, Kernels::Demands demands, Rows rows) {
  std::vector<Score> scores(blocks_for(rows.count) * kBlock);
  kernel.start_scores(demands, rows, scores.data());
  kernel.add_free_share(demands, rows, 1, scores.data());
  kernel.add_used_share(demands, rows, 101, scores.data());
  kernel.add_balance(demands, rows, 101 * 101, scores.data());
  scores.resize(rows.count);
  return scores;
}

TEST(Kernels, EveryInstructionSetScoresAsScalarCodeDoes) {
  constexpr std::size_t kRoom = 3 * kBlock;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    std::vector<Columns> columns;
    std::vector<Demand> demands;
    for (std::size_t n = random.pick({0, 1, 2, 2, 2, 3}); n > 0; --n) {
      const Columns& added = columns.emplace_back(random, kRoom);
      demands.push_back(
          {added.capacity.data(), added.used.data(), added.amount, random.pick({1, 1, 3, 100})});
    }
    std::vector<HostId> list(random.between(1, 150));
    for (HostId& host : list) host = host_at(random.below(kRoom));
    for (const Rows rows : {Rows{kRoom}, Rows{list.size(), list.data()}}) {
      for (const Kernels& kernel : vector_kernels()) {
        ASSERT_EQ(all_scores(kernel, demands, rows), all_scores(scalar_kernels(), demands, rows))
            << kernel.name << ", seed " << seed;
      }
    }
  }
}

// Two resources on some hosts, and a request for them.
struct Blended {
  static constexpr std::size_t kRoom = 3 * kBlock;

  explicit Blended(Random& random)
      : blend{.share_weight = random.pick({0, 1, 5}),
              .shares_used = random.chance(50),
              .balance_weight = random.pick({0, 1, 1000}),
              .balances_change = random.chance(50)} {
    for (const ResourceId resource : {ResourceId{0}, ResourceId{1}}) {
      const Columns columns(random, kRoom);
      const Amount padding = random.pick({0, 0, 100});
      blend.parts[index(resource)] = {.amount = columns.amount,
                                      .padded = columns.amount == 0 ? padding : columns.amount,
                                      .must_fit = columns.amount != 0 && random.chance(80),
                                      .weight = random.pick({1, 1, 3, Blend::kMostPartWeight,
                                                             resource == ResourceId{0} ? 0 : 7})};
      for (std::size_t i = 0; i < kRoom; ++i) {
        ledger.grow(i + 1);
        const auto set_capacity = [&] {
          ledger.set(Account::kCapacity, resource, host_at(i), columns.capacity[i]);
        };
        if (i % 2 == 0) set_capacity();
        ledger.set(Account::kUsed, resource, host_at(i), columns.used[i]);
        ledger.set(Account::kPadded, resource, host_at(i),
                   saturated(Sum{columns.used[i]} + padding));
        if (i % 2 == 1) set_capacity();
      }
    }
  }

  Score exact_score(HostId host) const {
    std::vector<Demand> fitted, used, padded, nothing;
    for (const ResourceId resource : {ResourceId{0}, ResourceId{1}}) {
      const Blend::Part& part = blend.parts[index(resource)];
      used.push_back(ledger.demand(Account::kUsed, resource, part.amount));
      nothing.push_back(ledger.demand(Account::kUsed, resource, 0));
      padded.push_back(ledger.demand(Account::kPadded, resource, part.padded, part.weight));
      if (part.must_fit) fitted.push_back(used.back());
    }
    const Kernels& kernel = scalar_kernels();
    const Rows row{1, &host};
    Score score = 0;
    kernel.start_scores(fitted, row, &score);
    if (score < 0) return kNoFit;
    (blend.shares_used ? kernel.add_used_share : kernel.add_free_share)(padded, row,
                                                                        blend.share_weight, &score);
    Score with = 0;
    Score without = 0;
    kernel.add_balance(used, row, 1, &with);
    kernel.add_balance(nothing, row, 1, &without);
    return score +
           blend.balance_weight * (blend.balances_change ? change_of_balance(with, without) : with);
  }

  Blend blend;
  Ledger ledger;
};

TEST(Kernels, AnEstimateIsExactOrDoubtful) {
  std::size_t scored = 0;
  std::size_t doubted = 0;
  for (std::uint64_t seed = 0; seed < 3000; ++seed) {
    Random random(seed);
    const Blended given(random);
    const Gauges gauges{*given.ledger.gauge(ResourceId{0}), *given.ledger.gauge(ResourceId{1})};
    HostSet open = random_set(random, Blended::kRoom);
    if (random.chance(30)) open.words()[random.below(3)] = 0;
    std::vector<HostId> hosts;
    std::vector<Score> exact;
    for (const HostId host : open) exact.push_back(given.exact_score(hosts.emplace_back(host)));
    for (const Kernels& kernel : vector_kernels()) {
      std::vector<Score> all(Blended::kRoom);
      std::vector<Score> listed(Blended::kRoom);
      kernel.estimate(given.blend, gauges, open.words(), all.data());
      kernel.estimate_listed(given.blend, gauges, hosts, listed.data());
      for (std::size_t i = 0; i < hosts.size(); ++i) {
        ASSERT_EQ(listed[i], all[index(hosts[i])]) << kernel.name << ", seed " << seed;
        if (listed[i] != kNoFit) ++(listed[i] == kDoubtful ? doubted : scored);
        if (listed[i] == kDoubtful) continue;
        ASSERT_EQ(listed[i], exact[i]) << kernel.name << ", seed " << seed;
      }
    }
  }
  EXPECT_GT(doubted, 5'000 * vector_kernels().size());
  EXPECT_GT(scored, 5'000 * vector_kernels().size());
}

TEST(Ledger, TheHostsWithRoomForOneAreThoseThatItsColumnsShow) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    Ledger ledger;
    for (std::size_t step = 1; step < 200; ++step) {
      ledger.grow(step);
      ledger.set(random.pick({Account::kCapacity, Account::kUsed, Account::kPadded}), ResourceId{0},
                 host_at(random.below(step)), random.between(0, 2));
      HostSet hosts = random_set(random, ledger.width());
      HostSet expected = hosts;
      for (const HostId host : hosts) expected.set(host, ledger.free(ResourceId{0}, host) > 0);
      ledger.keep_fitting(ResourceId{0}, 1, hosts);
      ASSERT_TRUE(hosts == expected) << "seed " << seed;
    }
  }
}

TEST(Kernels, EveryInstructionSetCombinesSetsAsScalarCodeDoes) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const std::size_t width = kBlock * random.between(1, 70);
    const Columns columns(random, width);
    const HostSet a = random_set(random, width);
    const HostSet b = random_set(random, width);
    std::vector<Score> scores(kBlock);
    for (Score& score : scores) score = static_cast<Score>(random.between(-5, 200));
    const auto results = [&](const Kernels& kernel) {
      std::vector<HostSet> sets(4, a);
      kernel.keep(sets[0].words(), b.words().data());
      kernel.add(sets[1].words(), b.words().data());
      kernel.remove(sets[2].words(), b.words().data());
      kernel.keep_fitting(columns.capacity.data(), columns.used.data(), columns.amount,
                          sets[3].words());
      return std::tuple(sets, kernel.intersects(a.words(), b.words().data()),
                        kernel.exceeds(a.words(), b.words().data()), kernel.count(a.words()),
                        kernel.block_max(scores.data(), a.words()[0]),
                        kernel.block_above(scores.data(), scores[0]));
    };
    for (const Kernels& kernel : vector_kernels()) {
      ASSERT_TRUE(results(kernel) == results(scalar_kernels())) << kernel.name << ", seed " << seed;
    }
  }
}

TEST(Kernels, EveryInstructionSetSumsAndBoundsAsScalarCodeDoes) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Random random(seed);
    const std::size_t blocks = random.between(1, 20);
    const HostSet hosts = random_set(random, blocks * kBlock);
    std::vector<Score> given(hosts.width());
    for (Score& score : given) score = static_cast<Score>(random.between(-5, 200));
    const std::vector<double> counts(given.begin(), given.end());
    const double each = static_cast<double>(random.between(-500, 500)) / 7;
    const auto results = [&](const Kernels& kernel) {
      std::vector<Score> scores = given;
      std::vector<Score> maxima(blocks);
      HostSet fitting(hosts.width());
      kernel.close_scores(hosts.words(), scores.data(), fitting.words().data(), maxima.data());
      std::vector<double> points(counts.rbegin(), counts.rend());
      kernel.add_points(points, counts.data(), each);
      std::vector<PointRange> ranges(blocks);
      kernel.block_ranges(hosts.words(), points.data(), ranges.data());
      return std::tuple(scores, maxima, fitting, points, ranges);
    };
    for (const Kernels& kernel : vector_kernels()) {
      ASSERT_TRUE(results(kernel) == results(scalar_kernels())) << kernel.name << ", seed " << seed;
    }
  }
}

TEST(ScoreColumn, FindsWhatAScanFinds) {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Random random(seed);
    const std::size_t width = kBlock * random.pick({1, 5, 64, 130});
    const auto any_score = [&] {
      return random.chance(20) ? kNoFit : static_cast<Score>(random.below(3000));
    };
    ScoreColumn column;
    for (Score& score : column.rewrite(width)) score = any_score();
    HostSet open(width);
    std::ranges::fill(open.words(), ~std::uint64_t{0});
    column.finish(open);
    for (int step = 0; step < 40; ++step) {
      const HostSet hosts = random_set(random, width);
      Score top = -1;
      HostId wanted{};
      for (const HostId host : hosts) {
        ASSERT_EQ(column.fitting().contains(host), column[host] >= 0);
        if (column[host] > top) std::tie(top, wanted) = std::pair(column[host], host);
      }
      const auto best = column.best_of(hosts, -1);
      ASSERT_EQ(best ? best->score : -1, top);
      ASSERT_EQ(best ? best->host : HostId{}, wanted);
      ASSERT_FALSE(column.best_of(hosts, top));
      std::vector<HostId> scanned;
      for (const HostId host : open) {
        if (column[host] > 2980) scanned.push_back(host);
      }
      std::vector<HostId> listed;
      column.list_above(2980, listed);
      ASSERT_EQ(listed, scanned);
      column.set(wanted, any_score());
      column.set(host_at(random.below(width)), 3000 + step);
    }
  }
}

TEST(HostGroups, FollowRandomMoves) {
  constexpr std::size_t kRoom = 10 * kBlock;
  Random random(1);
  HostGroups groups(kRoom);
  for (int i = 0; i < 40; ++i) groups.add_group();
  for (int step = 0; step < 800; ++step) {
    const auto group = static_cast<GroupId>(random.below(random.pick({2, 40})));
    groups.assign(host_at(random.below(kRoom)), random.chance(20) ? GroupId::kNone : group);
    const HostSet some = random_set(random, kRoom);
    std::set<GroupId> touched{GroupId::kNone};
    for (const HostId host : some) touched.insert(groups.group_of(host));
    ASSERT_EQ(groups.count_groups(some), touched.size() - 1);
    HostSet members(kRoom);
    groups.add_members(group, members);
    for (std::size_t i = 0; i < kRoom; ++i) {
      ASSERT_EQ(members.contains(host_at(i)), groups.group_of(host_at(i)) == group);
    }
  }
}

void expect_counts(const GroupCounts& counts, std::map<GroupId, std::int64_t> plain,
                   std::int64_t limit) {
  const std::size_t width = counts.groups().grouped().width();
  HostSet above(width);
  counts.add_above(limit, above);
  for (std::size_t i = 0; i < width; ++i) {
    const std::int64_t count = plain[counts.groups().group_of(host_at(i))];
    ASSERT_EQ(counts.on(host_at(i)), count);
    ASSERT_EQ(above.contains(host_at(i)), count != 0 && count > limit);
    ASSERT_TRUE(counts.column().empty() || counts.column()[i] == static_cast<double>(count));
    for (const GroupCounts::Level& level : counts.levels()) {
      ASSERT_EQ(level.hosts.contains(host_at(i)), level.count == count);
    }
  }
  counts.remove_above(limit, above);
  EXPECT_TRUE(above.empty());
}

TEST(GroupCounts, HaveTheSameCountsInEveryForm) {
  constexpr std::size_t kRoom = 5 * kBlock;
  std::set<std::pair<bool, bool>> forms;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Random random(seed);
    HostGroups groups(kRoom);
    const std::size_t group_count = random.pick({3, 12, 280});
    for (std::size_t i = 0; i < group_count; ++i) groups.assign(host_at(i), groups.add_group());
    GroupCounts counts(groups);
    std::map<GroupId, std::int64_t> plain;
    const std::int64_t most = random.pick({1, 500});
    for (int step = 0; step < 300; ++step) {
      // Each group keeps its first member.
      const HostId mover = host_at(group_count + random.below(kRoom - group_count));
      if (random.chance(20)) groups.assign(mover, static_cast<GroupId>(random.below(group_count)));
      const HostId host = host_at(random.below(kRoom));
      const std::int64_t change = random.between(-most, most);
      counts.add(host, change);
      if (groups.group_of(host) != GroupId::kNone) plain[groups.group_of(host)] += change;
      if (!random.chance(10)) continue;
      expect_counts(counts, plain, random.between(-most, most));
      forms.emplace(counts.levels().empty(), counts.column().empty());
    }
  }
  EXPECT_EQ(forms.size(), 4U);
}

}  // namespace
}  // namespace berth
