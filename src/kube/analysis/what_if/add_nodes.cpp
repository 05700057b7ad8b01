#include "kube/analysis/what_if/add_nodes.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/fix_search.h"
#include "kube/analysis/group_fixes.h"
#include "kube/analysis/node_books.h"
#include "kube/analysis/what_if/growth/mix_search.h"
#include "kube/scheduler/groups/gang.h"

namespace berth::kube::what_if {
namespace {

std::set<Symbol> labels_asked_by(const Cluster& cluster, std::span<const PodId> pods) {
  std::set<Symbol> keys;
  const auto add = [&](const Selector& selector) {
    for (const Requirement& each : selector.requirements) keys.insert(each.key);
  };
  if (cluster.catalog().all<NodePool>().empty()) return keys;
  for (const PodId id : pods) {
    const PodSpec& spec = *cluster.pod(id).spec;
    add(spec.node_affinity->selector);
    for (const SpreadConstraint& each : spec.spread->hard.list) keys.insert(each.topology_key);
    if (!spec.node_affinity->required) continue;
    for (const NodeTerm& term : *spec.node_affinity->required) add(term.labels);
  }
  return keys;
}

class Grower {
 public:
  Grower(Simulation& simulation, const NodeChoice& choice, std::span<const PodId> pods)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        server_(cluster_),
        maker_(simulation, server_),
        choice_(choice),
        pods_(pods),
        blueprints_(cluster_) {
    const std::set<Symbol> asked = labels_asked_by(cluster_, pods);
    for (std::size_t type = 0; type < choice.types.size(); ++type) {
      describe_type(choice.types[type]);
      std::vector<Offer> offers = offers_of(cluster_, blueprints_, choice, type, asked);
      if (offers.empty()) result_.types.back().exclusion = "no NodePool that is ready allows it";
      std::ranges::move(offers, std::back_inserter(offers_));
    }
  }

  Growth run(const OnResult& on_result) && {
    // The search's effort grows with the number of pods. A small cluster gets a fixed minimum.
    constexpr std::int64_t kEffortPerPod = 14;
    constexpr std::int64_t kLeastEffort = 400'000;
    examine_offers();
    if (offers_.empty()) {
      carry_out({}, {}, on_result);
      return std::move(result_);
    }
    std::optional<NodeDemand> demand = measure_demand();
    if (!demand->tells_zones_apart(offers_)) {
      const std::size_t before = offers_.size();
      offers_ = merge_zones(std::move(offers_), choice_.types);
      if (offers_.size() != before) demand = measure_demand();
    }
    const Market market = make_market();
    Fitting fitting(simulation_, maker_, offers_, pods_);
    const FoundMix found = search_mix(fitting, *demand, market, offers_,
                                      kLeastEffort + kEffortPerPod * std::ssize(cluster_.pods()));
    result_.price = market.price_of(found.mix);
    result_.lower_bound = found.lower_bound;
    result_.is_cheapest = found.is_cheapest;
    carry_out(found.mix, market.still_available(found.mix), on_result);
    return std::move(result_);
  }

 private:
  void describe_type(const NodeType& stated) {
    Growth::Type& type = result_.types.emplace_back(Growth::Type{.name = stated.name});
    type.price = stated.price;
    if (stated.like.empty()) return;
    const Node& original = choice_.original_of(stated, cluster_);
    type.is_copy = stated.name == stated.like;
    type.is_template = !cluster_.find_node(original.name);
    if (const Symbol* zone = original.labels.find(kZoneLabel)) type.zone = *zone;
    if (type.is_copy) type.name = original.name;
  }

  // Notes what a node of each type has left. One that cannot run its daemons would only seem to
  // have more room, so it is no choice unless it is a copy of a real node.
  void examine_offers() {
    const Cluster::Trial trial(cluster_);
    std::vector<HostId> hosts;
    hosts.reserve(offers_.size());
    std::int64_t serial = 0;
    for (const Offer& offer : offers_) {
      hosts.push_back(maker_.add(offer.blueprints.front(), maker_.next_name(kProbeStem, serial)));
    }
    std::vector<Offer> usable;
    for (std::size_t i = 0; i < offers_.size(); ++i) {
      std::vector<NodeMaker::Unfit> unfit;
      maker_.start_daemons(hosts[i], &unfit);
      const auto crowded = std::ranges::find(unfit, true, &NodeMaker::Unfit::lacks_room);
      Growth::Type& type = result_.types[offers_[i].type];
      const bool is_usable = crowded == unfit.end() || type.is_copy;
      if (!usable.empty() && usable.back().type == offers_[i].type) {
        if (is_usable) usable.push_back(std::move(offers_[i]));
        continue;
      }
      type.room = books_of(cluster_, hosts[i]).free;
      type.devices =
          count_own_devices(cluster_, simulation_.engine().view().devices(), {&hosts[i], 1});
      type.daemons = std::ssize(cluster_.pods_on(hosts[i]));
      type.unfit_daemons.assign(unfit.begin(), unfit.end());
      type.exclusion = is_usable ? "" : "it has no room for " + crowded->owner;
      if (is_usable) usable.push_back(std::move(offers_[i]));
    }
    offers_ = std::move(usable);
  }

