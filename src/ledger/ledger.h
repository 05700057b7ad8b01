#pragma once

#include <array>
#include <span>
#include <vector>

#include "ledger/host_set.h"
#include "ledger/ids.h"

namespace berth {

// The counts that other tools blur into one.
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
class Ledger {
 public:
  // Makes room for this many hosts. It never shrinks.
  void grow(std::size_t hosts);
  // How many hosts it has room for: a whole number of blocks.
  std::size_t room() const { return zeros_.size(); }
  // One more than the highest resource ever written.
  std::size_t resources() const { return columns_.size(); }

  // Valid until the next write.
  std::span<const Amount> column(Account account, ResourceId resource) const {
    if (index(resource) >= columns_.size()) return zeros_;
    const Column& found = columns_[index(resource)][static_cast<std::size_t>(account)];
    return found.empty() ? zeros_ : found;
  }
  Amount get(Account account, ResourceId resource, HostId host) const {
    return column(account, resource)[index(host)];
  }
  // Capacity less use: negative on an overbooked host.
  Amount free(ResourceId resource, HostId host) const {
    return get(Account::kCapacity, resource, host) - get(Account::kUsed, resource, host);
  }
  // No host's capacity for the resource has ever been above this.
  Amount capacity_ceiling(ResourceId resource) const {
    return index(resource) < ceilings_.size() ? ceilings_[index(resource)] : 0;
  }

  void set(Account account, ResourceId resource, HostId host, Amount amount);
  // Throws InputError, and changes nothing, if the sum does not fit in 64 bits.
  void add(Account account, ResourceId resource, HostId host, Amount change);

  // Takes the hosts with less than `amount` free out of the set.
  void keep_fitting(ResourceId resource, Amount amount, HostSet& hosts) const;
  // Takes out those whose whole capacity is less.
  void keep_large_enough(ResourceId resource, Amount amount, HostSet& hosts) const;

 private:
  using Column = std::vector<Amount>;

  std::vector<std::array<Column, kAccounts>> columns_;
  std::vector<Amount> ceilings_;
  Column zeros_;
};

// Throws InputError if the sum does not fit in 64 bits.
Amount checked_sum(Amount a, Amount b);

}  // namespace berth
