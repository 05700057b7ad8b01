#include "kube/analysis/what_if/growth/demand.h"

#include <algorithm>
#include <map>

#include "kube/analysis/node_books.h"
#include "kube/scheduler/groups/slots.h"
#include "kube/scheduler/likeness.h"

namespace berth::kube::what_if {
namespace {

// More inequalities would hardly raise the bound, and each slows every estimate down.
constexpr std::size_t kMostCountedBatches = 48;
constexpr std::size_t kMostOfferSets = 32;

bool is_within(const OfferSet& some, const OfferSet& all) {
  for (std::size_t i = 0; i < some.size(); ++i) {
    if (some[i] && !all[i]) return false;
  }
  return true;
}

bool has_any(const OfferSet& offers) { return std::ranges::find(offers, true) != offers.end(); }

Symbol spread_key_of(const PodSpec& spec) {
  for (const SpreadConstraint& each : spec.spread->hard.list) {
    if (each.topology_key != kHostnameLabel) return each.topology_key;
  }
  for (const AffinityTerm& term : *spec.pod_affinity) {
    if (term.kind == AffinityTerm::Kind::kForbidden && term.topology_key != kHostnameLabel) {
      return term.topology_key;
    }
  }
  return {};
}

// What some pods ask for of each resource, in all.
struct Load {
  PerResource<double> sums;
  // Of their squares, for a typical request in which large pods weigh more.
  PerResource<double> squares;

