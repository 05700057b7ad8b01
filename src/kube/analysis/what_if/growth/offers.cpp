#include "kube/analysis/what_if/growth/offers.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {
namespace {

// A fact of the machine, which Karpenter's provider knows. Karpenter itself sets any other label.
bool is_known_to_provider(const Symbol& key) {
  return key == kArchitectureLabel ||
         (absl::StrContains(key.str(), "karpenter.") && !key.str().starts_with("karpenter.sh/"));
}

// Gives the offer's node what the pool gives its nodes. Returns false if the pool has none such.
bool join_pool(const NodePool& pool, Offer& offer) {
  Node& node = offer.blueprints.front().node;
  Labels given = pool.labels;
  given.set(kNodePoolLabel, pool.name.name);
  for (const auto& [key, value] : given) {
    const Symbol* own = node.labels.find(key);
    if (own != nullptr && *own != value) return false;
    node.labels.set(key, value);
  }
  for (const Requirement& each : pool.requirements.requirements) {
    if (const Symbol* own = node.labels.find(each.key)) {
      if (!each.accepts(own)) return false;
      continue;
    }
    if (each.op == Operator::kIn && each.values.size() == 1) {
      node.labels.set(each.key, each.values.front());
    }
    if (is_known_to_provider(each.key) && each.op != Operator::kDoesNotExist &&
        std::ranges::count(offer.unknown_labels, each.key) == 0) {
      offer.unknown_labels.push_back(each.key);
    }
  }
  for (const Taint& each : pool.taints) taint(node, each);
  offer.pool = pool.name.name;
  return !pool.is_closed;
}

// The NodePools that a node of the type may join. A null entry means that it joins no pool.
std::vector<const NodePool*> pools_for(const Catalog& catalog, const NodeType& type,
                                       const Labels& labels) {
  if (!type.like.empty()) {
    const Symbol* own = labels.find(kNodePoolLabel);
    return {own != nullptr ? catalog.find<NodePool>(*own) : nullptr};
  }
  std::vector<const NodePool*> pools;
  for (const auto& [name, pool] : catalog.all<NodePool>()) pools.push_back(&pool);
  if (pools.empty()) pools.push_back(nullptr);
  return pools;
}

std::vector<Symbol> zones_for(const Blueprints& blueprints, const NodeType& type,
                              const Blueprint& base) {
  if (!type.zones.empty()) return type.zones;
  const bool is_fixed = type.labels.find(kZoneLabel) != nullptr;
  const bool has_none = !type.like.empty() && base.zone().empty();
  std::vector<Symbol> zones = blueprints.zones_near(base.node.labels);
  if (is_fixed || has_none || zones.empty()) return {base.zone()};
  return zones;
}

// A machine has whole cores, whatever is allocatable of them.
double capacity_of(const Node& node, const ResourceName& resource) {
  if (resource.str() == "nodes") return 1;
  const auto amount =
      static_cast<double>(std::max(node.capacity[resource], node.allocatable[resource]));
  return resource == kCpu ? std::ceil(amount / 1000) * 1000 : amount;
}

// Karpenter gives a node whichever of the allowed values its pods ask for.
std::vector<Offer> with_each_value(Offer offer, const NodePool& pool,
                                   const std::set<Symbol>& asked) {
  constexpr std::size_t kMostVariants = 16;
  std::vector<Offer> variants{std::move(offer)};
  for (const Requirement& each : pool.requirements.requirements) {
    if (each.op != Operator::kIn || !asked.contains(each.key) || is_known_to_provider(each.key) ||
        variants.front().blueprints.front().node.labels.find(each.key) != nullptr ||
        variants.size() * each.values.size() > kMostVariants) {
      continue;
    }
    for (const Offer& plain : std::exchange(variants, {})) {
      for (const Symbol& value : each.values) {
        Offer& variant = variants.emplace_back(plain);
        variant.chosen.set(each.key, value);
        variant.blueprints.front().node.labels.set(each.key, value);
      }
    }
  }
  return variants;
}

Inequality limit_of_pool(const PoolLimits& pools, std::span<const Offer> offers, const Symbol& pool,
                         const ResourceList::Entry& most) {
  const auto whole = static_cast<double>(to_amount(most.resource, most.value));
  Inequality limit{.bound = std::max(whole - pools.used(pool, most.resource), 0.0)};
  for (const Offer& offer : offers) {
    const Node& node = offer.blueprints.front().node;
    limit.per_node.push_back(offer.pool == pool ? capacity_of(node, most.resource) : 0);
  }
  return limit;
}

}  // namespace

std::vector<Offer> offers_of(const Cluster& cluster, const Blueprints& blueprints,
                             const NodeChoice& choice, std::size_t type,
                             const std::set<Symbol>& asked) {
  const NodeType& stated = choice.types[type];
  const Blueprint base = stated.like.empty()
                             ? blueprints.of_type(stated)
                             : blueprints.copy_of(choice.original_of(stated, cluster), stated);
  std::vector<Offer> offers;
  for (const NodePool* pool : pools_for(cluster.catalog(), stated, base.node.labels)) {
    const std::size_t first = offers.size();
    for (const Symbol& zone : zones_for(blueprints, stated, base)) {
      Offer offer{.type = type, .blueprints = {base}};
      blueprints.move_to(offer.blueprints.front(), zone);
      if (pool == nullptr) {
        offers.push_back(std::move(offer));
        continue;
      }
      for (Offer& variant : with_each_value(std::move(offer), *pool, asked)) {
        if (join_pool(*pool, variant)) offers.push_back(std::move(variant));
      }
    }
    std::ranges::stable_sort(std::span(offers).subspan(first), {}, [](const Offer& each) {
      return Selector::from_labels(each.chosen).str();
    });
  }
  for (Offer& offer : offers) {
    if (stated.like.empty()) blueprints.complete(offer.blueprints.front());
  }
  return offers;
}

