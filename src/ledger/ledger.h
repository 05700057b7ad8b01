#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "ledger/aligned.h"
#include "ledger/host_set.h"
#include "ledger/ids.h"
#include "ledger/kernels.h"

namespace berth {

// What the ledger counts of each resource on each host.
enum class Account : std::uint8_t {
  kCapacity,     // What may be handed out.
  kUsed,         // What is handed out. This alone decides whether something fits.
  kTerminating,  // The part of kUsed whose holders are on their way out.
  kAssumed,      // The part of kUsed that the system of record has not confirmed yet.
  kNominated,    // Promised to those who wait for room. Not part of kUsed.
  kPadded,       // kUsed as scoring sees it.
};
inline constexpr std::size_t kAccounts = 6;

// Capacity and use: for each account and resource, a column with an exact amount per host.
// Amounts are never negative. A column takes no memory until something is written to it.
// A sum past 64 bits shows as kMostAmount, and comes back exactly as its parts are taken away.
class Ledger {
 public:
  // Makes room for this many hosts. It never shrinks.
  void grow(std::size_t hosts);
  // How many hosts it has room for: a whole number of blocks.
  std::size_t width() const { return zeros_.size(); }

  // Valid until the next write.
  std::span<const Amount> column(Account account, ResourceId resource) const {
    if (index(resource) >= books_.size()) return zeros_;
    const auto& found = books_[index(resource)].accounts[static_cast<std::size_t>(account)];
    return found.empty() ? zeros_ : found;
  }
  Amount get(Account account, ResourceId resource, HostId host) const {
    return column(account, resource)[index(host)];
  }
  Sum exact(Account account, ResourceId resource, HostId host) const {
    const Amount shown = get(account, resource, host);
    return shown == kMostAmount ? shown + excess(account, resource, host) : shown;
  }
  // Capacity less use: negative on an overbooked host.
  Amount free(ResourceId resource, HostId host) const {
    return get(Account::kCapacity, resource, host) - get(Account::kUsed, resource, host);
  }
  // No host's capacity for the resource has ever been above this.
  Amount capacity_ceiling(ResourceId resource) const {
    return index(resource) < books_.size() ? books_[index(resource)].ceiling : 0;
  }
  // `amount` more on top of kUsed or kPadded. Valid until the next write.
  Demand demand(Account account, ResourceId resource, Amount amount, Score weight = 1) const;
  // Valid until the next write. nullopt if no host has ever had the resource.
  std::optional<Gauge> gauge(ResourceId resource) const;

  void set(Account account, ResourceId resource, HostId host, Amount amount);
  void add(Account account, ResourceId resource, HostId host, Sum change);
  // Frees the columns of a resource whose amounts are all 0.
  void drop(ResourceId resource) { books_[index(resource)] = {}; }

  // Takes the hosts with less than `amount` free out of the set.
  void keep_fitting(ResourceId resource, Amount amount, HostSet& hosts) const;
  // Takes out those whose whole capacity is less.
  void keep_large_enough(ResourceId resource, Amount amount, HostSet& hosts) const;

 private:
  struct Book {
    std::array<Aligned<Amount>, kAccounts> accounts;
    Amount ceiling = 0;
    // The gauges of kUsed and kPadded. They are as long as the column of kCapacity.
    Aligned<float> per_unit;
    Aligned<float> free;
    Aligned<float> padded_free;
    // The hosts that have any of it free. It is as wide as the gauges.
    HostSet vacant;
  };

  Sum excess(Account account, ResourceId resource, HostId host) const;
  static void extend_gauges(Book& book);
  void update_gauges(Account account, ResourceId resource, HostId host);

  std::vector<Book> books_;
  Aligned<Amount> zeros_;
  // By how much a sum is above what its column shows.
  std::map<std::tuple<Account, ResourceId, HostId>, Sum> excess_;
};

}  // namespace berth