  void add(const Amounts& asks, double count) {
    for (const auto& [resource, amount] : asks) {
      const auto each = static_cast<double>(amount);
      sums.at(resource) += count * each;
      squares.at(resource) += count * each * each;
    }
  }
  void add(const Load& other) {
    sums.merge(other.sums, [](double& own, double others) { own += others; });
    squares.merge(other.squares, [](double& own, double others) { own += others; });
  }
};

}  // namespace

NodeDemand::NodeDemand(Engine& engine, std::span<const PodId> pods, std::span<const HostId> probes)
    : probe_set_(engine.view().cluster().ledger().width()) {
  const Cluster& cluster = engine.view().cluster();
  for (const HostId host : probes) {
    probe_set_.insert(host);
    rooms_.push_back(books_of(cluster, host).free);
    labels_.push_back(cluster.node(host).labels);
  }
  sort_into_batches(cluster, pods);
  std::vector<std::pair<double, Batch*>> by_nodes;
  by_nodes.reserve(batches_.size());
  for (Batch& batch : batches_) by_nodes.emplace_back(measure(engine, batch, probes), &batch);
  std::ranges::stable_sort(by_nodes, std::greater(), [](const auto& each) { return each.first; });
  by_nodes.resize(std::min(by_nodes.size(), kMostCountedBatches));
  for (const auto& [nodes, batch] : by_nodes) {
    if (nodes != 0) batch->slots = slots_of(engine, batch->sample, probes);
  }
}

void NodeDemand::sort_into_batches(const Cluster& cluster, std::span<const PodId> pods) {
  absl::flat_hash_map<std::pair<Likeness, std::size_t>, std::size_t> known;
  positions_.reserve(pods.size());
  for (const PodId id : pods) {
    const Pod& pod = cluster.pod(id);
    // Its own volumes may tie it to other places than its replicas.
    const bool is_unique =
        std::ranges::count(*pod.spec->mounts, Mount::Kind::kEphemeral, &Mount::kind) != 0;
    const auto [entry, is_new] =
        known.try_emplace({Likeness(pod), is_unique ? index(id) + 1 : 0}, batches_.size());
    if (is_new) batches_.push_back({.sample = id});
    ++batches_[entry->second].count;
    positions_[id] = entry->second;
  }
}

std::vector<double> NodeDemand::slots_of(Engine& engine, PodId sample,
                                         std::span<const HostId> probes) const {
  std::vector<double> slots(probes.size());
  if (engine.screen(engine.view().cluster().pod(sample))) return slots;
  const Slots counted(engine, {&sample, 1}, probe_set_);
  for (std::size_t i = 0; i < probes.size(); ++i) {
    slots[i] = counted.scarcest().slots[index(probes[i])];
  }
  return slots;
}

// Returns how many nodes the batch needs at least.
double NodeDemand::measure(Engine& engine, Batch& batch, std::span<const HostId> probes) {
  const Cluster& cluster = engine.view().cluster();
  const Pod& pod = cluster.pod(batch.sample);
  const std::vector<double> slots = slots_of(engine, batch.sample, probes);
  OfferSet offers;
  offers.reserve(slots.size());
  for (const double each : slots) offers.push_back(each != 0);
  const auto [entry, is_new] = set_positions_.try_emplace(offers, sets_.size());
  if (is_new) sets_.push_back(std::move(offers));
  batch.offers = entry->second;
  if (engine.screen(pod)) return 0;

  const Profile& profile = *engine.config().profile_for(pod);
  profile.for_each_need(
      cluster, pod, std::nullopt,
      [&](const ResourceName& resource, Amount amount) { batch.asks.at(resource) = amount; });
  batch.spread_key = spread_key_of(*pod.spec);
  batch.is_in_group = !pod.spec->group.empty();
  if (batch.is_in_group || profile.traits(cluster, pod).gains_by_arrivals()) {
    batch.room_elsewhere =
        Slots(engine, {&batch.sample, 1}, cluster.nodes() - probe_set_).scarcest().total;
  }
  const double most = std::ranges::max(slots);
  return most != 0 ? static_cast<double>(batch.count) / most : 0;
}

std::vector<std::int64_t> NodeDemand::hopeful() const {
  std::vector<std::int64_t> counts;
  counts.reserve(batches_.size());
  for (const Batch& batch : batches_) {
    counts.push_back(has_any(sets_[batch.offers]) ? batch.count : 0);
  }
  return counts;
}

bool NodeDemand::tells_zones_apart(std::span<const Offer> offers) const {
  const auto cares = [](const Batch& batch) {
    return !batch.spread_key.empty() || batch.is_in_group || batch.room_elsewhere != 0;
  };
  if (std::ranges::any_of(batches_, cares)) return true;
  for (std::size_t i = 1; i < offers.size(); ++i) {
    if (offers[i].type != offers[i - 1].type || offers[i].pool != offers[i - 1].pool) continue;
    const auto differs = [&](const OfferSet& set) { return set[i] != set[i - 1]; };
    if (rooms_[i] != rooms_[i - 1] || std::ranges::any_of(sets_, differs)) return true;
  }
  return false;
}

Needs NodeDemand::least(std::span<const std::int64_t> counts) const {
  std::vector<Share> shares;
  for (std::size_t i = 0; i < batches_.size(); ++i) {
    const Batch& batch = batches_[i];
    const std::int64_t count = counts[i] - batch.room_elsewhere;
    if (count > 0) shares.push_back({&batch, static_cast<double>(count), sets_[batch.offers]});
  }
  return needs_of(shares);
}

Needs NodeDemand::likely(std::span<const std::int64_t> counts) const {
  std::vector<Want> wants;
  for (std::size_t i = 0; i < batches_.size(); ++i) {
    if (counts[i] != 0) wants.push_back({i, counts[i]});
  }
  return likely(wants, OfferSet(rooms_.size(), true));
}

Needs NodeDemand::likely(std::span<const Want> wants, const OfferSet& available) const {
  std::vector<Share> shares;
  for (const Want& want : wants) {
    const Batch& batch = batches_[want.batch];
    const bool goes_by_probes = !want.open.empty() && batch.spread_key.empty();
    OfferSet offers = goes_by_probes ? want.open : sets_[batch.offers];
    for (std::size_t i = 0; i < offers.size(); ++i) offers[i] = offers[i] && available[i];
    if (!has_any(offers)) continue;
    if (batch.spread_key.empty()) {
      shares.push_back({&batch, static_cast<double>(want.count), std::move(offers)});
    } else {
      split_by_domain(want, offers, shares);
    }
  }
  return needs_of(shares);
}

// The domains that would take a pod now get theirs first.
void NodeDemand::split_by_domain(const Want& want, const OfferSet& offers,
                                 std::vector<Share>& shares) const {
  const Batch& batch = batches_[want.batch];
  std::map<Symbol, std::pair<bool, OfferSet>> by_value;
  for (std::size_t i = 0; i < offers.size(); ++i) {
    const Symbol* value = labels_[i].find(batch.spread_key);
    const bool is_open = !want.open.empty() && want.open[i];
    if (!offers[i] || (value == nullptr && !is_open)) continue;
    auto& [any_is_open, members] = by_value[value != nullptr ? *value : Symbol()];
    any_is_open |= is_open;
    members.resize(offers.size());
    members[i] = true;
  }
  std::vector<std::pair<bool, OfferSet>> domains;
  domains.reserve(by_value.size());
  for (auto& [value, domain] : by_value) domains.push_back(std::move(domain));
  std::ranges::stable_sort(domains, std::greater(), [](const auto& each) { return each.first; });
  const std::int64_t parts = std::ssize(domains);
  for (std::int64_t i = 0; i < std::min(parts, want.count); ++i) {
    const std::int64_t count = (want.count + parts - 1 - i) / parts;
    shares.push_back({&batch, static_cast<double>(count), std::move(domains[i].second)});
  }
}

// Each set of offers must have room for all pods that can go nowhere else, and the nodes of a
// batch's offers must have a slot for each of its pods.
Needs NodeDemand::needs_of(std::span<const Share> shares) const {
  Needs needs;
  absl::flat_hash_map<OfferSet, std::size_t> positions;
  std::vector<std::pair<OfferSet, Load>> loads;
  for (const auto& [batch, count, offers] : shares) {
    const auto [entry, is_new] = positions.try_emplace(offers, loads.size());
    if (is_new) loads.emplace_back(offers, Load());
    loads[entry->second].second.add(batch->asks, count);
    if (batch->slots.empty()) continue;
    Inequality& need = needs.emplace_back(Inequality{batch->slots, count});
    for (std::size_t i = 0; i < offers.size(); ++i) {
      need.per_node[i] = offers[i] ? std::min(need.per_node[i], count) : 0;
    }
  }
  std::ranges::stable_sort(loads, std::greater(),
                           [](const auto& each) { return each.second.sums[kPods]; });
  std::vector<OfferSet> sets{OfferSet(rooms_.size())};
  for (const auto& [offers, load] : loads) {
    for (std::size_t i = 0; i < offers.size(); ++i) sets[0][i] = sets[0][i] || offers[i];
    if (sets.size() <= kMostOfferSets) sets.push_back(offers);
  }
  if (std::count(sets.begin() + 1, sets.end(), sets[0]) != 0) sets.erase(sets.begin());
  for (const OfferSet& set : sets) {
    Load whole;
    for (const auto& [offers, load] : loads) {
      if (is_within(offers, set)) whole.add(load);
    }
    for (const auto& [resource, sum] : whole.sums) {
      Inequality& need = needs.emplace_back(Inequality{{}, sum, whole.squares[resource] / sum});
      for (std::size_t i = 0; i < set.size(); ++i) {
        need.per_node.push_back(set[i] ? static_cast<double>(rooms_[i][resource]) : 0);
      }
    }
  }
  return needs;
}

}  // namespace berth::kube::what_if
