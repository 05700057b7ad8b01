#include "kube/cluster/device_allocator.h"

#include <algorithm>

#include "kube/cluster/device_order.h"

namespace berth::kube {

class DeviceAllocator::State {
 public:
  struct Entry {
    DeviceOrder order;
    Survey survey;
    // The hosts for which the survey holds.
    HostSet known;
  };

  State(const Cluster& books, DeviceIndex& devices) : cluster(books), index(devices) {}

  DeviceMatches& matches_for(const DeviceOption& option) {
    const DeviceSelectors& of_class =
        cluster.catalog().find<DeviceClass>(option.device_class)->selectors;
    return matches_
        .try_emplace(std::pair(of_class, option.selectors), index, of_class, option.selectors)
        .first->second;
  }

  Entry& entry_for(const DeviceNeeds& needs) {
    catch_up();
    if (const auto found = entries_.find(needs); found != entries_.end()) return *found->second;
    if (entries_.size() == kMostEntries) forget();
    const std::size_t width = cluster.ledger().width();
    DeviceOrder order(needs, cluster.features(),
                      [this](const DeviceOption& option) -> auto& { return matches_for(option); });
    auto entry = std::make_unique<Entry>(Entry{std::move(order), {}, HostSet(width)});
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

  const Cluster& cluster;
  DeviceIndex& index;

 private:
  static constexpr std::size_t kMostEntries = 512;

  void forget() {
    entries_.clear();
    matches_.clear();
  }

  void catch_up() {
    if (std::exchange(revision_, cluster.revision()) == cluster.revision()) return;
    const DeviceIndex::News news = index.take_news();
    // Matches stay for slices that have gone.
    constexpr std::size_t kSlack = 4096;
    const std::size_t slices = cluster.catalog().all<ResourceSlice>().size();
    const auto is_overgrown = [&](const auto& each) {
      return each.second.size() > kSlack + 2 * slices;
    };
    if (news.is_sweeping || (news.has_new_shelves && std::ranges::any_of(matches_, is_overgrown))) {
      return forget();
    }
    for (const auto& [needs, entry] : entries_) {
      for (const HostId host : news.hosts) entry->known.erase(host);
      for (const Name& key : news.wide_pools) {
        const DevicePool* pool = index.pool(key);
        if (pool == nullptr || entry->order.draws_on(*pool)) entry->known.clear();
      }
    }
  }

  std::optional<std::uint64_t> revision_;
  absl::node_hash_map<std::pair<DeviceSelectors, DeviceSelectors>, DeviceMatches> matches_;
  absl::flat_hash_map<DeviceNeeds, std::unique_ptr<Entry>> entries_;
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
  auto& [order, survey, known] = state_->entry_for(needs);
  for (const HostId host : hosts - known) {
    const DeviceVerdict::Kind kind = state_->try_on(order, host);
    for (HostSet& others : survey.hosts) others.erase(host);
    survey.hosts[static_cast<std::size_t>(kind)].insert(host);
    if (!survey.merit.empty()) survey.merit[index(host)] = order.merit();
    known.insert(host);
  }
  return survey;
}

Sifting DeviceAllocator::sift(const DeviceOption& option, HostId host, const PoolOffer& offer,
                              const DeviceShelf& shelf, const DeviceUnit& unit) {
  using enum Sifting::Step;
  const Cluster& cluster = state_->cluster;
  const Features& features = cluster.features();
  if (is_passed_over(offer, features)) return {kPool};
  if (is_hidden(*unit.device, features)) return {kFeature};
  const Sifting match = state_->matches_for(option).on(shelf, unit);
  if (match.step != kPassed) return match;
  if (!shelf.slice.reach_of(*unit.device).includes(cluster.node(host))) return {kReach};
  return {sift_use(option, *offer.pool, unit, features)};
}

}  // namespace berth::kube
