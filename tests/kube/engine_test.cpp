// Under random change: the engine with its caches against one without, and the books against a
// recount.

#include <absl/strings/substitute.h>
#include <gtest/gtest.h>

#include "kube/analysis/explanation.h"
#include "kube/analysis/manifest.h"
#include "kube/analysis/replay.h"
#include "kube/fixtures.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

std::optional<PodId> any_pod(const Cluster& cluster, Random& random) {
  const auto id = static_cast<PodId>(random.below(cluster.pods().id_limit() + 1));
  return cluster.pods().contains(id) ? std::optional(id) : std::nullopt;
}

// One change of any kind that a cluster sees, but for a placement.
void churn(Cluster& cluster, RandomCluster& maker, std::size_t nodes) {
  Random& random = maker.random();
  const std::optional<PodId> pod = any_pod(cluster, random);
  Node node = maker.node(random.below(nodes + nodes / 4));
  const std::optional<HostId> host = cluster.find_node(node.name);
  switch (random.below(13)) {
    case 0: cluster.put(std::move(node)); return;
    case 1:
      if (host) cluster.remove_node(*host);
      return;
    case 2:
      if (pod) cluster.update(*pod, [](Pod& each) { each.deadline = Timestamp{1}; });
      return;
    case 3:
      if (pod) cluster.update(*pod, [&](Pod& each) { each.labels = maker.pod().labels; });
      return;
    case 4: {
      Pod nominee = maker.pod();
      nominee.nominated_node = node.name;
      cluster.put(std::move(nominee));
      return;
    }
    case 5: {
      DisruptionBudget budget{{Symbol("default"), Symbol(random.pick({"a", "b", "c", "d"}))},
                              Selector::from_labels(*maker.pod().labels)};
      budget.allowed = random.between(0, 2);
      return cluster.put(Object(std::move(budget)));
    }
    case 6: return cluster.erase(maker.storage(nodes));
    case 7:
    case 8:
    case 9: return cluster.put(maker.storage(nodes));
    default:
      if (pod) cluster.remove(*pod);
  }
}

void expect_within_allocatable(const Cluster& cluster, HostId host, const Pod& pod) {
  EXPECT_GE(cluster.ledger().free(kPods, host), 0);
  for (const auto& [resource, amount] : pod.footprint().requests) {
    EXPECT_GE(cluster.ledger().free(resource, host), 0) << resource.str();
  }
}

// All that a decision says, but for the scores of the best nodes.
std::string decision_as_text(const Decision& decision) {
  std::string text = absl::Substitute("$0 of $1:", decision.message(), decision.feasible);
  for (const Placement& placement : decision.plan.placements()) {
    text += absl::Substitute(" on $0", index(placement.host));
    for (const PodId victim : placement.victims) {
      text += absl::Substitute(" less $0", index(victim));
    }
    for (const Reservation& each : placement.reservations) {
      text += " with " + key_of(each.after).str();
    }
  }
  return text;
}

TEST(Engine, DecidesWithItsCachesAsANewOneDoesWithout) {
  std::array<int, 3> seen{};
  std::size_t reservations = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    RandomCluster maker(seed, seed % 4 == 0 ? 70 : 10);
    Random& random = maker.random();
    const Features features = maker.features();
    const Config config = maker.config(features);
    const std::size_t nodes = random.pick({3, 12, 60, 200});
    Inventory inventory = maker.inventory(nodes, nodes * random.pick({1, 12}));
    inventory.features = features;
    Cluster cluster(std::move(inventory));
    for (int i = 0; i < 200; ++i) cluster.put(maker.storage(nodes));
    Engine engine(cluster, config);
    for (int step = 0; step < 150; ++step) {
      SCOPED_TRACE(absl::Substitute("seed $0, step $1", seed, step));
      while (random.chance(35)) churn(cluster, maker, nodes);
      const PodId id = cluster.put(random.chance(30) ? maker.pod_with_claims() : maker.pod());
      const std::size_t listed = random.pick({0, 0, 3});
      Decision decision = engine.decide(id, {.listed = listed});
      const Decision plain = Engine(cluster, config).examine(id, listed).decision;
      ASSERT_EQ(decision_as_text(decision), decision_as_text(plain));
      ASSERT_EQ(decision.best, plain.best);
      ++seen[decision.fits_now() ? 0 : decision.host() ? 1 : 2];
      if (decision.fits_now()) {
        ASSERT_TRUE(commit(cluster, engine, decision.plan, /*is_assumed=*/random.chance(50)));
        reservations += decision.plan.placements().front().reservations.size();
        expect_within_allocatable(cluster, *decision.host(), cluster.pod(id));
      } else if (random.chance(50)) {
        for (const PodId victim : decision.victims()) cluster.remove(victim);
      }
    }
  }
  for (const int count : seen) EXPECT_GT(count, 100);
  EXPECT_GT(reservations, 100U);
}

