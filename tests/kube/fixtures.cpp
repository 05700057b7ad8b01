#include "kube/fixtures.h"

#include <absl/strings/substitute.h>
#include <fmt/format.h>

#include "base/intern.h"
#include "document/stream.h"
#include "kube/analysis/lookup.h"
#include "kube/input/loader.h"

namespace berth::kube {
namespace {

const Symbol kRack{"rack"};
const Symbol kDisk{"disk"};
const Symbol kApp{"app"};
const Symbol kDriver{"disks.example.com"};
constexpr std::size_t kClaims = 40;

Symbol numbered(std::string_view stem, std::size_t number) {
  return Symbol(fmt::format("{}{}", stem, number));
}

}  // namespace

Inventory inventory_from(std::string_view yaml) {
  Loader loader(Symbol("default"));
  StringSource text(yaml);
  read_documents(text, [&](const Piece& piece) {
    if (piece.value) {
      loader.add(*find_kind(piece.value["kind"].string(), piece.value["apiVersion"].string()),
                 piece.value);
    }
  });
  return std::move(loader).finish().inventory;
}

PodId pod_named(const Cluster& cluster, std::string_view name) {
  return resolve_pod(cluster, name, Symbol("default"));
}

Node RandomCluster::node(std::size_t number) {
  Node node{.name = Symbol(fmt::format("n{:04}", number)), .unschedulable = random_.chance(5)};
  if (random_.chance(97)) node.labels.set(kHostnameLabel, node.name);
  if (random_.chance(92)) node.labels.set(kZoneLabel, numbered("z", random_.below(3)));
  if (random_.chance(80)) node.labels.set(kRack, numbered("r", random_.below(30)));
  if (random_.chance(60)) node.labels.set(kDisk, Symbol(random_.pick({"ssd", "hdd"})));
  node.allocatable.at(kCpu) = random_.pick({1000, 2000, 3900, 8000});
  node.allocatable.at(kMemory) = random_.pick<Amount>({2, 4, 16}) << 30;
  node.allocatable.at(kPods) = random_.pick({4, 110, 110});
  if (random_.chance(20)) node.allocatable.at(ResourceName("example.com/gpu")) = 2;
  node.capacity = node.allocatable;
  if (random_.chance(25)) {
    node.taints = intern(Taints{{numbered("t", random_.below(3)),
                                 {},
                                 random_.pick({Effect::kNoSchedule, Effect::kPreferNoSchedule})}});
  }
  if (random_.chance(30)) {
    node.images = intern(std::vector<Image>{{numbered("image:", random_.below(2)), 900 << 20}});
  }
  return node;
}

Symbol RandomCluster::topology_key() {
  return random_.pick({kHostnameLabel, kHostnameLabel, kZoneLabel, kRack});
}

Interned<PodQuery> RandomCluster::query(const Symbol& ns, const Symbol& app) {
  PodQuery query{Selector(), {ns}};
  query.labels->require({kApp,
                         random_.chance(100 - negations_) ? Operator::kIn : Operator::kNotIn,
                         {random_.chance(70) ? app : numbered("a", random_.below(5))}});
  return intern(std::move(query));
}

Interned<PodSpec> RandomCluster::spec(const Symbol& ns, const Symbol& app) {
  PodSpec spec;
  Container& main =
      spec.containers.emplace_back(Container{Symbol("main"), numbered("image:", random_.below(4))});
  ResourceList& requests = main.resources.requests;
  if (random_.chance(90)) {
    requests.at(kCpu) = Quantity::from_millis(random_.pick({100, 250, 500, 1500}));
  }
  if (random_.chance(90)) {
    requests.at(kMemory) = Quantity::from_units(random_.pick({128, 512, 1500}) << 20);
  }
  if (random_.chance(8)) requests.at(ResourceName("example.com/gpu")) = Quantity::from_units(1);
  if (random_.chance(10)) {
    spec.host_ports = intern(std::vector<HostPort>{{{}, Symbol("TCP"), 80, main.name, 80}});
  }
  if (random_.chance(30)) spec.tolerations = intern(Tolerations{{numbered("t", random_.below(3))}});

  NodeAffinity affinity;
  if (random_.chance(15)) affinity.selector.require({kDisk, Operator::kIn, {Symbol("ssd")}});
  const auto zone_term = [&] {
    const Operator op = random_.pick({Operator::kIn, Operator::kNotIn});
    return NodeTerm{{{{kZoneLabel, op, {numbered("z", random_.below(3))}}}}};
  };
  if (random_.chance(15)) affinity.required = {zone_term()};
  if (random_.chance(15)) affinity.preferred = {{30, zone_term()}};
  spec.node_affinity = intern(std::move(affinity));

  PodAffinity terms;
  while (random_.chance(35)) {
    using enum AffinityTerm::Kind;
    const auto kind = random_.pick({kRequired, kForbidden, kForbidden, kPreferred, kPreferred});
    terms.push_back({kind, kind == kPreferred ? random_.pick({-100, -7, 40}) : 0, topology_key(),
                     query(ns, app)});
  }
  spec.pod_affinity = intern(std::move(terms));
  std::vector<SpreadConstraint> hard;
  std::vector<SpreadConstraint> soft;
  while (random_.chance(30)) {
    (random_.chance(50) ? hard : soft)
        .push_back({topology_key(), random_.pick({1, 1, 3}), random_.pick({1, 1, 1, 4}),
                    random_.chance(80), random_.chance(30), query(ns, app)});
  }
  spec.spread = intern(Spread{SpreadConstraints::of(hard), SpreadConstraints::of(soft)});
  return seal(std::move(spec));
}

Pod RandomCluster::pod() {
  constexpr std::size_t kModels = 14;
  if (models_.size() < kModels) {
    const Symbol ns(random_.pick({"default", "default", "other"}));
    const Symbol app = numbered("a", random_.below(5));
    Labels labels;
    labels.set(kApp, app);
    labels.set(Symbol("model"), numbered("m", models_.size()));
    models_.push_back(
        {.ns = ns,
         .labels = intern(std::move(labels)),
         .spec = spec(ns, app),
         .controller = intern(Controller{Symbol("ReplicaSet"), numbered("m", models_.size())}),
         .priority = Priority{random_.pick({0, 0, 0, 10, 1000})},
         .phase = Phase::kPending,
         .origin = Origin::kCluster});
  }
  Pod pod = random_.one_of(models_);
  pod.name = fmt::format("p{}", ++serial_);
  return pod;
}

Inventory RandomCluster::inventory(std::size_t nodes, std::size_t pods) {
  Inventory inventory;
  for (std::size_t i = 0; i < nodes; ++i) inventory.nodes.push_back(node(i));
  // Services bring in the default spreading.
  Labels selector;
  selector.set(kApp, Symbol("a0"));
  inventory.catalog.put(Service{{Symbol("default"), Symbol("a0")}, selector});

  Cluster cluster(Inventory{inventory.nodes});
  const Config config = default_config();
  Engine engine(cluster, config);
  for (std::size_t i = 0; i < pods; ++i) {
    Pod next = pod();
    const HostId host = host_at(random_.below(nodes));
    if (!engine.fits(next, host)) continue;
    next.node = cluster.node(host).name;
    next.phase = Phase::kRunning;
    next.started = Timestamp{random_.between(0, 20)};
    if (random_.chance(5)) next.deadline = Timestamp{100};
    cluster.put(next);
    inventory.pods.put(std::move(next));
  }
  return inventory;
}

Features RandomCluster::features() {
  return {{}, {.minor = static_cast<int>(random_.between(Version::kOldest, Version::kNewest))}};
}

Config RandomCluster::config(const Features& features) {
  if (random_.chance(25)) return default_config(features);
  std::string weights;
  std::string disabled;
  for (const char* name :
       {"TaintToleration", "NodeAffinity", "PodTopologySpread", "InterPodAffinity", "VolumeBinding",
        "ImageLocality", "NodeResourcesBalancedAllocation"}) {
    if (random_.chance(15)) {
      disabled += fmt::format("{{name: {}}},", name);
    } else if (random_.chance(50)) {
      weights += fmt::format("{{name: {}, weight: {}}},", name, random_.between(1, 20));
    }
  }
  const char* strategy = random_.pick(
      {"LeastAllocated", "MostAllocated",
       "RequestedToCapacityRatio, requestedToCapacityRatio: {shape: [{utilization: 0, score: 2}, "
       "{utilization: 60, score: 10}, {utilization: 100, score: 0}]}"});
  const std::string yaml = absl::Substitute(R"(
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins: {multiPoint: {enabled: [$0], disabled: [$1]}}
  pluginConfig:
  - {name: NodeResourcesFit, args: {scoringStrategy: {type: $2}}}
  - {name: InterPodAffinity, args: {hardPodAffinityWeight: $3}}
)",
                                            weights, disabled, strategy, random_.between(0, 100));
  Config config;
  StringSource text(yaml);
  read_documents(text, [&](const Piece& piece) { config = decode_config(piece.value, features); });
  return config;
}

