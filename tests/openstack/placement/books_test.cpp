#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.h"
#include "openstack/placement/cloud/rows.h"
#include "openstack/placement/random_cloud.h"
#include "openstack/placement/store/store.h"

namespace berth::placement {
namespace {

using testing::HasSubstr;
using testing::Not;

// The change that turns one cloud into another.
Change replacing(const Change& old_records, const Change& new_records) {
  Change change;
  for (const auto& gone : old_records.providers) change.providers[gone.first];
  for (const auto& gone : old_records.consumers) change.consumers[gone.first];
  change.absorb(new_records);
  return change;
}

// Recounts every index from the records.
void expect_holds(const Cloud& cloud, const Change& records) {
  ASSERT_EQ(cloud.providers().size(), records.providers.size());
  ASSERT_EQ(cloud.consumer_count(), records.consumers.size());
  ASSERT_EQ(cloud.consumers_of(Symbol("project")).size(), records.consumers.size());
  std::map<Uuid, std::size_t> tree_sizes;
  for (const auto& [uuid, provider] : records.providers) {
    const HostId host = cloud.find(uuid).value();
    ASSERT_EQ(cloud.provider(host), provider);
    ASSERT_EQ(cloud.find_named(provider->name), host);
    Uuid root = uuid;
    while (const auto& parent = records.providers.at(root)->parent) root = *parent;
    ASSERT_EQ(cloud.root(host), cloud.find(root));
    ASSERT_THAT(cloud.tree(host), testing::Contains(host));
    ++tree_sizes[root];

    std::set<Uuid> holders;
    Resources used;
    for (const auto& [holder, consumer] : records.consumers) {
      ASSERT_EQ(*cloud.consumer(holder), consumer);
      if (!consumer->allocations.contains(uuid)) continue;
      holders.insert(holder);
      for (const auto& [name, amount] : consumer->allocations.at(uuid)) used[name] += amount;
    }
    ASSERT_EQ(cloud.holders(host), holders);
    for (std::size_t i = 0; i < kClasses.size(); ++i) {
      const bool stocked = provider->inventories.contains(kClasses[i]);
      const Amount capacity = stocked ? provider->inventories.at(kClasses[i]).capacity() : 0;
      ASSERT_EQ(cloud.free(host, kClasses[i]), capacity - used[kClasses[i]]);
      ASSERT_EQ(cloud.with_inventory(kClasses[i]).contains(host), stocked);
      ASSERT_EQ(cloud.with_trait(kTraits[i]).contains(host), provider->traits.contains(kTraits[i]));
      ASSERT_EQ(cloud.members(kAggregates[i]).contains(host),
                provider->aggregates.contains(kAggregates[i]));
    }
  }
  ASSERT_EQ(cloud.roots().size(), tree_sizes.size());
  for (const auto& [root, size] : tree_sizes) ASSERT_EQ(cloud.tree(*cloud.find(root)).size(), size);
}

TEST(Cloud, AgreesWithARecountAfterAnyChange) {
  Random random(1);
  Cloud cloud;
  Change records;
  for (int round = 0; round < 150; ++round) {
    const Change next = random_cloud(random, round % 25 == 24 ? 150 : 10);
    cloud.apply(replacing(records, next));
    records = next;
    ASSERT_NO_FATAL_FAILURE(expect_holds(cloud, records)) << "round " << round;
  }
}

TEST(Cloud, IsAsBeforeOnceAChangeIsUndone) {
  Random random(4);
  Cloud cloud;
  const Change records = random_cloud(random, 20);
  cloud.apply(records);
  for (int round = 0; round < 30; ++round) {
    const Change change = replacing(records, random_cloud(random, 20));
    const Change undo = cloud.undoing(change);
    cloud.apply(change);
    cloud.apply(undo);
    ASSERT_NO_FATAL_FAILURE(expect_holds(cloud, records)) << "round " << round;
  }
}

// All that a search can see.
std::vector<std::string> offer_of(const Cloud& cloud) {
  std::vector<std::string> facts;
  for (const HostId host : cloud.providers()) {
    Change record;
    Provider& provider = record.providers[Uuid()].emplace(cloud.provider(host));
    provider.generation = {};
    for_each_row(record, [&](const StoredRow& row) { facts.emplace_back(row.body); });
    facts.emplace_back(cloud.provider(cloud.root(host)).uuid.str());
    for (std::size_t i = 0; i < kClasses.size(); ++i) {
      facts.push_back(std::to_string(cloud.free(host, kClasses[i])));
      facts.push_back(std::to_string(cloud.with_trait(kTraits[i]).size()));
    }
  }
  for (const Symbol& name : cloud.names(Vocabulary::kTraits)) facts.push_back(name.str());
  return facts;
}

TEST(Cloud, GivesSnapshotsThatAreCurrentAndStaySo) {
  Random random(5);
  Cloud cloud;
  Change records;
  for (int round = 0; round < 60; ++round) {
    const std::shared_ptr<const Cloud> before = cloud.snapshot();
    const std::vector<std::string> offered = offer_of(cloud);
    Change change;
    if (round % 4 == 0) {
      change = replacing(std::exchange(records, random_cloud(random, 10)), {});
      change.absorb(records);
    } else if (round % 4 == 1) {
      change.names[{Vocabulary::kTraits, Symbol("CUSTOM_" + std::to_string(round))}] = true;
    } else {
      change.providers = records.providers;
      for (auto& [uuid, provider] : change.providers) provider->generation = Generation{round};
      if (round % 4 == 2) change.providers.begin()->second->traits = {kTraits[0]};
      for (const auto& gone : records.consumers) {
        if (random.chance(50)) change.consumers[gone.first];
      }
      records.providers = change.providers;
    }
    cloud.apply(change);
    ASSERT_EQ(offer_of(*before), offered) << "round " << round;
    ASSERT_EQ(offer_of(*cloud.snapshot()), offer_of(cloud)) << "round " << round;
  }
}

class Stores : public testing::Test {
 protected:
  Stores() { std::filesystem::create_directory(folder_); }
  ~Stores() override { std::filesystem::remove_all(folder_); }

