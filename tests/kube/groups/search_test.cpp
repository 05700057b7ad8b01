// The search for a group's nodes and victims against one that tries every assignment.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "kube/fixtures.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/gang_decision.h"

namespace berth::kube {
namespace {

const Symbol kRackLabel{"rack"};
constexpr const char* kApart =
    "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
    "[{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: job}}}]}}";

// A few nodes in racks, some running pods and groups, and the waiting group `job`.
class SmallCase {
 public:
  explicit SmallCase(std::uint64_t seed) : random_(seed), nodes_(random_.between(2, 5)) {
    for (std::int64_t i = 0; i < nodes_; ++i) add_node(i);
    for (std::int64_t i = random_.between(0, 6); i > 0; --i) add_running(i);
    yaml_ += group("old", 2, random_.chance(50) ? "disruptionMode: PodGroup" : "");
    const std::int64_t size = random_.between(2, 5);
    min_count = random_.chance(60) ? size : random_.between(2, size);
    wants_rack = random_.chance(40);
    yaml_ += group("job", min_count,
                   wants_rack ? "schedulingConstraints: {topology: [{key: rack}]}" : "");
    const std::array shapes{shape(), shape(), shape()};
    const std::size_t kinds = 1 + random_.below(shapes.size());
    for (std::int64_t i = 0; i < size; ++i) {
      yaml_ += fmt::format(
          "{{kind: Pod, metadata: {{name: w{}, uid: w{}, labels: {{app: job}}}}, status: {{phase: "
          "Pending}}, spec: {{priority: 5, schedulingGroup: {{podGroupName: job}}, {}}}}}\n---\n",
          i, i, shapes[random_.below(kinds)]);
    }
  }

  const std::string& yaml() const { return yaml_; }

  std::int64_t min_count;
  bool wants_rack;

 private:
  static std::string group(std::string_view name, std::int64_t count, std::string_view more) {
    return fmt::format(
        "{{apiVersion: scheduling.k8s.io/v1alpha2, kind: PodGroup, metadata: {{name: {}}}, spec: "
        "{{schedulingPolicy: {{gang: {{minCount: {}}}}}, {}}}}}\n---\n",
        name, count, more);
  }

  void add_node(std::int64_t number) {
    yaml_ += fmt::format(
        "{{kind: Node, metadata: {{name: n{0}, labels: {{kubernetes.io/hostname: n{0}, rack: r{1}, "
        "disk: {2}}}}}, status: {{allocatable: {{cpu: {3}, nvidia.com/gpu: {4}, pods: "
        "9}}}}}}\n---\n",
        number, random_.below(2), random_.pick({"ssd", "hdd"}), random_.between(2, 8),
        random_.pick({0, 2, 4, 4}));
  }

  void add_running(std::int64_t number) {
    const bool is_member = random_.chance(40);
    yaml_ += fmt::format(
        "{{kind: Pod, metadata: {{name: r{0}, uid: r{0}}}, status: {{phase: Running}}, spec: "
        "{{nodeName: n{1}, priority: {2}, containers: [{{resources: {{requests: {{cpu: {3}}}}}}}], "
        "{4}}}}}\n---\n",
        number, random_.between(0, nodes_ - 1), is_member ? 1 : random_.pick({0, 1, 9}),
        random_.between(1, 3), is_member ? "schedulingGroup: {podGroupName: old}" : "");
  }

  std::string shape() {
    return fmt::format(
        "containers: [{{resources: {{requests: {{cpu: {0}, nvidia.com/gpu: {1}}}, limits: "
        "{{nvidia.com/gpu: {1}}}}}, ports: [{2}]}}], {3}",
        random_.between(1, 4), random_.pick({0, 0, 1, 2}),
        random_.chance(15) ? "{containerPort: 80, hostPort: 80}" : "",
        random_.pick({"", "", "", "nodeSelector: {disk: ssd}", kApart}));
  }

