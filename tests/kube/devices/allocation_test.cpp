// Under random change, an engine that has cached devices answers as a new engine does.

#include <absl/strings/substitute.h>
#include <gtest/gtest.h>

#include <set>

#include "base/intern.h"
#include "kube/admission/device_claims.h"
#include "kube/cluster/pod_claims.h"
#include "kube/devices/selection.h"
#include "kube/fixtures.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

constexpr std::size_t kNodesWithDevices = 6;
const Symbol kGpuDriver{"gpu.example.com"};
const ResourceName kGpuResource{"example.com/gpu"};

constexpr auto kExpressions = std::to_array<const char*>({
    "true",
    R"(device.attributes["gpu.example.com"].model == "a")",
    R"(device.attributes["gpu.example.com"].?ecc.orValue(false))",
    R"(device.capacity["gpu.example.com"].memory.isGreaterThan(quantity("4")))",
    R"(device.attributes["gpu.example.com"].numa == 0 || device.allowMultipleAllocations)",
    R"(size(device.attributes[device.driver]) == 3)",
    R"(device.attributes["gpu.example.com"].ecc)",
});

class RandomDevices {
 public:
  explicit RandomDevices(std::uint64_t seed) : random_(seed) {}

  Random& random() { return random_; }

  Node node() {
    Node node{.name = node_name()};
    node.labels.set(kZoneLabel, Symbol(random_.pick({"east", "west"})));
    node.allocatable.at(kPods) = 110;
    if (random_.chance(20)) node.allocatable.at(kGpuResource) = 2;
    return node;
  }

  Device device(std::size_t number) {
    using enum AttributeValue::Type;
    Device device{.name = Symbol(absl::Substitute("gpu-$0", number)),
                  .is_shareable = random_.chance(10)};
    device.attributes = {{Symbol("model"), {kText, 0, Symbol(random_.pick({"a", "b"}))}},
                         {Symbol("numa"), {kInteger, random_.between(0, 1)}}};
    if (random_.chance(90)) {
      device.attributes.push_back(
          {Symbol("gpu.example.com/ecc"), {kBoolean, random_.between(0, 1)}});
    }
    device.capacities = intern(std::vector<DeviceCapacity>{
        {Symbol("memory"), Quantity::from_units(random_.pick({4, 8}))}});
    if (random_.chance(15)) device.draws = counters(2);
    if (random_.chance(5)) device.taints = intern(Taints{{Symbol("hot"), {}, Effect::kNoSchedule}});
    return device;
  }

  // The same few names come up again and again.
  Object supply() {
    if (random_.chance(4)) return device_class();
    if (random_.chance(4)) {
      return DeviceTaintRule{{{}, Symbol("rule")},
                             Taint{Symbol("off"), {}, Effect::kNoSchedule},
                             {.pool = node_name()}};
    }
    const bool is_wide = random_.chance(15);
    const Symbol pool = is_wide ? Symbol("fabric") : node_name();
    ResourceSlice slice{.name = {{}, pool},
                        .driver = kGpuDriver,
                        .pool = pool,
                        .pool_size = random_.chance(3) ? 2 : 1,
                        .reach = Reach{is_wide ? Symbol() : pool},
                        .counter_sets = counters(3)};
    if (is_wide && random_.chance(60)) {
      slice.reach->selector = intern(NodeSelector{{Selector::parse(kZoneLabel.str() + "=east")}});
    }
    // Slices that differ in one device at most are the likeliest to be mistaken for each other.
    std::vector<Device> devices = last_devices_;
    devices.resize(random_.chance(75) ? std::max<std::size_t>(devices.size(), 1)
                                      : random_.below(7));
    for (std::size_t i = 0; i < devices.size(); ++i) {
      if (devices[i].name.empty() || (i == 0 && random_.chance(60))) devices[i] = device(i);
    }
    last_devices_ = devices;
    slice.devices = intern(std::move(devices));
    return slice;
  }

  DeviceClass device_class() {
    return {.name = {{}, Symbol("gpu")},
            .selectors = selectors(random_.below(2)),
            .extended_resource = Symbol(random_.chance(80) ? kGpuResource.str() : "")};
  }

