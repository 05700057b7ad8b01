// What enters the books enters whole, and can be taken out again.

#include <gtest/gtest.h>

#include <ranges>

#include "base/intern.h"
#include "kube/admission/quota.h"
#include "kube/cluster/budgets.h"
#include "kube/fixtures.h"

namespace berth::kube {
namespace {

void rule_out_every_node(Pod& pod) {
  pod.spec = respec(pod.spec, [](PodSpec& spec) {
    spec.node_affinity = edited(spec.node_affinity, [](NodeAffinity& affinity) {
      affinity.selector.require({Symbol("nowhere"), Operator::kExists});
    });
  });
}

// A random cluster with storage, and waiting pods of which some have claims or are nominated.
struct Planning {
  static constexpr std::size_t kNodes = 8;

  explicit Planning(std::uint64_t seed) : maker(seed), cluster(maker.inventory(kNodes, 20)) {
    for (int i = 0; i < 200; ++i) cluster.put(maker.storage(kNodes));
    for (PodId& id : waiting) {
      Pod pod = maker.random().chance(60) ? maker.pod_with_claims() : maker.pod();
      if (maker.random().chance(10)) {
        pod.nominated_node = maker.node(maker.random().below(kNodes)).name;
      }
      id = cluster.put(std::move(pod));
    }
  }

  // Each pod is planned with those before it in place.
  Plan plan_all() {
    const Cluster::Trial trial(cluster);
    Plan all;
    for (const PodId id : waiting) {
      Plan one = engine.decide(id, kIfItFitsNow).plan;
      if (commit(cluster, engine, one)) all.add(one);
    }
    return all;
  }

  RandomCluster maker;
  Cluster cluster;
  const Config config = default_config();
  Engine engine{cluster, config};
  std::array<PodId, 25> waiting{};
};

TEST(Plan, IsReleasedByTheExactInverseOfItsCommit) {
  std::size_t reservations = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Planning planning(seed);
    Cluster& cluster = planning.cluster;
    const std::string before = books_as_text(cluster);
    const Catalog catalog = cluster.catalog();
    std::vector<Placement> made;
    for (const PodId id : planning.waiting) {
      Plan plan = planning.engine.decide(id, kIfItFitsNow).plan;
      if (!commit(cluster, planning.engine, plan, /*is_assumed=*/seed % 2 == 0)) continue;
      reservations += made.emplace_back(plan.placements().front()).reservations.size();
    }
    for (const Placement& placement : std::views::reverse(made)) release(cluster, placement);
    ASSERT_EQ(books_as_text(cluster), before) << "seed " << seed;
    ASSERT_TRUE(cluster.catalog().all<Claim>() == catalog.all<Claim>()) << "seed " << seed;
    ASSERT_TRUE(cluster.catalog().all<Volume>() == catalog.all<Volume>()) << "seed " << seed;
    ASSERT_EQ(cluster.recount(), 0U);
  }
  EXPECT_GT(reservations, 60U);
}

TEST(Plan, WhoseLastPodDoesNotFitChangesNothing) {
  int tried = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Planning planning(seed);
    Cluster& cluster = planning.cluster;
    Plan plan = planning.plan_all();
    if (plan.placements().size() < 2) continue;
    ++tried;
    const PodId last = plan.placements().back().pod;
    const Pod fitting = cluster.pod(last);
    cluster.update(last, rule_out_every_node);
    const std::string before = books_as_text(cluster);
    ASSERT_FALSE(commit(cluster, planning.engine, plan)) << "seed " << seed;
    ASSERT_EQ(books_as_text(cluster), before) << "seed " << seed;

    cluster.put(fitting);
    ASSERT_TRUE(commit(cluster, planning.engine, plan)) << "seed " << seed;
    for (const Placement& each : plan.placements()) ASSERT_EQ(cluster.host_of(each.pod), each.host);
  }
  EXPECT_GT(tried, 40);
}

constexpr std::string_view kRoomForOne = R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1, pods: 9}}}
---
{kind: Pod, metadata: {name: one, labels: {a: b}},
 spec: {containers: [{resources: {requests: {cpu: 1}}}]}}
---
{kind: Pod, metadata: {name: two}, spec: {containers: [{resources: {requests: {cpu: 1}}}]}}
---
{kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 3}}}
---
{kind: PodDisruptionBudget, metadata: {name: budget}, status: {disruptionsAllowed: 1},
 spec: {selector: {matchLabels: {a: b}}, maxUnavailable: 1}}
)";

TEST(Plan, IsRefusedOnceItNoLongerFits) {
  Scene scene(inventory_from(kRoomForOne));
  const PodId two = pod_named(scene.cluster, "two");
  Plan stale = scene.engine.decide(two).plan;
  Plan first = scene.engine.decide(pod_named(scene.cluster, "one")).plan;
  EXPECT_TRUE(commit(scene.cluster, scene.engine, first));
  EXPECT_FALSE(commit(scene.cluster, scene.engine, stale));
  EXPECT_TRUE(scene.cluster.pod(two).is_waiting());
}

TEST(Plan, IsRefusedOnceItsPodHasChangedOrGone) {
  Scene scene(inventory_from(kRoomForOne));
  const PodId one = pod_named(scene.cluster, "one");
  Plan plan = scene.engine.decide(one).plan;
  scene.cluster.update(one, rule_out_every_node);
  EXPECT_FALSE(commit(scene.cluster, scene.engine, plan));
  scene.cluster.remove(one);
  EXPECT_FALSE(commit(scene.cluster, scene.engine, plan));
}

TEST(Trial, UndoesQuotaAndBudgetCountsUnlessItIsKept) {
  Scene scene(inventory_from(kRoomForOne));
  Cluster& cluster = scene.cluster;
  const Pod& pod = cluster.pod(pod_named(cluster, "one"));
  Quotas quotas(cluster);
  for (const bool is_kept : {false, true}) {
    {
      Cluster::Trial trial(cluster);
      quotas.charge(pod, cluster);
      spend_budgets(cluster, scene.engine.view().budgets(), pod);
      if (is_kept) trial.keep();
    }
    EXPECT_EQ(quotas.check(pod).has_value(), is_kept);
    EXPECT_EQ(cluster.catalog().all<DisruptionBudget>().begin()->second.allowed, is_kept ? 0 : 1);
  }
}

}  // namespace
}  // namespace berth::kube