  Random random_;
  std::int64_t nodes_;
  std::string yaml_;
};

// `rack` is that of the members so far, if they must share one.
bool any_assignment_fits(Scene& scene, std::span<const PodId> pods, std::int64_t need,
                         bool wants_rack, const Symbol& rack = {}) {
  if (need == 0) return true;
  if (std::ssize(pods) < need) return false;
  for (const HostId host : scene.cluster.nodes()) {
    const Symbol here = *scene.cluster.node(host).labels.find(kRackLabel);
    if (wants_rack && !rack.empty() && here != rack) continue;
    const Cluster::Trial trial(scene.cluster);
    if (place_on(scene.cluster, scene.engine, pods.front(), host) &&
        any_assignment_fits(scene, pods.subspan(1), need - 1, wants_rack, here)) {
      return true;
    }
  }
  return any_assignment_fits(scene, pods.subspan(1), need, wants_rack, rack);
}

void remove_all(Cluster& cluster, const std::vector<PodId>& pods) {
  for (const PodId id : pods) cluster.update(id, [](Pod& pod) { pod.phase = Phase::kFailed; });
}

// With the members taken out of their group, so that each is placed by itself.
bool fits_by_trying_all(Scene& scene, const SmallCase& made, const Gang& gang,
                        const std::vector<PodId>& gone) {
  const Cluster::Trial trial(scene.cluster);
  remove_all(scene.cluster, gone);
  for (const PodId id : gang.whole.waiting) {
    scene.cluster.update(
        id, [](Pod& pod) { pod.spec = respec(pod.spec, [](PodSpec& spec) { spec.group = {}; }); });
  }
  return any_assignment_fits(scene, gang.whole.waiting, made.min_count, made.wants_rack);
}

bool commits_without(Scene& scene, Plan plan, const std::vector<PodId>& gone) {
  const Cluster::Trial trial(scene.cluster);
  remove_all(scene.cluster, gone);
  return commit(scene.cluster, scene.engine, plan);
}

// Each victim is in the way, or is in a group that goes whole with one that is.
void expect_no_needless_victim(Scene& scene, const GangDecision& decision) {
  const std::vector<PodId> victims = decision.victims();
  for (const PodId victim : victims) {
    EXPECT_LT(scene.cluster.pod(victim).priority, Priority{5});
    std::vector<PodId> others = victims;
    for (const PodId id : with_whole_groups(scene.cluster, {victim}, Priority{5})) {
      EXPECT_EQ(std::erase(others, id), 1);
    }
    EXPECT_FALSE(commits_without(scene, decision.plan, others));
  }
}

TEST(GangSearchTest, FindsAWayWheneverThereIsOneAndEvictsNobodyInVain) {
  std::array<int, 3> outcomes{};
  for (std::uint64_t seed = 1; seed <= 600; ++seed) {
    const SmallCase made(seed);
    SCOPED_TRACE(made.yaml());
    Scene scene(inventory_from(made.yaml()));
    Cluster& cluster = scene.cluster;
    const Gang gang = gather_gang(scene.engine, cluster.pod(pod_named(cluster, "w0")).group_id());
    const std::string books = books_as_text(cluster);
    const GangDecision decision = decide_gang(cluster, scene.engine, gang);
    ASSERT_EQ(books_as_text(cluster), books);

    std::vector<PodId> lesser;
    cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (pod.priority < Priority{5}) lesser.push_back(id);
    });
    ASSERT_EQ(decision.fits_now(), fits_by_trying_all(scene, made, gang, {}));
    ASSERT_EQ(!decision.plan.empty(), fits_by_trying_all(scene, made, gang, lesser));
    ++outcomes.at(decision.fits_now() ? 0 : decision.plan.empty() ? 1 : 2);
    if (decision.plan.empty()) continue;

    EXPECT_GE(std::ssize(decision.plan.placements()), made.min_count);
    EXPECT_TRUE(commits_without(scene, decision.plan, decision.victims()));
    std::set<Symbol> racks;
    for (const Placement& each : decision.plan.placements()) {
      racks.insert(*cluster.node(each.host).labels.find(kRackLabel));
    }
    EXPECT_TRUE(!made.wants_rack || racks.size() == 1);
    expect_no_needless_victim(scene, decision);
  }
  for (const int count : outcomes) EXPECT_GT(count, 40);
}

// Some of the cluster's waiting pods, with all their rules and claims, form groups.
std::vector<PodId> add_waiting_groups(Cluster& cluster, RandomCluster& maker) {
  Random& random = maker.random();
  std::vector<PodId> waiting;
  for (int number = 0; number < 8; ++number) {
    const std::int64_t size = random.between(1, 7);
    PodGroup group{{Symbol("default"), Symbol(fmt::format("g{}", number))}};
    GroupRules rules{.min_count = random.between(1, size), .goes_whole = random.chance(50)};
    if (random.chance(40)) rules.confinement.required = kRackLabel;
    group.entries[{}] = intern(std::move(rules));
    Membership membership;
    membership.join(group.dialect, group.name.name.str());
    const auto priority = Priority{random.pick({0, 0, 100})};
    for (std::int64_t i = 0; i < size; ++i) {
      Pod pod = random.chance(20) ? maker.pod_with_claims() : maker.pod();
      pod.ns = group.name.ns;
      pod.priority = priority;
      pod.spec = respec(pod.spec, [&](PodSpec& spec) { spec.group = intern(membership); });
      waiting.push_back(cluster.put(std::move(pod)));
    }
    cluster.put(Object(std::move(group)));
  }
  return waiting;
}

TEST(GangSearchTest, ABatchLeavesNoGroupPartlyPlacedAndEvictsOnlyForThoseThatStart) {
  constexpr std::size_t kNodes = 12;
  int started = 0;
  int left = 0;
  int victims = 0;
  for (std::uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomCluster maker(seed);
    Scene scene(maker.inventory(kNodes, 40));
    Cluster& cluster = scene.cluster;
    for (int i = 0; i < 60; ++i) cluster.put(maker.storage(kNodes));
    const std::vector<PodId> waiting = add_waiting_groups(cluster, maker);
    std::set<Name> rejected;
    for (const Outcome& outcome : schedule(cluster, scene.engine, waiting)) {
      const Pod& pod = cluster.pod(outcome.pod);
      if (outcome.status == Status::kRejected) rejected.insert(pod.group_id());
      if (pod.spec->group.empty() || outcome.victims.empty()) continue;
      ++victims;
      EXPECT_TRUE(rejected.contains(pod.group_id()) ||
                  standing_of(cluster, pod.group_id()).lacking() == 0);
    }
    for (const auto& [group, members] : cluster.groups()) {
      const GroupStanding standing = standing_of(cluster, group);
      ++(standing.placed != 0 ? started : left);
      // The scheduler cannot know that a kubelet will turn a member away.
      EXPECT_TRUE(!standing.is_cut_off() || rejected.contains(group)) << group.str();
    }
    EXPECT_EQ(cluster.recount(), 0);
  }
  EXPECT_GT(std::min({started, left, victims}), 20);
}

}  // namespace
}  // namespace berth::kube
