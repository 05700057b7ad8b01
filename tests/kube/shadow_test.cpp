// A shadow beside a scheduler whose news comes late and out of order.

#include "kube/live/shadow.h"

#include <gmock/gmock.h>

#include "base/intern.h"
#include "kube/fixtures.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;
using enum Opinion::Kind;

class Shadowing {
 public:
  // The first list.
  explicit Shadowing(const Cluster& cluster) {
    for (const HostId host : cluster.nodes()) see({cluster.node(host)});
    for (const auto& [name, service] : cluster.catalog().all<Service>()) see({Object(service)});
    shadow_.start_afresh(now_);
    pass(5s);
  }

  void see(const Update& update) { shadow_.see(update, now_); }
  void see_bound(Pod pod, const Symbol& node) {
    pod.node = node;
    see({std::move(pod)});
  }
  void pass(Clock::duration time) {
    for (const Clock::time_point end = now_ + time; now_ < end; now_ += 100ms) {
      shadow_.review(catalog, now_);
      while (shadow_.judge_next(now_)) {
      }
    }
  }
  const ShadowSummary& summary() {
    pass(15s);
    return summary_;
  }

  Catalog catalog;

 private:
  const Rules rules_{{}, default_config()};
  Meters meters_;
  ShadowSummary summary_;
  Shadow shadow_{rules_, {}, "", meters_, summary_};
  Clock::time_point now_ = Clock::time_point() + 1h;
};

// Decides the pods as they come, and tells of the outcomes in any order. Returns how many.
std::int64_t tell_of_burst(RandomCluster& random, Cluster& cluster, Shadowing& shadowing,
                           bool mixes_priorities) {
  const Config config = default_config();
  Engine engine(cluster, config);
  std::vector<Pod> pods;
  for (int i = 0; i < 40; ++i) {
    Pod& pod = pods.emplace_back(random.pod());
    if (!mixes_priorities) pod.priority = {};
    pod.nominated_node = {};
    shadowing.see({pod});
  }
  std::ranges::stable_sort(pods, std::greater(), &Pod::priority);
  std::vector<Update> outcomes;
  for (const Pod& pod : pods) {
    const PodId id = cluster.put(pod);
    Decision decision = engine.decide(id, kIfItFitsNow);
    Update outcome{.unscheduled = intern(Verdict{"Unschedulable", "no node"})};
    if (decision.fits_now() && commit(cluster, engine, decision.plan)) outcome = {};
    outcome.object = cluster.pod(id);
    const auto place = static_cast<std::ptrdiff_t>(random.random().below(outcomes.size() + 1));
    outcomes.insert(outcomes.begin() + place, std::move(outcome));
  }
  for (const Update& outcome : outcomes) shadowing.see(outcome);
  return std::ssize(outcomes);
}

TEST(Shadow, AgreesWithItsOwnEngineInWhateverOrderTheBindingsLand) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    RandomCluster random(seed);
    Cluster cluster(random.inventory(8, 0));
    Shadowing shadowing(cluster);
    const bool mixes_priorities = seed % 2 == 1;
    const std::int64_t told = tell_of_burst(random, cluster, shadowing, mixes_priorities);
    const ShadowSummary& summary = shadowing.summary();
    EXPECT_EQ(summary.count(kAgrees) + (mixes_priorities ? summary.count(kUnknown) : 0), told)
        << "seed " << seed;
  }
}

constexpr std::string_view kTwoNodes = R"(
{kind: Node, metadata: {name: big}, status: {allocatable: {cpu: 3, memory: 1Gi, pods: 9}}}
---
{kind: Node, metadata: {name: small}, status: {allocatable: {cpu: 2, memory: 1Gi, pods: 9}}}
)";

Pod two_core_pod(const std::string& name) {
  const Cluster cluster(inventory_from(std::string(kTwoNodes) + R"(---
{kind: Pod, metadata: {name: p}, status: {phase: Pending},
 spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 2}}}]}})"));
  Pod pod = cluster.pod(pod_named(cluster, "p"));
  pod.name = pod.uid = name;
  return pod;
}

TEST(Shadow, AllowsForANodeWhoseNewsComesALittleLate) {
  for (const Clock::duration delay : {500ms, 2000ms}) {
    const Cluster cluster(inventory_from(kTwoNodes));
    Shadowing shadowing(cluster);
    const Node open = cluster.node(*cluster.find_node(Symbol("big")));
    Node cordoned = open;
    cordoned.unschedulable = true;
    shadowing.see({cordoned});
    shadowing.pass(5s);
    shadowing.see({two_core_pod("p")});
    shadowing.see_bound(two_core_pod("p"), open.name);
    shadowing.pass(delay);
    shadowing.see({open});
    EXPECT_EQ(shadowing.summary().count(delay < History::kLag ? kAgrees : kRefuses), 1);
  }
}

TEST(Shadow, FindsNoOrderThatExplainsAnOverbookedNode) {
  Shadowing shadowing{Cluster(inventory_from(kTwoNodes))};
  for (const char* name : {"p", "q"}) shadowing.see({two_core_pod(name)});
  for (const char* name : {"q", "p"}) shadowing.see_bound(two_core_pod(name), Symbol("big"));
  const ShadowSummary& summary = shadowing.summary();
  EXPECT_EQ(summary.count(kAgrees), 1);
  EXPECT_EQ(summary.count(kRefuses), 1);
}

TEST(Shadow, CountsAPodWhileItsVolumeIsMade) {
  for (const bool is_being_made : {true, false}) {
    Shadowing shadowing{Cluster(inventory_from(kTwoNodes))};
    Pod slow = two_core_pod("slow");
    slow.spec = respec(slow.spec, [](PodSpec& spec) {
      spec.mounts = intern(std::vector<Mount>{{.name = Symbol("data")}});
    });
    shadowing.see({slow});
    shadowing.catalog.put(Claim{.name = {slow.ns, Symbol("data")},
                                .selected_node = Symbol(is_being_made ? "big" : "")});
    shadowing.pass(1min);
    shadowing.see({two_core_pod("quick")});
    shadowing.see_bound(two_core_pod("quick"), Symbol("small"));
    EXPECT_EQ(shadowing.summary().count(is_being_made ? kAgrees : kDiffers), 1);
  }
}

TEST(Shadow, NamesAPodThatWasGivenUpAlthoughItFits) {
  Shadowing shadowing{Cluster(inventory_from(kTwoNodes))};
  shadowing.see({two_core_pod("p")});
  shadowing.see({two_core_pod("p"), false, intern(Verdict{"Unschedulable", "no node"})});
  EXPECT_EQ(shadowing.summary().count(kPlaces), 1);
}

}  // namespace
}  // namespace berth::kube