  // With a claim of its own, with one that several share, or with an extended resource.
  PodId add_pod(Cluster& cluster) {
    Pod pod{.name = absl::Substitute("pod-$0", ++serial_),
            .ns = Symbol("default"),
            .phase = Phase::kPending};
    PodSpec spec{.containers = {{.name = Symbol("main")}}};
    if (random_.chance(20)) {
      spec.containers.front().resources.requests.at(kGpuResource) = Quantity::from_units(1);
    } else {
      const Name name{pod.ns, Symbol(random_.chance(20) ? "shared" : pod.name)};
      if (cluster.catalog().find<ResourceClaim>(name) == nullptr) {
        cluster.put(Object(ResourceClaim{.name = name, .spec = claim_spec()}));
      }
      spec.resource_claims = intern(std::vector<PodClaim>{{Symbol("gpus"), name.name}});
    }
    pod.spec = seal(std::move(spec));
    return cluster.put(std::move(pod));
  }

 private:
  Symbol node_name() { return Symbol(absl::Substitute("n$0", random_.below(kNodesWithDevices))); }

  static Interned<CounterSets> counters(std::int64_t amount) {
    return intern(CounterSets{{Symbol("card"), {{Symbol("cores"), Quantity::from_units(amount)}}}});
  }
  static DeviceSelectors selectors(std::size_t which) {
    return intern(std::vector{Symbol(kExpressions.at(which))});
  }

  // One of a few, so that surveys are used again.
  Interned<DeviceClaimSpec> claim_spec() {
    if (specs_.size() == 6) return specs_[random_.below(specs_.size())];
    DeviceRequest request{Symbol("gpus")};
    for (const char* name :
         random_.chance(70) ? std::vector{"gpus"} : std::vector{"gpus/a", "gpus/b"}) {
      DeviceOption& option = request.options.emplace_back(
          DeviceOption{Symbol(name), Symbol("gpu"), selectors(random_.below(kExpressions.size())),
                       random_.between(1, 3)});
      if (random_.chance(10)) option.count.reset();
      if (random_.chance(20)) option.capacity = {{Symbol("memory"), Quantity::from_units(3)}};
    }
    DeviceClaimSpec spec{{request}};
    if (random_.chance(40)) spec.constraints = {{QualifiedName(kGpuDriver.str(), "numa")}};
    return specs_.emplace_back(intern(std::move(spec)));
  }

  Random random_;
  std::vector<Interned<DeviceClaimSpec>> specs_;
  std::vector<Device> last_devices_;
  std::size_t serial_ = 0;
};

std::string with_devices(const Decision& decision) {
  std::string text = absl::Substitute("$0 of $1:", decision.message(), decision.feasible);
  for (const Placement& placement : decision.plan.placements()) {
    text += absl::Substitute(" on $0", index(placement.host));
    for (const Reservation& each : placement.reservations) {
      for (const auto& device : std::get<ResourceClaim>(each.after).allocation.value().devices) {
        text += " " + device.id.str();
      }
    }
  }
  return text;
}

void expect_no_device_given_twice(const Catalog& catalog) {
  std::multiset<DeviceId> given;
  std::set<DeviceId> whole;
  for (const auto& [name, claim] : catalog.all<ResourceClaim>()) {
    for (const AllocatedDevice& each : claim.allocation.value_or(DeviceAllocation()).devices) {
      given.insert(each.id);
      if (!each.is_share) whole.insert(each.id);
    }
  }
  for (const DeviceId& id : whole) EXPECT_EQ(given.count(id), 1U) << id.str();
}

// A survey shares a verdict between like nodes, and allocate() looks at the node itself.
void expect_survey_to_hold(View& view, const ResourceClaim& claim) {
  const DeviceNeeds needs{claim.spec};
  const DeviceAllocator::Survey survey = view.allocator().survey(needs, view.cluster().nodes());
  for (const HostId host : view.cluster().nodes()) {
    const DeviceVerdict verdict = view.allocator().allocate(needs, {&claim.name, 1}, host);
    EXPECT_TRUE(survey.with(verdict.kind).contains(host)) << claim.name.str();
  }
}

void churn_devices(Cluster& cluster, RandomDevices& maker, std::vector<PodId>& pods) {
  Random& random = maker.random();
  const std::size_t change = random.below(10);
  if (change == 0) {
    cluster.put(maker.node());
  } else if (change == 1) {
    const Object gone = maker.supply();
    if (!std::holds_alternative<DeviceClass>(gone)) cluster.erase(gone);
  } else if (change < 5) {
    cluster.put(maker.supply());
  } else if (!pods.empty()) {
    std::swap(pods[random.below(pods.size())], pods.back());
    remove_pod(cluster, pods.back());
    pods.pop_back();
  }
}

