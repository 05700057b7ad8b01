#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/symbol.h"
#include "base/timestamp.h"
#include "ledger/ids.h"
#include "openstack/common/uuid.h"

// What Placement stores, as plain values.
namespace berth::placement {

using openstack::Uuid;

// The API's limits, in characters: of a provider's name, and of any other name or id.
inline constexpr std::size_t kLongestProviderName = 200;
inline constexpr std::size_t kLongestName = 255;

// Counts the writes to a provider or a consumer, so that a client can tell that it is out of date.
enum class Generation : std::int64_t {};

constexpr std::int64_t number(Generation generation) {
  return static_cast<std::int64_t>(generation);
}
constexpr Generation next(Generation generation) { return Generation{number(generation) + 1}; }

struct Inventory {
  // The most that the API takes for any of the whole numbers.
  static constexpr Amount kLargest = 0x7fffffff;
  static constexpr double kLargestRatio = 3.40282e+38;

  Amount total = 0;
  Amount reserved = 0;
  Amount min_unit = 1;
  Amount max_unit = kLargest;
  Amount step_size = 1;
  double allocation_ratio = 1;

  // Negative if more is reserved than there is.
  Amount capacity() const;
  // Whether one allocation may be of this size.
  bool allows(Amount amount) const {
    return min_unit <= amount && amount <= max_unit && (step_size == 1 || amount % step_size == 0);
  }

  bool operator==(const Inventory&) const = default;
};

// Both by resource class.
using Inventories = std::map<Symbol, Inventory>;
using Resources = std::map<Symbol, Amount>;
// By provider.
using Allocations = std::map<Uuid, Resources>;

struct Provider {
  Uuid uuid;
  std::string name;
  std::optional<Uuid> parent;
  Generation generation{};
  // As in Placement, a child has none until its first change.
  std::optional<Timestamp> modified;
  Inventories inventories;
  std::set<Symbol> traits;
  std::set<Uuid> aggregates;

  bool operator==(const Provider&) const = default;
};

// It exists for as long as it holds something.
struct Consumer {
  Uuid uuid;
  Symbol project;
  Symbol user;
  Symbol type;  // Empty if it was never written at 1.38 or later.
  Generation generation{};
  Allocations allocations;

  bool operator==(const Consumer&) const = default;
};

enum class Vocabulary : std::uint8_t { kResourceClasses, kTraits };

// Records that replace those of the same key, all at once. nullopt or false removes one.
struct Change {
  std::map<std::pair<Vocabulary, Symbol>, bool> names;
  std::map<Uuid, std::optional<Provider>> providers;
  std::map<Uuid, std::optional<Consumer>> consumers;

  bool empty() const { return names.empty() && providers.empty() && consumers.empty(); }
  // Becomes the change that this one and then the later one make.
  void absorb(Change later);

  bool operator==(const Change&) const = default;
};

}  // namespace berth::placement
