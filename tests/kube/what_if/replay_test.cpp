// On random clusters, each answer is replayed on a second copy of the books, with a new engine for
// every decision, and the books that were asked must be as before.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "base/intern.h"
#include "kube/admission/replicator.h"
#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/capacity.h"
#include "kube/analysis/what_if/drain.h"
#include "kube/analysis/what_if/outage.h"
#include "kube/analysis/what_if/repack.h"
#include "kube/analysis/what_if/rollout.h"
#include "kube/analysis/what_if/scale_down.h"
#include "kube/cluster/budgets.h"
#include "kube/fixtures.h"

namespace berth::kube::what_if {
namespace {

constexpr std::uint64_t kSeeds = 60;

// The same seed gives the same cluster: running pods, and a budget over some of them.
struct World {
  explicit World(std::uint64_t seed, const std::function<void(World&, Inventory&)>& add = {})
      : maker(seed), cluster(inventory(add)) {}

  Inventory inventory(const std::function<void(World&, Inventory&)>& add) {
    const std::size_t nodes = maker.random().pick({4, 10, 25});
    Inventory made = maker.inventory(nodes, nodes * maker.random().pick({4, 20}));
    const Pod model = maker.pod();
    made.catalog.put(DisruptionBudget{.name = {model.ns, Symbol("budget")},
                                      .selector = Selector::from_labels(*model.labels),
                                      .max_unavailable = Share{maker.random().between(0, 2)}});
    if (add) add(*this, made);
    return made;
  }

  // Asks the question, and expects the books to be as they were.
  template <typename Ask>
  auto ask(Ask question) {
    const std::string before = books_as_text(cluster);
    const auto budgets = cluster.catalog().all<DisruptionBudget>();
    const auto workloads = cluster.catalog().all<Workload>();
    auto answer = question();
    EXPECT_EQ(books_as_text(cluster), before);
    EXPECT_TRUE(cluster.catalog().all<DisruptionBudget>() == budgets);
    EXPECT_TRUE(cluster.catalog().all<Workload>() == workloads);
    EXPECT_EQ(cluster.recount(), 0U);
    return answer;
  }

  Decision decide(PodId id) const { return Engine(cluster, config).examine(id).decision; }

  // Binds the pod if it fits without preemption.
  Symbol place(PodId id) {
    const Decision decision = decide(id);
    if (!decision.fits_now()) return {};
    cluster.bind(id, *decision.host());
    return cluster.pod(id).node;
  }

  void cordon(const Symbol& name) {
    Node node = cluster.node(*cluster.find_node(name));
    node.unschedulable = true;
    taint(node, kUnschedulableTaint);
    cluster.put(std::move(node));
  }

  void start(PodId id) {
    cluster.update(id, [](Pod& pod) { pod.phase = Phase::kRunning; });
  }

  // Takes a pod off its node, as far as the budget allows that.
  void evict_politely(const Relocation& move) {
    const PodId id = pod_named(cluster, move.pod);
    EXPECT_EQ(cluster.pod(id).node.str(), move.from.str()) << move.pod;
    for (const auto& [name, allowed] : recount_budgets(cluster)) {
      if (covers(*cluster.catalog().find<DisruptionBudget>(name), cluster.pod(id))) {
        EXPECT_GT(allowed, 0) << move.pod;
      }
    }
    evict(cluster, id);
  }

  std::int64_t live_pods_on(const Symbol& node) const {
    return std::ranges::count_if(cluster.pods_on(*cluster.find_node(node)),
                                 [&](PodId id) { return !cluster.pod(id).is_terminating(); });
  }