Object RandomCluster::storage(std::size_t nodes) {
  const Symbol storage_class(random_.pick({"local", "made"}));
  const Symbol node(fmt::format("n{:04}", random_.below(nodes)));
  const Symbol zone = numbered("z", random_.below(3));
  const Requirement reach = random_.chance(50) ? Requirement{kHostnameLabel, Operator::kIn, {node}}
                                               : Requirement{kZoneLabel, Operator::kIn, {zone}};
  const Quantity size = Quantity::from_units(random_.between(1, 4));
  const std::size_t number = random_.below(kClaims);
  switch (random_.below(11)) {
    case 10:
      return VolumeAttachment{{{}, numbered("a", number)}, node, kDriver, numbered("v", number)};
    case 0:
      return StorageClass{.name = {{}, storage_class},
                          .provisioner = storage_class == "made" ? kDriver : Symbol(),
                          .waits_for_consumer = true};
    case 1: return CsiNode{{{}, node}, {{kDriver, random_.between(0, 2)}}};
    case 2: return CsiDriver{{{}, kDriver}, random_.chance(50), true, random_.chance(10)};
    case 3:
      return StorageCapacity{{Symbol("default"), reach.values.front()},
                             Symbol("made"),
                             Selector{{reach}},
                             size,
                             size + size};
    case 4:
    case 5:
    case 6: {
      Claim claim{
          .name = {Symbol("default"), numbered("c", number)},
          .spec = {.storage_class = storage_class,
                   .size = size,
                   .access_modes = random_.chance(90) ? kReadWriteOnce : kReadWriteOncePod}};
      if (random_.chance(15)) claim.spec.selector.require({kDisk, Operator::kIn, {Symbol("ssd")}});
      claim.bound = random_.chance(30);
      if (claim.bound) claim.volume = numbered("v", number);
      return claim;
    }
    default: {
      Volume volume{.name = {{}, numbered("v", number)},
                    .storage_class = storage_class,
                    .size = size,
                    .access_modes = kReadWriteOnce | kReadWriteOncePod,
                    .node_affinity = NodeSelector{NodeTerm{{{reach}}}},
                    .driver = kDriver,
                    .handle = numbered("v", number)};
      if (random_.chance(10)) volume.node_affinity.reset();
      if (random_.chance(40)) volume.labels.set(kDisk, Symbol("ssd"));
      if (random_.chance(15)) {
        volume.claim = {Symbol("default"), numbered("c", random_.below(kClaims))};
      }
      return volume;
    }
  }
}

