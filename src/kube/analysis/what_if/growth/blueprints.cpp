#include "kube/analysis/what_if/growth/blueprints.h"

#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include <algorithm>

#include "base/intern.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/lookup.h"
#include "kube/analysis/ties.h"
#include "kube/analysis/what_if/simulation.h"
#include "kube/cluster/pod_claims.h"
#include "kube/rules/node_state.h"

namespace berth::kube::what_if {
namespace {

// It tells of the node's present state, not of its pool.
bool is_passing(const Taint& taint) {
  const std::string& key = taint.key.str();
  return key.starts_with("node.kubernetes.io/") ||
         key.starts_with("node.cloudprovider.kubernetes.io/") || state_marked_by(taint);
}

// Storage drivers and clouds have keys of their own, such as topology.ebs.csi.aws.com/zone.
bool names_a_place(const Symbol& key) {
  const std::string_view last = std::string_view(key.str()).substr(key.str().find('/') + 1);
  return last == "zone" || last == "zone-id" || last == "region";
}

// Storage drivers name the node under keys of their own, such as topology.topolvm.io/node.
bool names_a_host(const Symbol& key) {
  const std::string_view last = std::string_view(key.str()).substr(key.str().find('/') + 1);
  return (last.find("node") != last.npos || last.find("host") != last.npos) &&
         last.find("pool") == last.npos && last.find("group") == last.npos;
}

// Such as karpenter.k8s.aws/instance-family and nvidia.com/gpu.product.
bool names_hardware(const Symbol& key) {
  return absl::StrContains(key.str(), "instance-") || absl::StrContains(key.str(), "machine-") ||
         key.str().starts_with("nvidia.com/") || key.str().starts_with("feature.node.");
}

bool is_fixture(const Catalog& catalog, const Pod& pod) {
  return belongs_to_node(pod) && !pod.is_terminating() && workload_of(catalog, pod) == nullptr;
}

void apply_type(const NodeType& type, Node& node) {
  for (const auto& [key, value] : type.labels) node.labels.set(key, value);
  for (const Taint& each : type.taints) taint(node, each);
  for (const auto& [resource, amount] : type.allocatable) {
    node.capacity.at(resource) = node.allocatable.at(resource) = amount;
  }
}

// More drivers, and then lower limits.
auto caution_of(const CsiNode& node) {
  Sum limits = 0;
  for (const auto& [driver, count] : node.limits) limits += count;
  return std::tuple(node.drivers.size(), node.limits.size(), -limits);
}

}  // namespace

void NodeChoice::set_aside_templates(Inventory& inventory, std::span<const Symbol> sketched) {
  std::set<Symbol> names;
  for (const NodeType& type : types) {
    const Symbol name(std::string_view(type.like.str()).substr(type.like.str().find('/') + 1));
    if (std::ranges::count(sketched, name) != 0) names.insert(name);
  }
  if (names.empty()) return;
  inventory.pods.for_each([&](PodId, const Pod& pod) { names.erase(pod.node); });
  std::erase_if(inventory.nodes, [&](const Node& node) {
    if (!names.contains(node.name)) return false;
    std::erase_if(templates, [&](const Node& earlier) { return earlier.name == node.name; });
    templates.push_back(node);
    return true;
  });
}

const Node& NodeChoice::original_of(const NodeType& type, const Cluster& cluster) const {
  const std::string& text = type.like.str();
  const auto found =
      std::ranges::find(templates, Symbol(text.substr(text.find('/') + 1)), &Node::name);
  return found != templates.end() ? *found : cluster.node(resolve_node(cluster, text));
}

Symbol Blueprint::zone() const {
  const Symbol* label = node.labels.find(kZoneLabel);
  return label != nullptr ? *label : Symbol();
}

Blueprints::Blueprints(const Cluster& cluster) : cluster_(cluster), slices_(cluster.catalog()) {
  std::set<Symbol> architectures;
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    if (const Symbol* zone = node.labels.find(kZoneLabel)) {
      Labels& place = zones_[*zone];
      for (const auto& [key, value] : node.labels) {
        if (place.find(key) == nullptr && names_a_place(key)) place.set(key, value);
      }
    }
    if (const Symbol* own = node.labels.find(kArchitectureLabel)) architectures.insert(*own);
    const auto* drivers = cluster.catalog().find<CsiNode>(node.name);
    if (drivers == nullptr) continue;
    if (const Symbol* type = node.labels.find(kInstanceTypeLabel)) {
      const auto [known, is_first] = drivers_by_type_.try_emplace(*type, *drivers);
      if (caution_of(*drivers) > caution_of(known->second)) known->second = *drivers;
    }
    if (!usual_drivers_ || caution_of(*drivers) > caution_of(*usual_drivers_)) {
      usual_drivers_ = *drivers;
    }
  }
  if (architectures.size() == 1) architecture_ = *architectures.begin();
  find_labels_of_machines();
  find_daemons();
}

