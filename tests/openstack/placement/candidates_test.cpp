#include "openstack/placement/cloud/candidates.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "openstack/placement/cloud/explanation.h"
#include "openstack/placement/random_cloud.h"

namespace berth::placement {
namespace {

using testing::HasSubstr;
using Picks = std::vector<Uuid>;

// The plain twin of the search: tries every provider for every slot under every root, and judges
// the result from the records alone.
class BruteForce {
 public:
  BruteForce(const Change& records, const Query& query)
      : records_(records), query_(query), slots_(slots_of(query)) {}

  std::set<Picks> all() {
    for (const auto& [uuid, root] : records_.providers) {
      if (!root->parent && meets(query_.root_traits, root->traits)) extend(*root, {});
    }
    return found_;
  }

 private:
  template <typename Key>
  static bool overlap(const std::set<Key>& a, const std::set<Key>& b) {
    return std::ranges::any_of(a, [&](const Key& key) { return b.contains(key); });
  }
  template <typename Key>
  static bool has_required(const Condition<Key>& condition, const std::set<Key>& keys) {
    return std::ranges::all_of(condition.required, [&](auto& any) { return overlap(any, keys); });
  }
  template <typename Key>
  static bool meets(const Condition<Key>& condition, const std::set<Key>& keys) {
    return has_required(condition, keys) && !overlap(condition.forbidden, keys);
  }

  const Provider& at(const Uuid& uuid) const { return *records_.providers.at(uuid); }
  const Provider& root_of(const Provider& one) const {
    return one.parent ? root_of(at(*one.parent)) : one;
  }
  bool is_below(const Uuid& uuid, const Uuid& top) const {
    return uuid == top || (at(uuid).parent && is_below(*at(uuid).parent, top));
  }

  bool serves(const Provider& one, const Provider& root) const {
    return is_below(one.uuid, root.uuid) ||
           (one.traits.contains(sharing_trait()) &&
            std::ranges::any_of(records_.providers, [&](const auto& other) {
              return is_below(other.first, root.uuid) &&
                     overlap(one.aggregates, other.second->aggregates);
            }));
  }

  bool suits(const Provider& one, const Slot& slot, const Provider& root) const {
    const Group& group = *slot.group;
    for (const auto& [name, amount] : slot.resources) {
      if (!one.inventories.contains(name) || !one.inventories.at(name).allows(amount)) return false;
    }
    if (group.in_tree && &root_of(at(*group.in_tree)) != &root_of(one)) return false;
    if (slot.whole) {
      return meets(group.traits, one.traits) && meets(group.aggregates, one.aggregates);
    }
    if (group.in_tree && &root_of(one) != &root) return false;
    for (const Provider* concerned : {&one, &root_of(one), &root}) {
      if (overlap(group.aggregates.forbidden, concerned->aggregates)) return false;
    }
    return !overlap(group.traits.forbidden, one.traits) &&
           (has_required(group.aggregates, one.aggregates) ||
            has_required(group.aggregates, root_of(one).aggregates));
  }

  bool fits(const Picks& picks) const {
    Allocations sums;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      for (const auto& [name, amount] : slots_[i].resources) sums[picks[i]][name] += amount;
    }
    for (const auto& [uuid, resources] : sums) {
      for (const auto& [name, amount] : resources) {
        Amount total = amount;
        for (auto [holder, consumer] : records_.consumers) {
          total += consumer->allocations[uuid][name];
        }
        const Inventory& inventory = at(uuid).inventories.at(name);
        if (amount > inventory.max_unit || total > inventory.capacity()) return false;
      }
    }
    return true;
  }

