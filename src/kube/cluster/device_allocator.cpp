#include "kube/cluster/device_allocator.h"

#include <algorithm>

#include "kube/cluster/device_order.h"
#include "kube/cluster/device_states.h"

namespace berth::kube {

class DeviceAllocator::State {
 public:
  struct Finding {
    DeviceVerdict::Kind kind;
    std::uint16_t merit;
  };
  struct Entry {
    DeviceOrder order;
    Survey survey;
    // The hosts for which the survey holds.
    HostSet known;
    // By the numbers of DeviceStates.
    absl::flat_hash_map<std::uint32_t, Finding> findings;
  };

  State(const Cluster& books, DeviceIndex& devices)
      : cluster(books), index(devices), states_(devices, books.ledger().width()) {}

  Entry& entry_for(const DeviceNeeds& needs) {
    catch_up();
    if (const auto found = entries_.find(needs); found != entries_.end()) return *found->second;
    if (entries_.size() == kMostEntries) forget();
    DeviceOrder order(needs, cluster, index);
    if (tell_states_of(order)) {
      for (const auto& [others, entry] : entries_) entry->findings.clear();
    }
    const std::size_t width = cluster.ledger().width();
    auto entry = std::make_unique<Entry>(Entry{std::move(order), {}, HostSet(width), {}});
    entry->survey.hosts.fill(entry->known);
    const auto has_alternatives = [](const Interned<DeviceClaimSpec>& spec) {
      return std::ranges::any_of(spec->requests, &DeviceRequest::has_alternatives);
    };
    if (std::ranges::any_of(needs, has_alternatives)) entry->survey.merit.resize(width);
    return *(entries_[needs] = std::move(entry));
  }

  DeviceVerdict::Kind try_on(DeviceOrder& order, HostId host) {
    return order.try_on(cluster.node(host), index.offers_to(host), search_);
  }

  Finding finding_on(Entry& entry, HostId host) {
    const auto [known, is_new] = entry.findings.try_emplace(states_.of(host));
    if (is_new) {
      const DeviceVerdict::Kind kind = try_on(entry.order, host);
      known->second = {kind, entry.order.merit()};
    }
    return known->second;
  }

  const Cluster& cluster;
  DeviceIndex& index;

 private:
  static constexpr std::size_t kMostEntries = 512;

  // Returns whether it reads an attribute that no earlier order has.
  bool tell_states_of(const DeviceOrder& order) {
    bool is_news = false;
    for (const DeviceSelector* each : order.selectors()) is_news |= states_.tell_apart_by(*each);
    for (const QualifiedName* each : order.constrained()) is_news |= states_.tell_apart_by(*each);
    return is_news;
  }

  void forget() {
    entries_.clear();
    states_.reset();
  }

  // It keeps what it has learnt of slices that have gone, and of states that have passed.
  bool is_overgrown() const {
    constexpr std::size_t kSlack = 16'384;
    const std::size_t needed = cluster.node_count() + cluster.catalog().all<ResourceSlice>().size();
    return states_.size() > kSlack + 4 * needed;
  }

  void catch_up() {
    if (std::exchange(revision_, cluster.revision()) == cluster.revision()) return;
    const DeviceIndex::News news = index.take_news();
    if (news.is_sweeping || is_overgrown()) return forget();
    for (const HostId host : news.hosts) states_.look_again(host);
    if (news.touches_wide_pools) states_.look_again();
    for (const auto& [needs, entry] : entries_) {
      for (const HostId host : news.hosts) entry->known.erase(host);
      if (news.touches_wide_pools) entry->known.clear();
    }
  }

  std::optional<std::uint64_t> revision_;
  absl::flat_hash_map<DeviceNeeds, std::unique_ptr<Entry>> entries_;
  DeviceStates states_;
  DeviceSearch search_;
};

DeviceAllocator::DeviceAllocator(const Cluster& cluster, DeviceIndex& index)
    : state_(std::make_unique<State>(cluster, index)) {}

DeviceAllocator::~DeviceAllocator() = default;

DeviceVerdict DeviceAllocator::allocate(const DeviceNeeds& needs, std::span<const Name> names,
                                        HostId host) {
  DeviceOrder& order = state_->entry_for(needs).order;
  DeviceVerdict verdict{state_->try_on(order, host), {}, {}};
  if (verdict.kind == DeviceVerdict::Kind::kAllocated) {
    verdict.allocations = order.allocations(state_->cluster.node(host));
  } else {
    verdict.error = order.error(names);
  }
  return verdict;
}

const DeviceAllocator::Survey& DeviceAllocator::survey(const DeviceNeeds& needs,
                                                       const HostSet& hosts) {
  State::Entry& entry = state_->entry_for(needs);
  Survey& survey = entry.survey;
  const HostSet unknown = hosts - entry.known;
  for (const HostId host : unknown) {
    const auto [kind, merit] = state_->finding_on(entry, host);
    for (HostSet& others : survey.hosts) others.erase(host);
    survey.hosts[static_cast<std::size_t>(kind)].insert(host);
    if (!survey.merit.empty()) survey.merit[index(host)] = merit;
  }
  entry.known |= unknown;
  return survey;
}

Sifting DeviceAllocator::sift(const DeviceOption& option, HostId host, const PoolOffer& offer,
                              const DeviceShelf& shelf, const DeviceUnit& unit) {
  using enum Sifting::Step;
  const Cluster& cluster = state_->cluster;
  const Features& features = cluster.features();
  if (is_passed_over(offer, features)) return {kPool};
  if (is_hidden(*unit.device, features)) return {kFeature};
  const auto* of_class = cluster.catalog().find<DeviceClass>(option.device_class);
  const Sifting match = DeviceMatcher(state_->index, *of_class, option).sift(shelf, unit);
  if (match.step != kPassed) return match;
  if (!shelf.slice.reach_of(*unit.device).includes(cluster.node(host))) return {kReach};
  return {sift_use(option, *offer.pool, unit, features)};
}

}  // namespace berth::kube
