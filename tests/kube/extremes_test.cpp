// What one pod may name in thousands must cost the others nothing.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "base/intern.h"
#include "kube/fixtures.h"
#include "kube/scheduler/engine.h"

namespace berth::kube {
namespace {

TEST(NodeLedger, EqualsPlainSumsAndHasColumnsOnlyForWhatIsOffered) {
  constexpr std::size_t kHosts = 3;
  Random random(1);
  const auto any_resource = [&] {
    return random.chance(20) ? kMemory : ResourceName(fmt::format("a.io/{}", random.below(12)));
  };
  NodeLedger ledger;
  ledger.grow(kHosts);
  std::array<Amounts, kHosts> offers;
  std::vector<std::tuple<std::size_t, ResourceName, Amount>> held;
  for (int step = 0; step < 2000; ++step) {
    const std::size_t row = random.below(kHosts);
    if (random.chance(25)) {
      Amounts fresh;
      while (random.chance(65)) fresh.at(any_resource()) = random.pick<Amount>({1, 5, kMostAmount});
      ledger.set_capacity(host_at(row), fresh);
      offers[row] = fresh;
    } else if (held.size() < 30 && random.chance(55)) {
      held.emplace_back(row, any_resource(), random.pick<Amount>({1, 2, kMostAmount}));
      ledger.add(Account::kUsed, get<1>(held.back()), host_at(row), get<2>(held.back()));
    } else if (!held.empty()) {
      std::swap(held[random.below(held.size())], held.back());
      const auto& [where, resource, amount] = held.back();
      ledger.add(Account::kUsed, resource, host_at(where), -amount);
      held.pop_back();
    }

    Amounts used;
    const ResourceName asked = any_resource();
    Sum free = offers[row][asked];
    for (const auto& [where, resource, amount] : held) {
      if (where != row) continue;
      used.at(resource) = saturated_sum(used[resource], amount);
      if (resource == asked) free -= amount;
    }
    ASSERT_EQ(ledger.amounts(Account::kUsed, host_at(row)), used) << step;
    ASSERT_TRUE(ledger.free(asked, host_at(row)) == free) << step;
    HostSet fitting(ledger.width());
    fitting.insert(host_at(row));
    ledger.keep_fitting(asked, 1, fitting);
    ASSERT_EQ(fitting.empty(), free < 1) << step;

    Amounts offered;
    for (const Amounts& each : offers) offered += each;
    const auto others = std::ranges::count_if(
        offered, [](const auto& each) { return !each.resource.is_built_in(); });
    ASSERT_EQ(ledger.columns(), 4U + others) << step;
  }
}

TEST(Preemption, TakesEveryPodWhoseRequestIsPastCounting) {
  Cluster cluster(inventory_from(R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {memory: 1Gi, pods: 10}}}
---
{kind: Pod, metadata: {name: one}, status: {phase: Running},
 spec: {nodeName: a, containers: [{name: c, resources: {requests: {memory: 8Ei}}}]}}
---
{kind: Pod, metadata: {name: two}, status: {phase: Running},
 spec: {nodeName: a, priority: 5, containers: [{name: c, resources: {requests: {memory: 8Ei}}}]}}
---
{kind: Pod, metadata: {name: boss}, status: {phase: Pending},
 spec: {priority: 5, containers: [{name: c, resources: {requests: {memory: 1}}}]}}
)"));
  const Config config = default_config();
  Engine engine(cluster, config);
  const PodId boss = pod_named(cluster, "boss");
  EXPECT_FALSE(engine.decide(boss).host());
  EXPECT_FALSE(engine.examine(boss).decision.host());
  cluster.update(boss, [](Pod& pod) { pod.priority = Priority{6}; });
  EXPECT_EQ(engine.decide(boss).victims().size(), 2U);
}

class ManyTerms : public testing::Test {
 protected:
  static constexpr int kTerms = 6000;

  ManyTerms() {
    Node node{.name = Symbol("a")};
    node.labels.set(kHostnameLabel, node.name);
    node.allocatable.at(kPods) = 1'000'000;
    host_ = cluster_.put(node);
  }

  // Its terms forbid all pods but those with one label each.
  Pod with_terms(bool has_own_keys) {
    PodAffinity terms;
    for (int i = 0; i < kTerms; ++i) {
      const Symbol word(fmt::format("w{}", i));
      const Selector selector{{{word, Operator::kDoesNotExist}}};
      terms.push_back({AffinityTerm::Kind::kForbidden, 0, has_own_keys ? word : kHostnameLabel,
                       intern(PodQuery{selector, {Symbol("default")}})});
    }
    Pod pod = plain();
    pod.spec = seal({.pod_affinity = intern(std::move(terms))});
    return pod;
  }