void Blueprints::find_labels_of_machines() {
  for (const auto& [name, volume] : cluster_.catalog().all<Volume>()) {
    if (!volume.node_affinity) continue;
    for (const NodeTerm& term : *volume.node_affinity) {
      for (const Requirement& each : term.labels.requirements) {
        const bool is_local = volume.driver.empty() || names_a_host(each.key);
        if (is_local && !names_a_place(each.key)) machine_labels_.try_emplace(each.key);
      }
    }
  }
  for (auto& [key, counts] : machine_labels_) {
    for (const HostId host : cluster_.nodes()) {
      if (const Symbol* value = cluster_.node(host).labels.find(key)) ++counts[*value];
    }
  }
}

Blueprint Blueprints::copy_of(const Node& original) const {
  Blueprint copy{.node = original, .slices = SliceCopier(slices_, original.name)};
  for (const auto& [key, value] : original.labels) {
    const auto tied = machine_labels_.find(key);
    const bool is_unique = tied != machine_labels_.end() && tied->second.contains(value) &&
                           tied->second.at(value) == 1;
    if (is_unique || (value == original.name && names_a_host(key))) copy.own_labels.push_back(key);
  }
  copy.node.unschedulable = false;
  copy.node.taints =
      edited(original.taints, [](Taints& taints) { std::erase_if(taints, is_passing); });
  copy.node.conditions.clear();
  copy.node.images = {};
  if (const auto* drivers = cluster_.catalog().find<CsiNode>(original.name)) {
    copy.drivers = *drivers;
  }
  const std::optional<HostId> host = cluster_.find_node(original.name);
  for (const PodId id : host ? sorted_pods_on(cluster_, *host) : std::vector<PodId>()) {
    const Pod& pod = cluster_.pod(id);
    if (!is_fixture(cluster_.catalog(), pod)) continue;
    Blueprint::Fixture& fixture = copy.fixtures.emplace_back(Blueprint::Fixture{pod});
    for (const ResourceClaim* claim : all_claims_of(cluster_, pod)) {
      if (claim->allocation && claim->owner && claim->owner->is(pod)) {
        fixture.claims.push_back(*claim);
      }
    }
  }
  return copy;
}

Blueprint Blueprints::copy_of(const Node& original, const NodeType& changes) const {
  Blueprint copy = copy_of(original);
  apply_type(changes, copy.node);
  return copy;
}

Blueprint Blueprints::of_type(const NodeType& type, const Node* predecessor) const {
  constexpr Amount kUsualMostPods = 110;
  Blueprint blueprint{.node = {.name = type.name}};
  Node& node = blueprint.node;
  if (predecessor != nullptr) {
    const Blueprint like = copy_of(*predecessor);
    const Node& former = like.node;
    blueprint.own_labels = like.own_labels;
    node = {.name = former.name, .taints = former.taints, .declared = former.declared};
    for (const auto& [key, value] : former.labels) {
      if (!names_hardware(key)) node.labels.set(key, value);
    }
  }
  node.capacity.at(kPods) = node.allocatable.at(kPods) = kUsualMostPods;
  node.labels.set(kInstanceTypeLabel, type.name);
  apply_type(type, node);
  const auto alike = drivers_by_type_.find(*node.labels.find(kInstanceTypeLabel));
  blueprint.are_drivers_supposed = alike == drivers_by_type_.end() && usual_drivers_;
  blueprint.drivers = alike != drivers_by_type_.end() ? alike->second : usual_drivers_;
  return blueprint;
}

