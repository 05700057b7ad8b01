#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace berth {

// A row of the ledger: a Kubernetes node or a Placement resource provider.
enum class HostId : std::uint32_t {};
// A column of the ledger.
enum class ResourceId : std::uint32_t {};

// In the resource's own unit: millicores, bytes, devices.
using Amount = std::int64_t;
inline constexpr Amount kMostAmount = std::numeric_limits<Amount>::max();
// A sum of amounts. It is exact however many there are.
__extension__ using Sum = __int128;

// The amount that is nearest to the sum.
constexpr Amount saturated(Sum sum) {
  if (sum > kMostAmount) return kMostAmount;
  return sum < -kMostAmount ? -kMostAmount : static_cast<Amount>(sum);
}
constexpr Amount saturated_sum(Amount a, Amount b) { return saturated(Sum{a} + b); }

// Sets and columns are padded to whole blocks of this many hosts: one word of a bitset.
inline constexpr std::size_t kBlock = 64;

constexpr std::size_t index(HostId host) { return static_cast<std::size_t>(host); }
constexpr std::size_t index(ResourceId resource) { return static_cast<std::size_t>(resource); }
constexpr HostId host_at(std::size_t row) { return static_cast<HostId>(row); }
constexpr std::size_t blocks_for(std::size_t hosts) { return (hosts + kBlock - 1) / kBlock; }

}  // namespace berth