  RandomCluster maker;
  Cluster cluster;
  const Config config = default_config();
  Scenario scenario{cluster, config, std::nullopt};
};

void replay_placement(World& twin, const Relocation& move) {
  const PodId id = pod_named(twin.cluster, move.pod);
  Decision decision = twin.decide(id);
  for (; !decision.victims().empty(); decision = twin.decide(id)) {
    for (const PodId victim : decision.victims()) {
      spend_budgets(twin.cluster, twin.scenario.engine().view().budgets(),
                    twin.cluster.pod(victim));
      evict(twin.cluster, victim);
    }
    if (Engine(twin.cluster, twin.scenario.config()).fits(twin.cluster.pod(id), *decision.host())) {
      break;
    }
  }
  ASSERT_TRUE(decision.host()) << move.pod;
  EXPECT_EQ(twin.cluster.node(*decision.host()).name.str(), move.to.str()) << move.pod;
  twin.cluster.bind(id, *decision.host());
  twin.start(id);
}

void replay(World& twin, const Drain& answer) {
  for (const Symbol& node : answer.nodes) {
    twin.cordon(node);
    for (const PodId id : sorted_pods_on(twin.cluster, *twin.cluster.find_node(node))) {
      if (twin.cluster.pod(id).is_terminating()) evict(twin.cluster, id);
    }
  }
  std::int64_t waves = 0;
  for (const Relocation& move : answer.moves) {
    waves = std::max({waves, move.evicted_in, move.placed_in});
  }
  for (std::int64_t wave = 1; wave <= waves; ++wave) {
    for (const Relocation& move : answer.moves) {
      if (move.evicted_in == wave && move.preempted_by.empty()) twin.evict_politely(move);
    }
    for (const Relocation& move : answer.moves) {
      if (move.placed_in == wave) replay_placement(twin, move);
    }
  }
}

TEST(WhatIf, ADrainIsWhatFreshDecisionsGive) {
  std::array<std::int64_t, 4> seen{};
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    World twin(seed);
    std::vector<HostId> hosts = world.cluster.nodes_by_name();
    hosts.resize(1 + hosts.size() / 3);
    const Drain answer = world.ask([&] { return drain(world.scenario, hosts); });
    replay(twin, answer);
    for (const Relocation& move : answer.moves) {
      ++seen[move.to.empty() ? 0 : move.preempted_by.empty() ? 1 : 2];
      if (move.to.empty()) {
        EXPECT_FALSE(twin.decide(pod_named(twin.cluster, move.pod)).host()) << move.pod;
      }
    }
    for (const Symbol& node : answer.nodes) {
      EXPECT_EQ(twin.live_pods_on(node), std::ranges::count(answer.blockers, node, &Blocker::node));
    }
    seen[3] += std::ssize(answer.blockers);
  }
  EXPECT_GT(std::ranges::min(seen), 5);
}

TEST(WhatIf, EveryMoveOfARepackIsTheSchedulersOwn) {
  std::size_t moves = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    World twin(seed);
    const Repack answer =
        world.ask([&] { return repack(world.scenario, world.cluster.nodes_by_name()); });
    for (const Symbol& node : answer.emptied) twin.cordon(node);
    for (const Relocation& move : answer.moves) {
      const PodId id = pod_named(twin.cluster, move.pod);
      twin.evict_politely(move);
      ASSERT_EQ(twin.place(id).str(), move.to.str()) << move.pod;
      twin.start(id);
    }
    for (const Symbol& node : answer.emptied) EXPECT_EQ(twin.live_pods_on(node), 0);
    EXPECT_EQ(answer.emptied.size() + answer.kept.size(), world.cluster.node_count());
    moves += answer.moves.size();
  }
  EXPECT_GT(moves, 200U);
}

TEST(WhatIf, CapacityIsHowManyFitOneAfterAnother) {
  std::int64_t total = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    World twin(seed);
    if (world.cluster.pods().size() == 0) continue;
    const std::vector<Subject> subjects{PodId{0}};
    const Capacity answer = world.ask([&] { return capacity(world.scenario, subjects); });

    Pod copy = twin.cluster.pod(PodId{0});
    copy.node = {};
    copy.deadline.reset();
    copy.phase = Phase::kPending;
    PodsPerNode nodes;
    for (std::int64_t i = 0; i <= answer.replicas; ++i) {
      copy.name = "copy" + std::to_string(i);
      const Symbol node = twin.place(twin.cluster.put(copy));
      ASSERT_EQ(node.empty(), i == answer.replicas);
      if (!node.empty()) ++nodes[node];
    }
    EXPECT_TRUE(nodes == answer.nodes);
    total += answer.replicas;
  }
  EXPECT_GT(total, 200);
}

TEST(WhatIf, EachOutageIsAsIfItWereTheOnlyOne) {
  std::size_t stranded = 0;
  for (std::uint64_t seed = 0; seed < kSeeds / 2; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed);
    const Symbol key = seed % 2 == 0 ? kZoneLabel : kHostnameLabel;
    const LostNodes lost = seed % 3 == 0 ? LostNodes::kDeleted : LostNodes::kUnreachable;
    const std::vector<HostId> all = world.cluster.nodes_by_name();
    const Outage answer = world.ask([&] { return outage(world.scenario, all, key, lost); });
    for (const Loss& loss :
         std::span(answer.domains).first(std::min<std::size_t>(answer.domains.size(), 4))) {
      World twin(seed);
      std::vector<HostId> hosts = all;
      std::erase_if(hosts, [&](HostId host) {
        const Symbol* value = twin.cluster.node(host).labels.find(key);
        return value == nullptr || *value != loss.value;
      });
      const Loss alone = outage(twin.scenario, hosts, key, lost).domains.at(0);
      EXPECT_EQ(alone.preempted, loss.preempted);
      EXPECT_TRUE(std::ranges::equal(
          alone.stranded, loss.stranded,
          [](const auto& a, const auto& b) { return a.pod == b.pod && a.message == b.message; }));
      stranded += loss.stranded.size();
    }
  }
  EXPECT_GT(stranded, 50U);
}