TEST(Devices, AreAllocatedWithCachesAsANewEngineDoesWithout) {
  int placed = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    RandomDevices maker(seed);
    const std::vector<std::string> gates{
        "DRAPartitionableDevices=true,DRAConsumableCapacity=true,DRADeviceTaints=true,"
        "DRADeviceTaintRules=true,DRAExtendedResource=true"};
    Cluster cluster(
        Inventory{.features = {FeatureChoice::parse(seed % 2 == 0 ? "1.34" : "1.36", gates), {}}});
    cluster.put(Object(maker.device_class()));
    for (std::size_t i = 0; i < 2 * kNodesWithDevices; ++i) {
      cluster.put(maker.node());
      cluster.put(maker.supply());
    }
    const Config config = default_config(cluster.features());
    Engine engine(cluster, config);
    std::vector<PodId> pods;
    for (int step = 0; step < 120; ++step) {
      churn_devices(cluster, maker, pods);
      const PodId id = pods.emplace_back(maker.add_pod(cluster));
      Decision decision = engine.decide(id, {.listed = 1});
      ASSERT_EQ(with_devices(decision),
                with_devices(Engine(cluster, config).examine(id, 1).decision))
          << "seed " << seed << ", step " << step;
      for (const ResourceClaim* claim : find_claims(cluster.catalog(), cluster.pod(id)).claims) {
        expect_survey_to_hold(engine.view(), *claim);
      }
      if (!decision.fits_now()) continue;
      if (maker.random().chance(20)) {
        const Cluster::Trial undone(cluster);
        ASSERT_TRUE(commit(cluster, engine, decision.plan));
        engine.decide(maker.add_pod(cluster), {});
      } else {
        ASSERT_TRUE(commit(cluster, engine, decision.plan));
        ++placed;
      }
      expect_no_device_given_twice(cluster.catalog());
    }
    EXPECT_EQ(cluster.recount(), 0U);
  }
  EXPECT_GT(placed, 300);
}

TEST(Devices, OfOneKindGetTheAnswerThatEachWouldByItself) {
  RandomDevices maker(1);
  for (const char* expression : kExpressions) {
    DeviceSelector selector(expression);
    ASSERT_EQ(selector.refusal(), "");
    for (std::size_t i = 0; i < 200; ++i) {
      const Device device = maker.device(i);
      const Symbol driver = maker.random().chance(80) ? kGpuDriver : Symbol("nic.example.com");
      const DeviceSelector::Answer plain = selector.evaluate(driver, device);
      EXPECT_EQ(selector.ask(driver, device).kind, plain.kind) << expression;
      EXPECT_EQ(selector.ask(driver, device).error, plain.error) << expression;
    }
  }
}

TEST(Devices, AreNotTakenByAPlanThatAnotherHasOvertaken) {
  Scene scene(inventory_from(R"(
{kind: Node, metadata: {name: host}, status: {allocatable: {pods: 9}}}
---
{kind: DeviceClass, metadata: {name: gpu}}
---
{kind: ResourceSlice, metadata: {name: host}, spec: {driver: d, nodeName: host, pool: {name: host}, devices: [{name: only}]}}
---
{kind: ResourceClaimTemplate, metadata: {name: one}, spec: {spec: {devices: {requests: [{name: r, exactly: {deviceClassName: gpu}}]}}}}
---
{kind: Pod, metadata: {name: a}, spec: {containers: [{name: c}], resourceClaims: [{name: g, resourceClaimTemplateName: one}]}}
---
{kind: Pod, metadata: {name: b}, spec: {containers: [{name: c}], resourceClaims: [{name: g, resourceClaimTemplateName: one}]}}
)"));
  Decision first = scene.engine.decide(pod_named(scene.cluster, "a"), {});
  Decision second = scene.engine.decide(pod_named(scene.cluster, "b"), {});
  ASSERT_TRUE(first.fits_now() && second.fits_now());
  EXPECT_TRUE(commit(scene.cluster, scene.engine, first.plan));
  EXPECT_FALSE(commit(scene.cluster, scene.engine, second.plan));
  release(scene.cluster, first.plan.placements().front());
  EXPECT_TRUE(commit(scene.cluster, scene.engine, second.plan));
}

}  // namespace
}  // namespace berth::kube