  NodeDemand measure_demand() {
    const Cluster::Trial trial(cluster_);
    const std::vector<HostId> probes =
        Fitting(simulation_, maker_, offers_, pods_).add_probes(OfferSet(offers_.size(), true));
    return {simulation_.engine(), pods_, probes};
  }

  Market make_market() const {
    // A core counts for as much as four GiB, as on the usual machine.
    constexpr double kBytesPerMillicore = 4.0 * (1 << 30) / 1000;
    std::vector<double> prices;
    std::vector<double> sizes;
    for (const Offer& offer : offers_) {
      const Amounts& amounts = offer.blueprints.front().node.allocatable;
      prices.push_back(choice_.types[offer.type].price.value_or(NodeType::kUsualPrice));
      sizes.push_back(static_cast<double>(amounts[kCpu]) +
                      static_cast<double>(amounts[kMemory]) / kBytesPerMillicore);
    }
    // One more than could be of use, so that no offer ever seems to be used up for that reason.
    return {std::move(prices), sizes, limits_of(cluster_, offers_, choice_.types),
            std::ssize(pods_) + 1};
  }

  void carry_out(const Mix& mix, const OfferSet& available, const OnResult& on_result) {
    const Cluster::Trial trial(cluster_);
    Fitting fitting(simulation_, maker_, offers_, pods_);
    std::vector<Symbol> stems;
    stems.reserve(offers_.size());
    for (const Offer& offer : offers_) stems.push_back(result_.types[offer.type].name);
    const std::vector<HostId> hosts = fitting.add_nodes(mix, stems);
    std::vector<PodId> left(pods_.begin(), pods_.end());
    if (!hosts.empty()) {
      for (const Outcome& outcome : simulation_.schedule(std::exchange(left, {}), kIfItFitsNow)) {
        const Pod& pod = cluster_.pod(outcome.pod);
        if (outcome.runs()) {
          result_.placements.push_back({pod.full_name(), pod.node, outcome.pod});
        } else if (pod.is_waiting()) {
          left.push_back(outcome.pod);
        } else {
          result_.still_pending.push_back(simulation_.stranded(outcome));
        }
      }
    }
    note_purchases(mix, hosts);
    note_limits(available);
    if (on_result) on_result();
    if (!left.empty()) fitting.add_probes(available);
    for (const PodId id : left) {
      result_.still_pending.push_back(simulation_.stranded(simulation_.obstacle(id)));
    }
  }

  void note_purchases(const Mix& mix, std::span<const HostId> hosts) {
    std::map<std::tuple<std::size_t, Symbol, Symbol>, std::int64_t> counts;
    for (std::size_t i = 0; i < mix.size(); ++i) {
      const Offer& offer = offers_[i];
      const std::span own = hosts.subspan(result_.nodes, mix[i]);
      for (const HostId host : own) {
        const Symbol* zone = cluster_.node(host).labels.find(kZoneLabel);
        ++counts[{offer.type, zone != nullptr ? *zone : Symbol(), offer.pool}];
      }
      result_.nodes += mix[i];
      result_.types[offer.type].count += mix[i];
      if (!own.empty()) note_doubts(offer, own);
    }
    for (const auto& [key, count] : counts) {
      const auto& [type, zone, pool] = key;
      result_.purchases.push_back({type, zone, pool, count});
      if (zone.empty() || blueprints_.knows_zone(zone)) continue;
      result_.unchecked.push_back(
          {Unchecked::Kind::kNodeType, "",
           fmt::format("no node is in the zone {} yet, so berth cannot tell that it exists",
                       zone.str())});
    }
    std::vector<std::string> unpriced;
    for (const Growth::Type& type : result_.types) {
      if (!type.price) unpriced.push_back(type.name.str());
    }
    if (unpriced.empty() || !result_.is_priced()) return;
    result_.unchecked.push_back(
        {Unchecked::Kind::kNodeType, "",
         fmt::format("no price is stated for {}, so a node of it counts as {}",
                     list_some(unpriced, 3), NodeType::kUsualPrice)});
  }

  void note_doubts(const Offer& offer, std::span<const HostId> hosts) {
    const NodeType& type = choice_.types[offer.type];
    std::ranges::move(doubts_about(cluster_, offer, type), std::back_inserter(result_.unchecked));
    if (auto doubt = doubt_about_drivers(cluster_, offer.blueprints.front(), type.name, hosts)) {
      result_.unchecked.push_back(std::move(*doubt));
    }
  }