void add_pending(World& world, Inventory& inventory) {
  for (int i = 0; i < 60; ++i) inventory.pods.put(world.maker.pod());
}

TEST(WhatIf, AddedNodesTakeThePodsAndAFurtherOneTakesNone) {
  std::int64_t added = 0;
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed, add_pending);
    World twin(seed, add_pending);
    const Node original = twin.cluster.node(host_at(0));
    NodeChoice choice{{{.name = original.name, .like = original.name}}};
    if (const Symbol* zone = original.labels.find(kZoneLabel)) choice.types[0].zones = {*zone};
    const Growth answer = world.ask([&] { return add_nodes(world.scenario, choice); });

    Simulation simulation(twin.scenario);
    simulation.settle();
    const auto add_copy = [&](std::int64_t serial) {
      Node node = original;
      node.name = Symbol(node.name.str() + "-new-" + std::to_string(serial));
      node.labels.set(kHostnameLabel, node.name);
      node.unschedulable = false;
      node.images = {};
      twin.cluster.put(std::move(node));
    };
    for (std::int64_t serial = 1; serial <= answer.nodes; ++serial) add_copy(serial);
    for (const auto& [pod, node, id] : answer.placements) {
      ASSERT_EQ(twin.place(pod_named(twin.cluster, pod)).str(), node.str()) << pod;
    }
    add_copy(answer.nodes + 1);
    std::size_t waiting = 0;
    twin.cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (!pod.is_waiting()) return;
      ++waiting;
      EXPECT_FALSE(twin.decide(id).fits_now()) << pod.name;
    });
    EXPECT_EQ(waiting, answer.still_pending.size());
    added += answer.nodes;
  }
  EXPECT_GT(added, 100);
}

void add_deployment(World& world, Inventory& inventory) {
  Random& random = world.maker.random();
  const Pod model = world.maker.pod();
  const Labels labels =
      *edited(model.labels, [](Labels& all) { all.set(Symbol("model"), Symbol("rolled")); });
  inventory.catalog.put(Workload{.name = {model.ns, Symbol("rolled")},
                                 .selector = Selector::from_labels(labels),
                                 .pod = {intern(labels), model.spec},
                                 .replicas = random.between(1, 12),
                                 .strategy = {.max_surge = {random.between(0, 3)},
                                              .max_unavailable = {random.pick({0, 0, 2})}}});
}

TEST(WhatIf, ARolloutKeepsToItsStrategy) {
  std::array<int, 3> seen{};
  for (std::uint64_t seed = 0; seed < 4 * kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    World world(seed, add_deployment);
    const Workload next = world.cluster.catalog().all<Workload>().begin()->second;
    const Rollout answer = world.ask([&] { return rollout(world.scenario, next); });
    const Update& end = answer.update;
    const Pace pace = pace_of(next, next.replicas);
    EXPECT_EQ(end.completes(), end.updated == next.replicas && end.remaining == 0);
    EXPECT_LE(end.updated + end.remaining, next.replicas + pace.surge);
    EXPECT_GE(end.updated + end.remaining,
              std::min(answer.backlog.placed, next.replicas - pace.unavailable));
    for (const Cure& cure : answer.cures) EXPECT_EQ(cure.update.updated, next.replicas);
    ++seen[end.completes() ? 0 : answer.cures.empty() ? 1 : 2];
  }
  EXPECT_GT(std::ranges::min(seen), 2);
}

TEST(ScaleDownOrder, IsThatOfSortingAllPodsEachTime) {
  for (std::uint64_t seed = 0; seed < kSeeds; ++seed) {
    World world(seed, add_pending);
    Cluster& cluster = world.cluster;
    Random& random = world.maker.random();
    std::vector<PodId> pods;
    std::map<std::optional<HostId>, int> crowds;
    cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (pod.is_terminating()) return;
      cluster.update(id, [&](Pod& each) { each.created = Timestamp{random.between(0, 5)}; });
      pods.push_back(id);
      ++crowds[cluster.host_of(id)];
    });
    ScaleDownOrder order(cluster, pods);
    while (!pods.empty()) {
      const HostId neighbour = host_at(random.below(cluster.node_count()));
      order.add_neighbour(neighbour);
      ++crowds[neighbour];
      std::ranges::sort(pods, std::greater(), [&](PodId id) {
        const std::optional<HostId> host = cluster.host_of(id);
        return std::tuple(!host, host ? crowds[host] : 0, cluster.pod(id).created, id);
      });
      const std::int64_t count = random.between(0, 7);
      const auto end = pods.begin() + std::min(count, std::ssize(pods));
      const std::vector<PodId> expected(pods.begin(), end);
      ASSERT_EQ(order.take(count), expected) << seed;
      for (const PodId id : expected) --crowds[cluster.host_of(id)];
      pods.erase(pods.begin(), end);
    }
  }
}

}  // namespace
}  // namespace berth::kube::what_if