Pod RandomCluster::pod_with_claims() {
  std::vector<Mount> mounts;
  do {
    mounts.push_back({.name = numbered("c", random_.below(kClaims))});
  } while (random_.chance(25));
  Pod made = pod();
  made.ns = Symbol("default");
  made.spec = respec(made.spec, [&](PodSpec& spec) { spec.mounts = intern(std::move(mounts)); });
  return made;
}

std::string books_as_text(const Cluster& cluster) {
  std::string text;
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    text += fmt::format("{} {} {} {}\n", index(host), node.name.str(), node.unschedulable,
                        node.taints->size());
    for (std::size_t account = 0; account < kAccounts; ++account) {
      for (const auto& [resource, amount] :
           cluster.ledger().amounts(static_cast<Account>(account), host)) {
        text += fmt::format("  {} {} {}\n", account, resource.str(), amount);
      }
    }
  }
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    text += fmt::format("{} {} {} {} {} {} {}\n", index(id), pod.full_name(), pod.node.str(),
                        pod.nominated_node.str(), pod.assumed, to_string(pod.phase),
                        fmt::ptr(&*pod.spec));
  });
  for (const auto& [name, claim] : cluster.catalog().all<Claim>()) {
    text += fmt::format("{} {} {} {}\n", name.str(), claim.volume.str(), claim.bound,
                        claim.selected_node.str());
  }
  for (const auto& [name, volume] : cluster.catalog().all<Volume>()) {
    text += fmt::format("{} {} {}\n", name.str(), volume.claim.str(), volume.available);
  }
  return text;
}

}  // namespace berth::kube