TEST(Engine, PreemptsForReplicasAsANewOneDoes) {
  std::size_t preemptions = 0;
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Random random(seed);
    constexpr int kNodes = 200;
    std::string yaml;
    const auto add_pod = [&](const std::string& name, int cpu, const std::string& spec,
                             const std::string& status) {
      yaml += absl::Substitute(
          "---\n{kind: Pod, apiVersion: v1, metadata: {name: $0, uid: $0, labels: {app: a$1}}, "
          "spec: {$2, containers: [{name: c, resources: {requests: {cpu: $3, memory: $4Gi}}}]}, "
          "status: {$5}}\n",
          name, random.below(3), spec, cpu, random.pick({1, 2}), status);
    };
    for (int node = 0; node < kNodes; ++node) {
      yaml += absl::Substitute(
          "---\n{kind: Node, apiVersion: v1, metadata: {name: n$0, labels: {half: h$1}}, "
          "status: {allocatable: {cpu: 12, memory: 12Gi, pods: 7}}}\n",
          node, random.below(2));
      for (int left = 12, cpu = 0; (cpu = random.pick({1, 2, 3})) <= left; left -= cpu) {
        add_pod(absl::Substitute("p$0-$1", node, left), cpu,
                absl::Substitute("nodeName: n$0, priority: $1", node, random.pick({0, 0, 1})),
                absl::Substitute("phase: Running, startTime: '2026-01-01T00:$0:00Z'",
                                 random.between(10, 59)));
      }
    }
    constexpr int kUrgent = 150;
    for (int i = 0; i < kUrgent; ++i) {
      add_pod(absl::Substitute("u$0", i), random.pick({3, 5}),
              random.pick({"priority: 9", "priority: 9, nodeSelector: {half: h0}"}),
              "phase: Pending");
    }
    Cluster cluster(inventory_from(yaml));
    DisruptionBudget budget{{Symbol("default"), Symbol("b")},
                            Selector::from_labels(*cluster.pod(PodId{}).labels)};
    budget.allowed = static_cast<std::int64_t>(seed % 2);
    cluster.put(Object(std::move(budget)));
    const Config config = default_config();
    Engine engine(cluster, config);
    for (int i = 0; i < kUrgent; ++i) {
      SCOPED_TRACE(absl::Substitute("seed $0, pod $1", seed, i));
      const PodId id = pod_named(cluster, absl::Substitute("u$0", i));
      const Decision decision = engine.decide(id);
      ASSERT_EQ(decision_as_text(decision),
                decision_as_text(Engine(cluster, config).examine(id, 0).decision));
      preemptions += decision.victims().empty() ? 0 : 1;
      for (const PodId victim : decision.victims()) cluster.remove(victim);
      place(cluster, engine, id);
      // A node may also come to do less harm than it did.
      const std::optional<PodId> other = any_pod(cluster, random);
      if (other && cluster.pod(*other).holds_room()) {
        cluster.update(*other, [](Pod& pod) { pod.started.reset(); });
      }
    }
  }
  EXPECT_GT(preemptions, 400U);
}

// Nodes of many sizes, some without a zone, and a workload that softly counts its own replicas.
std::string crowded_cluster(Random& random) {
  const auto preferred = [&](const char* key) {
    return absl::Substitute(
        "{weight: $0, podAffinityTerm: {topologyKey: $1, labelSelector: {matchLabels: {app: "
        "web}}}}",
        random.between(1, 100), key);
  };
  const auto spread = [&](const char* key) {
    return absl::Substitute(
        "{maxSkew: $0, topologyKey: $1, whenUnsatisfiable: ScheduleAnyway, "
        "labelSelector: {matchLabels: {app: web}}}",
        random.between(1, 5), key);
  };
  const auto some_of = [&](const auto& term) {
    std::string terms;
    for (const char* key : {"kubernetes.io/hostname", "zone", "slot"}) {
      if (random.chance(50)) terms += term(key) + ", ";
    }
    return terms;
  };
  const std::string constraints = some_of(spread);
  const std::string attracting = some_of(preferred);
  const std::string repelling = some_of(preferred);
  std::string yaml = absl::Substitute(R"(
kind: Deployment
apiVersion: apps/v1
metadata: {name: web}
spec:
  replicas: 600
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web, resources: {requests: {cpu: 100m}}}]
      topologySpreadConstraints: [$0]
      affinity:
        podAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [$1]}
        podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [$2]}
)",
                                      constraints, attracting, repelling);
  for (int number = 1; number <= 70; ++number) {
    yaml += absl::Substitute(
        "---\n{kind: Node, apiVersion: v1, metadata: {name: n$0, "
        "labels: {kubernetes.io/hostname: n$0, slot: s$0, $1: z$2}}, "
        "status: {allocatable: {pods: 110, memory: 1Gi, cpu: $3m}}}\n",
        number, random.chance(90) ? "zone" : "other", number % 3, 100 * random.between(20, 50));
    for (auto replica = random.between(0, 12); replica > 0; --replica) {
      yaml += absl::Substitute(
          "---\n{kind: Pod, apiVersion: v1, metadata: {name: p$0-$1, labels: {app: web}}, "
          "spec: {nodeName: n$0, containers: [{name: web, image: web}]}}\n",
          number, replica);
    }
  }
  return yaml;
}