void Blueprints::complete(Blueprint& blueprint) const {
  Node& node = blueprint.node;
  if (node.labels.find(kOsLabel) == nullptr) node.labels.set(kOsLabel, Symbol("linux"));
  if (node.labels.find(kArchitectureLabel) == nullptr && !architecture_.empty()) {
    node.labels.set(kArchitectureLabel, architecture_);
  }
  for (const Pod& pod : common_fixtures_) {
    // A DaemonSet's own node affinity is lost in its pods, so it may count where it does not run.
    if (pod.is_static || (pod.spec->node_affinity->selector.matches(node.labels) &&
                          may_schedule(*pod.spec->tolerations, *node.taints))) {
      blueprint.fixtures.push_back({pod});
    }
  }
  // It most likely selects a label that the cloud gives all nodes, and that the type leaves out.
  for (const auto& [reference, pod] : daemons_everywhere_) {
    const PodSpec& stated = *workload_of(cluster_.catalog(), pod)->pod.spec;
    if (stated.node_affinity->allows(node) || !may_schedule(*pod.spec->tolerations, *node.taints)) {
      continue;
    }
    blueprint.fixtures.push_back({pod});
    blueprint.supposed_daemons.push_back(reference);
  }
}

void Blueprints::find_daemons() {
  std::map<std::string, std::pair<const Pod*, std::int64_t>> found;
  std::int64_t workers = 0;
  for (const HostId host : cluster_.nodes()) {
    if (is_control_plane(cluster_.node(host))) continue;
    ++workers;
    for (const PodId id : cluster_.pods_on(host)) {
      const Pod& pod = cluster_.pod(id);
      if (!belongs_to_node(pod) || pod.is_terminating()) continue;
      const std::string stem = pod.is_static
                                   ? std::string(absl::StripSuffix(pod.name, pod.node.str()))
                                   : pod.controller->name.str();
      ++found.try_emplace(pod.ns.str() + "/" + stem, &pod, 0).first->second.second;
    }
  }
  for (const auto& [stem, sighting] : found) {
    const auto& [pod, count] = sighting;
    if (const Workload* daemon_set = workload_of(cluster_.catalog(), *pod)) {
      if (count >= workers) daemons_everywhere_.emplace(daemon_set->reference(), *pod);
    } else if (!pod->is_static || 2 * count > workers) {
      common_fixtures_.push_back(*pod);
    }
  }
}

void Blueprints::move_to(Blueprint& blueprint, const Symbol& zone) const {
  const Symbol former = blueprint.zone();
  if (zone.empty() || zone == former) return;
  Labels& labels = blueprint.node.labels;
  const auto known = zones_.find(zone);
  // Of a zone without nodes, another shows which keys hold a zone's name.
  const auto sample = known != zones_.end() ? known : zones_.begin();
  for (const auto& [key, value] : Labels(labels)) {
    if (!names_a_place(key) || key.str().ends_with("region")) continue;
    if (value == former) {
      labels.set(key, zone);
    } else {
      labels.erase(key);
    }
  }
  labels.set(kZoneLabel, zone);
  if (sample == zones_.end()) return;
  for (const auto& [key, value] : sample->second) {
    const bool is_region = key.str().ends_with("region");
    if (value == sample->first) {
      labels.set(key, zone);
    } else if (sample == known || (is_region && labels.find(key) == nullptr)) {
      labels.set(key, value);
    }
  }
}

std::vector<Symbol> Blueprints::zones_near(const Labels& labels) const {
  const Symbol* own = labels.find(kZoneLabel);
  const Symbol* region = labels.find(kRegionLabel);
  std::vector<Symbol> zones;
  if (own != nullptr) zones.push_back(*own);
  for (const auto& [zone, place] : zones_) {
    const Symbol* its_region = place.find(kRegionLabel);
    const bool is_far = region != nullptr && its_region != nullptr && *region != *its_region;
    if (!is_far && (own == nullptr || zone != *own)) zones.push_back(zone);
  }
  return zones;
}

std::optional<Unchecked> doubt_about_drivers(const Cluster& cluster, const Blueprint& blueprint,
                                             const Symbol& type, std::span<const HostId> hosts) {
  const auto has_volumes = [&](HostId host) {
    return std::ranges::any_of(cluster.pods_on(host),
                               [&](PodId id) { return cluster.pod(id).spec->has_claims(); });
  };
  if (!blueprint.are_drivers_supposed || std::ranges::none_of(hosts, has_volumes)) {
    return std::nullopt;
  }
  return Unchecked{Unchecked::Kind::kNodeType, "",
                   "no node shows how many volumes the type " + type.str() +
                       " can attach, so berth takes the limits of " +
                       blueprint.drivers->name.str()};
}

}  // namespace berth::kube::what_if