  bool agrees(const Picks& picks) const {
    std::set<Symbol> pooled;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      if (!slots_[i].whole) pooled.insert(at(picks[i]).traits.begin(), at(picks[i]).traits.end());
      for (std::size_t j = 0; j < i; ++j) {
        const bool same = picks[i] == picks[j];
        if (same && query_.isolate && slots_[i].whole && slots_[j].whole) return false;
        if (!same && !query_.nested && &root_of(at(picks[i])) == &root_of(at(picks[j]))) {
          return false;
        }
      }
    }
    for (const Group& group : query_.groups) {
      if (group.suffix.empty() && !has_required(group.traits, pooled)) return false;
    }
    return std::ranges::all_of(query_.same_subtree, [&](const std::set<std::string>& suffixes) {
      Picks tied;
      for (std::size_t i = 0; i < picks.size(); ++i) {
        if (suffixes.contains(slots_[i].group->suffix)) tied.push_back(picks[i]);
      }
      return std::ranges::any_of(tied, [&](const Uuid& top) {
        return std::ranges::all_of(tied, [&](const Uuid& one) { return is_below(one, top); });
      });
    });
  }

  void extend(const Provider& root, const Picks& picks) {
    if (picks.size() == slots_.size()) {
      if (agrees(picks) && fits(picks)) found_.insert(picks);
      return;
    }
    for (const auto& [uuid, one] : records_.providers) {
      if (!suits(*one, slots_[picks.size()], root) || !serves(*one, root)) continue;
      Picks longer = picks;
      longer.push_back(uuid);
      extend(root, longer);
    }
  }

  const Change& records_;
  const Query& query_;
  std::vector<Slot> slots_;
  std::set<Picks> found_;
};

template <typename Keys>
auto random_condition(Random& random, const Keys& keys) {
  Condition<typename Keys::value_type> condition;
  while (random.chance(15)) {
    condition.required.push_back({random.one_of(keys), random.one_of(keys)});
  }
  if (random.chance(10)) condition.forbidden.insert(random.one_of(keys));
  return condition;
}

Query random_query(Random& random, const Change& records) {
  Query query{.isolate = random.chance(40),
              .root_traits = random_condition(random, kTraits),
              .nested = random.chance(85)};
  std::set<std::string> tied;
  for (const char* suffix : {"", "1", "2", "3"}) {
    if (random.chance(40) && (!query.groups.empty() || *suffix != '3')) continue;
    Group group{
        suffix, {}, random_condition(random, kTraits), random_condition(random, kAggregates)};
    const bool bare = *suffix != '\0' && random.chance(10);
    while (!bare && (group.resources.empty() || random.chance(30))) {
      group.resources[random.one_of(kClasses)] = random.between(1, 2);
    }
    if (random.chance(8)) group.in_tree = records.providers.begin()->first;
    if (bare || (*suffix != '\0' && random.chance(40))) tied.insert(suffix);
    query.groups.push_back(group);
  }
  if (!tied.empty()) query.same_subtree.push_back(tied);
  return query;
}

std::vector<Picks> search(const Cloud& cloud, const Query& query,
                          const SearchOptions& options = {}) {
  Budget budget;
  const Candidates candidates(cloud, query, options, budget);
  std::vector<Picks> found(candidates.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const HostId host : candidates.picks(i)) found[i].push_back(cloud.provider(host).uuid);
  }
  std::ranges::sort(found);
  return found;
}

TEST(Candidates, AreThoseThatBruteForceFinds) {
  int answered = 0;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    Random random(seed);
    const Change records = random_cloud(random, 9);
    Cloud cloud;
    cloud.apply(records);
    Query query = random_query(random, records);
    SCOPED_TRACE("seed " + std::to_string(seed) + ": " + describe(query));
    const std::set<Picks> expected = BruteForce(records, query).all();
    ASSERT_EQ(search(cloud, query), std::vector(expected.begin(), expected.end()));
    ASSERT_EQ(explain(cloud, query).viable_trees > 0, !expected.empty());

    query.limit = random.between(1, 12);
    const std::vector<Picks> some = search(cloud, query, {.shuffle = random.chance(50)});
    ASSERT_EQ(some.size(), std::min(*query.limit, expected.size()));
    ASSERT_TRUE(std::ranges::includes(expected, some));
    answered += expected.empty() ? 0 : 1;
  }
  EXPECT_GT(answered, 150);
}