  void note_limits(const OfferSet& available) {
    std::set<std::size_t> open_types;
    for (std::size_t i = 0; i < offers_.size(); ++i) {
      if (available[i]) open_types.insert(offers_[i].type);
    }
    const PoolLimits pools(cluster_);
    for (const Offer& offer : offers_) {
      if (open_types.contains(offer.type)) continue;
      Growth::Type& type = result_.types[offer.type];
      type.limit = pools.passed_by(offer.blueprints.front().node);
      if (type.limit.empty()) type.limit = fmt::format("its max is {}", type.count);
    }
  }

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer server_;
  NodeMaker maker_;
  const NodeChoice& choice_;
  std::span<const PodId> pods_;
  Blueprints blueprints_;
  std::vector<Offer> offers_;
  Growth result_;
};

// Fixes are sought for one job, and a long backlog is no matter of a few moves.
std::string moves_instead(Scenario& scenario, std::span<const PodId> pods) {
  constexpr std::size_t kMostPods = 256;
  if (pods.empty() || pods.size() > kMostPods) return "";
  const Cluster& cluster = scenario.cluster();
  const Pod& first = cluster.pod(pods.front());
  const Replicas replicas = replicas_of(cluster, pods.front());
  const bool is_gang = depends_on_group(cluster, first);
  const auto is_of_job = [&](PodId id) {
    return is_gang ? cluster.pod(id).group_id() == first.group_id()
                   : std::ranges::binary_search(replicas.pods, id);
  };
  if (!std::ranges::all_of(pods, is_of_job)) return "";
  for (const Fix& fix : is_gang ? find_group_fixes(scenario, pods.front(), {})
                                : find_fixes(scenario, replicas, pods.front())) {
    if (!fix.moves.empty() && fix.steps.size() == 1) return fix.description();
  }
  return "";
}

}  // namespace

bool Growth::is_priced() const {
  return std::ranges::any_of(types, [](const Type& type) { return type.price.has_value(); });
}

Growth add_nodes(Simulation& simulation, const NodeChoice& choice, std::span<const PodId> pods,
                 const OnResult& on_result) {
  return Grower(simulation, choice, pods).run(on_result);
}

Growth add_nodes(Scenario& scenario, const NodeChoice& choice, const OnResult& on_result) {
  Simulation simulation(scenario);
  const Backlog backlog = simulation.settle(/*with_queued=*/true);
  const std::vector<PodId> pods = simulation.waiting(/*with_queued=*/true);
  Growth result = add_nodes(simulation, choice, pods, on_result);
  result.backlog = backlog;
  std::vector<PodId> helped;
  helped.reserve(result.placements.size());
  for (const Growth::Placement& each : result.placements) helped.push_back(each.id);
  result.instead = moves_instead(scenario, helped);
  for (const Outcome& outcome : simulation.hopeless()) {
    result.still_pending.push_back(simulation.stranded(outcome));
  }
  return result;
}

// Nodes of one type differ in labels that no pod asks about, and by a little memory.
NodeChoice kinds_in_cluster(const Cluster& cluster, std::span<const PodId> pods) {
  constexpr std::size_t kMostKinds = 20;
  constexpr std::size_t kMostWishes = 64;
  constexpr int kMemoryBits = 28;
  std::vector<std::pair<Interned<NodeAffinity>, Interned<Tolerations>>> wishes;
  for (const PodId id : pods) {
    const std::pair wish(cluster.pod(id).spec->node_affinity, cluster.pod(id).spec->tolerations);
    if (wishes.size() < kMostWishes && std::ranges::count(wishes, wish) == 0) {
      wishes.push_back(wish);
    }
  }
  absl::flat_hash_map<std::pair<Amounts, std::vector<bool>>, std::size_t> positions;
  std::vector<std::pair<Symbol, std::int64_t>> kinds;
  for (const HostId host : cluster.nodes_by_name()) {
    const Node& node = cluster.node(host);
    if (node.unschedulable || (is_control_plane(node) && cluster.node_count() > 1)) continue;
    std::vector<bool> suits;
    suits.reserve(wishes.size());
    for (const auto& [affinity, tolerations] : wishes) {
      suits.push_back(affinity->allows(node) && may_schedule(*tolerations, *node.taints));
    }
    if (std::ranges::count(suits, true) == 0) continue;
    Amounts size = node.allocatable;
    size.at(kMemory) >>= kMemoryBits;
    size.at(kEphemeralStorage) >>= kMemoryBits;
    const auto [entry, is_new] = positions.try_emplace({size, suits}, kinds.size());
    if (is_new) kinds.emplace_back(node.name, 0);
    ++kinds[entry->second].second;
  }
  std::ranges::stable_sort(kinds, std::greater(), [](const auto& each) { return each.second; });
  kinds.resize(std::min(kinds.size(), kMostKinds));
  NodeChoice choice;
  for (const auto& [node, count] : kinds) choice.types.push_back({.name = node, .like = node});
  return choice;
}

}  // namespace berth::kube::what_if