std::vector<Offer> merge_zones(std::vector<Offer> offers, std::span<const NodeType> types) {
  std::vector<Offer> merged;
  for (Offer& offer : offers) {
    const NodeType& type = types[offer.type];
    if (merged.empty() || merged.back().type != offer.type || merged.back().pool != offer.pool ||
        merged.back().chosen != offer.chosen) {
      merged.push_back(std::move(offer));
    } else if (type.like.empty() || !type.zones.empty()) {
      merged.back().blueprints.push_back(std::move(offer.blueprints.front()));
    }
  }
  return merged;
}

std::vector<Inequality> limits_of(const Cluster& cluster, std::span<const Offer> offers,
                                  std::span<const NodeType> types) {
  std::vector<Inequality> limits;
  for (std::size_t type = 0; type < types.size(); ++type) {
    if (!types[type].most) continue;
    Inequality& limit = limits.emplace_back();
    limit.bound = static_cast<double>(*types[type].most);
    for (const Offer& offer : offers) limit.per_node.push_back(offer.type == type ? 1 : 0);
  }
  const PoolLimits pools(cluster);
  for (const auto& [name, pool] : cluster.catalog().all<NodePool>()) {
    for (const ResourceList::Entry& most : pool.limits) {
      limits.push_back(limit_of_pool(pools, offers, name.name, most));
    }
  }
  return limits;
}

PoolLimits::PoolLimits(const Cluster& cluster) : catalog_(cluster.catalog()) {
  for (const HostId host : cluster.nodes()) count(cluster.node(host), 1);
}

const NodePool* PoolLimits::pool_of(const Node& node) const {
  const Symbol* name = node.labels.find(kNodePoolLabel);
  return name != nullptr ? catalog_.find<NodePool>(*name) : nullptr;
}

void PoolLimits::count(const Node& node, int sign) {
  const NodePool* pool = pool_of(node);
  if (pool == nullptr) return;
  for (const auto& [resource, most] : pool->limits) {
    used_[{pool->name.name, resource}] += sign * capacity_of(node, resource);
  }
}

double PoolLimits::used(const Symbol& pool, const ResourceName& resource) const {
  const auto found = used_.find({pool, resource});
  return found != used_.end() ? found->second : 0;
}

std::string PoolLimits::passed_by(const Node& node) const {
  const NodePool* pool = pool_of(node);
  if (pool == nullptr) return "";
  for (const auto& [resource, most] : pool->limits) {
    if (used(pool->name.name, resource) + capacity_of(node, resource) >
        static_cast<double>(to_amount(resource, most))) {
      return fmt::format("{} is limited to {} {}", reference_to("NodePool", pool->name),
                         resource.str(), most.str());
    }
  }
  return "";
}

std::vector<Unchecked> doubts_about(const Cluster& cluster, const Offer& offer,
                                    const NodeType& type) {
  std::vector<Unchecked> doubts;
  const std::string object = offer.pool.empty() ? "" : reference_to("NodePool", {{}, offer.pool});
  const auto note = [&](std::string message) {
    doubts.push_back({Unchecked::Kind::kNodeType, object, std::move(message)});
  };
  for (const std::string& daemon : offer.blueprints.front().supposed_daemons) {
    doubts.push_back({Unchecked::Kind::kNodeType, daemon,
                      fmt::format("{} runs on every worker, but the labels of the type {} do not "
                                  "match its selector. berth keeps room for it all the same",
                                  daemon, type.name.str())});
  }
  const auto is_of_karpenter = [](const Node& node) {
    return node.labels.find(kNodePoolLabel) != nullptr;
  };
  if (offer.pool.empty()) {
    bool lacks_pool = is_of_karpenter(offer.blueprints.front().node);
    for (const HostId host : cluster.nodes()) {
      lacks_pool = lacks_pool || (type.like.empty() && is_of_karpenter(cluster.node(host)));
    }
    if (lacks_pool) {
      note(
          "Karpenter runs here, and the input lacks its NodePools, which may not allow these "
          "nodes. Add the output of `kubectl get nodepools -o json`");
    }
    return doubts;
  }
  if (!type.like.empty()) return doubts;
  std::vector<std::string> keys;
  keys.reserve(offer.unknown_labels.size());
  for (const Symbol& key : offer.unknown_labels) keys.push_back(key.str());
  if (!keys.empty()) {
    note(fmt::format("{} may not allow the type {}, whose labels do not state {}", object,
                     type.name.str(), join(keys, ", ")));
  }
  if (cluster.catalog().find<NodePool>(offer.pool)->limits.has(kMemory)) {
    note(
        fmt::format("{} limits the whole memory of its nodes, and berth counts only what is "
                    "allocatable of the new ones",
                    object));
  }
  return doubts;
}

}  // namespace berth::kube::what_if
