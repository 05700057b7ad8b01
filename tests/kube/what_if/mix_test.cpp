// The search for the cheapest nodes, against trying every mix.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/growth/node_maker.h"
#include "kube/analysis/what_if/growth/simplex.h"
#include "kube/fixtures.h"

namespace berth::kube::what_if {
namespace {

const std::vector<Symbol> kTwoZones{Symbol("a"), Symbol("b")};

// Two small nodes, maybe a DaemonSet, and a few kinds of pod that wait.
std::string random_backlog(Random& random, bool has_rules) {
  std::string yaml;
  for (const Symbol& zone : kTwoZones) {
    yaml += fmt::format(
        "---\n{{kind: Node, metadata: {{name: {0}, labels: {{kubernetes.io/hostname: {0}, "
        "topology.kubernetes.io/zone: {0}}}}}, status: {{allocatable: {{cpu: {1}m, memory: 2Gi, "
        "pods: 9}}}}}}\n",
        zone.str(), random.pick({300, 1200}));
  }
  if (random.between(0, 1) == 0) {
    yaml +=
        "---\n{kind: DaemonSet, metadata: {name: agent}, spec: {selector: {matchLabels: {a: b}}, "
        "template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: c, resources: "
        "{requests: {cpu: 300m}}}]}}}}\n";
  }
  for (std::int64_t app = random.between(1, 3); app > 0; --app) {
    const std::string own = fmt::format("labelSelector: {{matchLabels: {{app: app{}}}}}", app);
    const std::vector<std::string> rules{
        "", "nodeSelector: {topology.kubernetes.io/zone: b},", "nodeSelector: {fast: 'yes'},",
        "topologySpreadConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, "
        "whenUnsatisfiable: DoNotSchedule, " +
            own + "}],",
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
        "[{topologyKey: kubernetes.io/hostname, " +
            own + "}]}},"};
    // Drawn one by one, as the order of a call's arguments differs between processors.
    const int memory = random.pick({500, 2000, 5000});
    const int cpu = random.pick({400, 900, 1500, 2500});
    const std::string spec = fmt::format(
        "{{{} containers: [{{name: c, image: c, resources: {{requests: {{cpu: {}m, memory: "
        "{}Mi}}}}}}]}}",
        rules[has_rules ? random.between(0, 4) : 0], cpu, memory);
    for (std::int64_t i = random.between(1, 3); i > 0; --i) {
      yaml += fmt::format(
          "---\n{{kind: Pod, metadata: {{name: app{0}-{1}, labels: {{app: app{0}}}}}, spec: "
          "{2}}}\n",
          app, i, spec);
    }
  }
  return yaml;
}

std::vector<NodeType> random_types(Random& random, std::size_t count, std::int64_t most) {
  std::vector<NodeType> types(count);
  for (std::size_t i = 0; i < count; ++i) {
    NodeType& type = types[i];
    const std::int64_t cores = random.pick({2, 3, 4, 8});
    const std::int64_t gibibytes = cores * random.pick({2, 4});
    type.name = Symbol(fmt::format("t{}", i));
    type.allocatable.at(kCpu) = cores * 1000;
    type.allocatable.at(kMemory) = gibibytes << 30;
    type.price = static_cast<double>((3 * cores + gibibytes) * random.between(80, 120)) / 1000;
    type.most = random.between(most - 2, most);
    if (random.between(0, 1) == 0) type.labels.set(Symbol("fast"), Symbol("yes"));
  }
  return types;
}

struct Best {
  std::int64_t placed = 0;
  double price = 0;
};

// Schedules with every mix that the types allow.
class Exhaustion {
 public:
  Exhaustion(Scene& scene, const std::vector<NodeType>& types, std::size_t zones)
      : simulation_(scene.scenario), types_(types) {
    simulation_.settle();
    waiting_ = simulation_.waiting();
    Blueprints blueprints(scene.cluster);
    for (std::size_t type = 0; type < types.size(); ++type) {
      for (const Symbol& zone : std::span(kTwoZones).first(zones)) {
        Blueprint& blueprint = offers_.emplace_back(type, blueprints.of_type(types[type])).second;
        blueprints.move_to(blueprint, zone);
      }
    }
  }

  Best run() {
    go_on(0);
    return best_;
  }

 private:
  void go_on(std::size_t first) {
    attempt();
    for (std::size_t offer = first; offer < offers_.size(); ++offer) {
      const std::size_t type = offers_[offer].first;
      const auto is_of_type = [&](std::size_t each) { return offers_[each].first == type; };
      if (std::ranges::count_if(chosen_, is_of_type) == *types_[type].most) continue;
      chosen_.push_back(offer);
      go_on(offer);
      chosen_.pop_back();
    }
  }