Cloud gpu_hosts(int hosts, int devices) {
  Change change;
  for (int host = 0; host < hosts; ++host) {
    const std::string name = "host" + std::to_string(host);
    change.providers[id(name)] = {.uuid = id(name), .name = name};
    for (int device = 0; device < devices; ++device) {
      const std::string gpu = name + "/" + std::to_string(device);
      change.providers[id(gpu)] = {
          .uuid = id(gpu), .name = gpu, .parent = id(name), .inventories = {{kClasses[2], {1}}}};
    }
  }
  Cloud cloud;
  cloud.apply(change);
  return cloud;
}

Query gpus(int count, std::optional<std::size_t> limit) {
  Query query{.limit = limit};
  for (int i = 1; i <= count; ++i) query.groups.push_back({std::to_string(i), {{kClasses[2], 1}}});
  return query;
}

TEST(Candidates, UnderALimitComeEvenlyFromAllTrees) {
  const Cloud cloud = gpu_hosts(10, 8);
  std::map<HostId, int> by_root;
  for (const Picks& picks : search(cloud, gpus(8, 35))) {
    ++by_root[cloud.root(*cloud.find(picks[0]))];
  }
  EXPECT_EQ(by_root.size(), 10);
  for (const auto& [root, count] : by_root) EXPECT_THAT(count, testing::AnyOf(3, 4));
}

TEST(Candidates, TooFewDevicesAreSeenWithoutTrying) {
  EXPECT_THAT(search(gpu_hosts(20, 16), gpus(17, std::nullopt)), testing::IsEmpty());
}

TEST(Candidates, AHopelessSubtreeIsSeenBeforeOtherGroupsAreTried) {
  Query query = gpus(12, 1);
  query.same_subtree = {{"11", "12"}};
  EXPECT_THAT(search(gpu_hosts(1, 16), query), testing::IsEmpty());
}

TEST(Candidates, TooFewOfOneKindAreSeenWithoutTrying) {
  Query query = gpus(15, 1);
  for (Group& group : query.groups) group.traits.forbidden = {kTraits[0]};
  query.groups.push_back({"any", {{kClasses[2], 1}}});
  Cloud cloud = gpu_hosts(1, 16);
  for (const char* name : {"host0/0", "host0/1"}) {
    EXPECT_EQ(search(cloud, query).size(), 1);
    Provider marked = cloud.provider(*cloud.find(id(name)));
    marked.traits = {kTraits[0]};
    cloud.apply({.providers = {{marked.uuid, marked}}});
  }
  EXPECT_THAT(search(cloud, query), testing::IsEmpty());
}

TEST(Candidates, TooManyAreRefused) {
  const Cloud cloud = gpu_hosts(1, 4);
  EXPECT_EQ(search(cloud, gpus(4, std::nullopt), {.max_candidates = 24}).size(), 24);
  EXPECT_EQ(search(cloud, gpus(4, 23), {.max_candidates = 23}).size(), 23);
  EXPECT_THROW(search(cloud, gpus(4, std::nullopt), {.max_candidates = 23}), SearchTooLarge);

  Budget nearly_spent;
  nearly_spent.spend(Budget::kUnits - 500);
  EXPECT_THROW(Candidates(cloud, gpus(4, 23), {}, nearly_spent), SearchTooLarge);
}

TEST(Explanation, NamesTheConstraintThatEmptiedTheList) {
  const Cloud cloud = gpu_hosts(3, 2);
  EXPECT_EQ(explain(cloud, gpus(3, 1)).message,
            "No tree has it all: resources3=VGPU:1 removed the last 3.");

  const Explanation short_of_room = explain(cloud, {.groups = {{"", {{kClasses[2], 2}}}}});
  EXPECT_THAT(short_of_room.message, HasSubstr("2 VGPU free removed the last 6"));
  EXPECT_THAT(short_of_room.slots[0].nearest_miss->lacks, testing::ElementsAre("2 VGPU free"));
  EXPECT_EQ(short_of_room.slots[0].steps[0].removed, 3);
}

}  // namespace
}  // namespace berth::placement