  const std::string folder_ = testing::TempDir() + "berth store " + std::to_string(getpid());
  const std::string url_ = "sqlite:///" + folder_ + "/placement.db";
};

TEST_F(Stores, FollowEachOtherHoweverFarBehind) {
  constexpr std::int64_t kHistory = 4;
  Store first(url_, kHistory);
  Store second(url_, kHistory);
  Store seldom(url_, kHistory);
  Random random(2);
  Change records;
  const auto check = [&](const Cloud& cloud) { expect_holds(cloud, records); };
  for (int round = 1; round <= 60; ++round) {
    const Change next = random_cloud(random, round % 15 == 0 ? 30 : 10);
    (random.chance(50) ? first : second).write([&](const Cloud& cloud) {
      check(cloud);
      return replacing(records, next);
    });
    records = next;
    if (round % 15 == 0 || round % 15 == 13) seldom.read(check);
  }
  Store(url_).read(check);
}

TEST_F(Stores, ForgetAWriteThatTheDatabaseRefused) {
  Store store(url_);
  Database(parse_database_url(url_))
      .execute(
          "CREATE TRIGGER full BEFORE INSERT ON berth_records WHEN NEW.kind = 'consumer' "
          "BEGIN SELECT RAISE(FAIL, 'disk full'); END");
  Random random(3);
  EXPECT_THROW(store.write([&](const Cloud&) { return random_cloud(random, 30); }), ServerError);
  store.read([](const Cloud& cloud) { expect_holds(cloud, {}); });
}

TEST_F(Stores, WriteWhileASearchHoldsASnapshot) {
  Store store(url_);
  const std::shared_ptr<const Cloud> searched = store.snapshot();
  Random random(6);
  const Change records = random_cloud(random, 10);
  Store(url_).write([&](const Cloud&) { return Change(records); });
  EXPECT_EQ(store.snapshot()->providers().size(), records.providers.size());
  store.write([&](const Cloud&) { return replacing(records, {}); });
  EXPECT_TRUE(store.snapshot()->providers().empty());
  EXPECT_TRUE(searched->providers().empty());
}

TEST(DatabaseUrl, IsReadAsPlacementConfHasIt) {
  const DatabaseUrl url =
      parse_database_url("mysql+pymysql://nova:p%40ss'w@rd@[::1]:3307/placement?charset=utf8");
  EXPECT_EQ(url.dialect, Dialect::kMysql);
  EXPECT_THAT(
      url.settings,
      testing::IsSupersetOf(DatabaseUrl::Settings{
          {"password", "p@ss'w@rd"}, {"host", "::1"}, {"port", "3307"}, {"dbname", "placement"}}));
  EXPECT_EQ(url.shown, "mysql://[::1]:3307/placement");
  EXPECT_THAT(parse_database_url("postgresql:///db?host=/run/pg&password=secret").shown,
              Not(HasSubstr("secret")));
  for (const char* bad : {"oracle://a:secret@h/d", "postgresql://a:secret@h", "sqlite://secret",
                          "postgresql://a:secret/d", "mysql://a:secret@h/d?colour=red"}) {
    EXPECT_THAT([&] { parse_database_url(bad); },
                testing::ThrowsMessage<InputError>(Not(HasSubstr("secret"))));
  }
}

}  // namespace
}  // namespace berth::placement