  void attempt() {
    double price = 0;
    for (const std::size_t offer : chosen_) price += *types_[offers_[offer].first].price;
    if (best_.placed == std::ssize(waiting_) && price >= best_.price) return;
    const Cluster::Trial trial(simulation_.cluster());
    ApiServer server(simulation_.cluster());
    NodeMaker maker(simulation_, server);
    std::int64_t serial = 0;
    for (const std::size_t offer : chosen_) {
      maker.start_daemons(maker.add(offers_[offer].second, maker.next_name(Symbol("n"), serial)));
    }
    const std::int64_t placed =
        std::ranges::count_if(simulation_.schedule(waiting_, kIfItFitsNow), &Outcome::runs);
    if (placed > best_.placed || (placed == best_.placed && price < best_.price)) {
      best_ = {placed, price};
    }
  }

  Simulation simulation_;
  const std::vector<NodeType>& types_;
  std::vector<PodId> waiting_;
  std::vector<std::pair<std::size_t, Blueprint>> offers_;
  std::vector<std::size_t> chosen_;
  Best best_;
};

// Returns how many cases had a choice that mattered.
int compare_with_exhaustion(bool has_rules, std::uint64_t seeds) {
  int mixed = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Scene scene(inventory_from(random_backlog(random, has_rules)));
    const NodeChoice choice{random_types(random, has_rules ? 3 : 4, has_rules ? 3 : 4)};
    const std::string before = books_as_text(scene.cluster);
    const Growth answer = add_nodes(scene.scenario, choice);
    EXPECT_EQ(books_as_text(scene.cluster), before);
    const Best best = Exhaustion(scene, choice.types, has_rules ? 2 : 1).run();
    EXPECT_EQ(std::ssize(answer.placements), best.placed);
    EXPECT_NEAR(answer.price, best.price, 1e-9);
    EXPECT_LE(answer.lower_bound, best.price + 1e-9);
    EXPECT_TRUE(answer.is_cheapest);
    if (std::ranges::count_if(answer.types, [](const auto& type) { return type.count != 0; }) > 1) {
      ++mixed;
    }
  }
  return mixed;
}

TEST(Mix, ThePriceIsThatOfAnExhaustiveSearch) {
  EXPECT_GT(compare_with_exhaustion(false, 300), 40);
}

TEST(Mix, ThePriceIsThatOfAnExhaustiveSearchWithZonesSelectorsAndAntiAffinity) {
  EXPECT_GT(compare_with_exhaustion(true, 300), 40);
}

TEST(Mix, TheRelaxationIsFeasibleAndNoWholeCountsCostLess) {
  int solved = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const auto three = [&](std::int64_t least) {
      std::vector<double> numbers(3);
      for (double& each : numbers) each = static_cast<double>(random.between(least, 9));
      return numbers;
    };
    const std::vector<double> costs = three(1);
    const std::vector<Inequality> needs{{three(0), 20}, {three(0), 15}, {three(0), 9}};
    const std::vector<Inequality> limits{{three(1), 30}};
    const auto sum = [](const std::vector<double>& counts, const std::vector<double>& each) {
      return counts[0] * each[0] + counts[1] * each[1] + counts[2] * each[2];
    };
    const auto is_feasible = [&](const std::vector<double>& counts) {
      return sum(counts, limits[0].per_node) <= limits[0].bound + 1e-6 &&
             std::ranges::all_of(needs, [&](const Inequality& need) {
               return sum(counts, need.per_node) >= need.bound - 1e-6;
             });
    };
    const std::optional<Relaxation> found = relax(costs, needs, limits);
    if (found) {
      ++solved;
      EXPECT_TRUE(is_feasible(found->counts)) << seed;
      EXPECT_NEAR(sum(found->counts, costs), found->cost, 1e-6) << seed;
    }
    for (int point = 0; point < 1000; ++point) {
      const std::div_t tens = std::div(point, 10);
      const std::div_t hundreds = std::div(tens.quot, 10);
      const std::vector<double> counts{1.0 * tens.rem, 1.0 * hundreds.rem, 1.0 * hundreds.quot};
      if (!is_feasible(counts)) continue;
      ASSERT_TRUE(found) << seed;
      EXPECT_GE(sum(counts, costs), found->cost - 1e-6) << seed;
    }
  }
  EXPECT_GT(solved, 100);
}

}  // namespace
}  // namespace berth::kube::what_if