TEST(Engine, DecidesAsWithoutItsCachesWhenNodesHoldManyDifferentNumbersOfReplicas) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Scene scene(inventory_from(crowded_cluster(random)));
    ASSERT_GT(scene.scenario.arrivals().waiting.size(), 50U);
    for (const PodId id : scene.scenario.arrivals().waiting) {
      const std::optional<HostId> plain = scene.engine.examine(id).decision.host();
      ASSERT_TRUE(plain);
      ASSERT_EQ(place(scene.cluster, scene.engine, id), plain) << "seed " << seed;
    }
  }
}

TEST(Cluster, EqualsARecountAfterRandomChangesAndUndoesATrial) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    RandomCluster maker(seed);
    Cluster cluster(maker.inventory(20, 150));
    const auto change = [&] {
      for (int step = 0; step < 100; ++step) {
        churn(cluster, maker, 60);
        const PodId id = cluster.put(maker.pod());
        const std::optional<HostId> host =
            cluster.find_node(maker.node(maker.random().below(20)).name);
        if (host) cluster.bind(id, *host, maker.random().chance(30));
      }
      ASSERT_EQ(cluster.recount(), 0) << "seed " << seed;
    };
    change();
    const std::string before = books_as_text(cluster);
    {
      const Cluster::Trial trial(cluster);
      change();
      ASSERT_NE(books_as_text(cluster), before);
    }
    ASSERT_TRUE(books_as_text(cluster) == before) << "seed " << seed;
    ASSERT_EQ(cluster.recount(), 0) << "seed " << seed;
  }
}

TEST(Cluster, NamesTheObjectsInItsLogAfterTheLogIsCutShort) {
  RandomCluster maker(1);
  Cluster cluster(maker.inventory(1, 0));
  for (int i = 0; i < 150'000; ++i) {
    const std::uint64_t before = cluster.revision();
    const Name name{{}, Symbol(std::to_string(i % 7))};
    cluster.put(CsiNode{name, {{Symbol(), i}}});
    if (i % 3 == 0) cluster.set_hold(host_at(0), {});
    ASSERT_EQ(cluster.name_in(cluster.changes_since(before)->front()), name);
  }
  EXPECT_FALSE(cluster.changes_since(0));
}

TEST(Schedule, NeverOverbooksANode) {
  const Config config = default_config();
  std::size_t victims = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    RandomCluster maker(seed);
    Cluster cluster(maker.inventory(15, 150));
    Engine engine(cluster, config);
    std::vector<PodId> waiting(200);
    for (PodId& id : waiting) id = cluster.put(maker.pod());
    for (const Outcome& outcome : schedule(cluster, engine, waiting)) {
      victims += outcome.victims.size();
    }

    // From the pods themselves, not from the ledger.
    std::map<Symbol, Amounts> held;
    cluster.pods().for_each([&](PodId, const Pod& pod) {
      if (!pod.holds_room()) return;
      held[pod.node] += pod.footprint().requests;
      ++held[pod.node].at(kPods);
    });
    for (const auto& [name, amounts] : held) {
      for (const auto& [resource, amount] : amounts) {
        EXPECT_LE(amount, cluster.node(*cluster.find_node(name)).allocatable[resource])
            << "seed " << seed;
      }
    }
  }
  EXPECT_GT(victims, 50);
}

TEST(Fixes, EachOneWorksWithAFreshEngineToo) {
  std::set<std::string> verbs;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    RandomCluster maker(seed);
    const std::size_t nodes = maker.random().pick({2, 4, 9});
    Inventory inventory = maker.inventory(nodes, nodes * 20);
    for (int i = 0; i < 6; ++i) inventory.pods.put(maker.pod());
    Scene scene(std::move(inventory));
    Scenario& scenario = scene.scenario;
    Cluster& cluster = scene.cluster;
    const std::string before = books_as_text(cluster);
    for (const PodId id : scenario.arrivals().waiting) {
      const Explanation explanation = explain(scenario, id);
      for (const Fix& fix : explanation.fixes) {
        for (const std::string& step : fix.texts()) verbs.insert(step.substr(0, step.find(' ')));
        // A class that is yet to be made is not in the template.
        if (!fix.objects.empty()) continue;
        const Cluster::Trial trial(cluster);
        Scenario fresh(cluster, scenario.config(), std::nullopt);
        const Replicas& replicas = explanation.replicas;
        const auto result =
            Replay(fresh, replicas, template_of(replicas, cluster.pod(id))).run(fix);
        ASSERT_TRUE(result && result->stuck.empty())
            << "seed " << seed << ": " << fix.description();
        EXPECT_EQ(cluster.host_of(id), fix.host);
        EXPECT_EQ(result->victims, fix.victims);
      }
    }
    ASSERT_TRUE(books_as_text(cluster) == before) << "seed " << seed;
  }
  EXPECT_EQ(verbs, (std::set<std::string>{"add", "drop", "give", "make", "move", "raise", "request",
                                          "set", "uncordon", "wait", "widen"}));
}

}  // namespace
}  // namespace berth::kube