  Pod plain() {
    Labels labels;
    labels.set(Symbol("serial"), Symbol(std::to_string(++serial_ % 3)));
    return {.name = std::to_string(serial_),
            .ns = Symbol("default"),
            .labels = intern(labels),
            .phase = Phase::kPending};
  }

  Cluster cluster_;
  const Config config_ = default_config();
  Engine engine_{cluster_, config_};
  HostId host_{};
  int serial_ = 0;
};

TEST_F(ManyTerms, OfARunningPodAreIndexedOnceAndDroppedWithIt) {
  const PodId bulky = cluster_.put(with_terms(/*has_own_keys=*/false));
  cluster_.bind(bulky, host_);
  const std::uint64_t builds = engine_.view().builds();
  for (int i = 0; i < 10; ++i) EXPECT_FALSE(engine_.decide(cluster_.put(plain())).host());
  EXPECT_EQ(engine_.view().builds(), builds);
  cluster_.remove(bulky);
  EXPECT_TRUE(engine_.decide(cluster_.put(plain())).host());
  EXPECT_LT(engine_.view().pods().costs().held, 10U);
}

TEST_F(ManyTerms, CountOnceANodeGetsTheirTopologyKey) {
  cluster_.bind(cluster_.put(with_terms(/*has_own_keys=*/true)), host_);
  const std::uint64_t builds = engine_.view().builds();
  for (int i = 0; i < 10; ++i) EXPECT_TRUE(engine_.decide(cluster_.put(plain())).host());
  EXPECT_EQ(engine_.view().builds(), builds);
  Node labelled = cluster_.node(host_);
  labelled.labels.set(Symbol("w17"), Symbol("here"));
  cluster_.put(labelled);
  EXPECT_FALSE(engine_.decide(cluster_.put(plain())).host());
}

TEST_F(ManyTerms, PastTheBudgetOfLinksStillFollowTheCluster) {
  std::vector<PodId> pods;
  for (int i = 0; i < 200; ++i) {
    Pod pod = plain();
    pod.labels =
        edited(pod.labels, [&](Labels& labels) { labels.set(Symbol("own"), Symbol(pod.name)); });
    cluster_.bind(pods.emplace_back(cluster_.put(pod)), host_);
  }
  SetPool sets(cluster_.ledger().width());
  NodeIndex nodes(cluster_, sets);
  PodIndex index(cluster_, nodes);
  std::vector<const GroupCounts*> counts;
  const Pod bulky = with_terms(/*has_own_keys=*/false);
  for (const AffinityTerm& term : *bulky.spec->pod_affinity) {
    counts.push_back(&index.count(term.query, nodes.each_host()));
  }
  cluster_.update(pods[0], [](Pod& pod) {
    pod.labels =
        edited(pod.labels, [](Labels& labels) { labels.set(Symbol("w5999"), Symbol("a")); });
  });
  cluster_.remove(pods[1]);
  index.refresh(pods[0]);
  index.refresh(pods[1]);
  for (int i = 0; i < kTerms; ++i) ASSERT_EQ(counts[i]->on(host_), i == 5999 ? 198 : 199) << i;
}

TEST_F(ManyTerms, AreRefusedByNameIfCountingThemWouldHoldUpTheOthers) {
  const Pod bulky = with_terms(/*has_own_keys=*/false);
  EXPECT_EQ(engine_.decide(cluster_.put(bulky)).status(), Status::kScheduled);
  for (int i = 0; i < 20'000; ++i) cluster_.bind(cluster_.put(plain()), host_);
  Engine fresh(cluster_, config_);
  EXPECT_EQ(fresh.decide(cluster_.put(bulky)).status(), Status::kUnsupported);
}

TEST_F(ManyTerms, OfAPodThatWasOnceDecidedAreNotKeptUpForEver) {
  for (int i = 0; i < kTerms; ++i) cluster_.bind(cluster_.put(plain()), host_);
  Pod bulky = with_terms(/*has_own_keys=*/false);
  bulky.ns = Symbol("other");
  bulky.spec = respec(bulky.spec, [](PodSpec& spec) {
    spec.pod_affinity = edited(spec.pod_affinity, [](PodAffinity& terms) { terms.resize(200); });
  });
  EXPECT_FALSE(engine_.decide(cluster_.put(bulky)).host());
  const std::size_t outlay = engine_.view().pods().costs().outlay;
  ASSERT_GE(outlay, 200U * kTerms);
  for (int i = 0; i < 10 * kTerms && engine_.view().pods().costs().outlay != 0; ++i) {
    cluster_.update(PodId{0}, [](Pod&) {});
  }
  EXPECT_EQ(engine_.view().pods().costs().outlay, 0U);
}

}  // namespace
}  // namespace berth::kube
