#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "base/symbol.h"
#include "ledger/ids.h"
#include "ledger/quantity.h"

namespace berth::kube {

// The name of a resource. The four that are built in come first in order, and then the others by
// their text, which lasts only as long as something names it.
class ResourceName {
 public:
  enum class Rank : std::uint8_t { kCpu, kMemory, kEphemeralStorage, kPods, kOther };

  constexpr ResourceName() = default;
  constexpr explicit ResourceName(Rank built_in) : rank_(built_in) {}
  explicit ResourceName(std::string_view text);

  const std::string& str() const;
  Rank rank() const { return rank_; }
  bool is_built_in() const { return rank_ != Rank::kOther; }
  // Whether it is cpu or memory.
  bool is_compute() const { return rank_ <= Rank::kMemory; }

  BERTH_VALUE(ResourceName, rank_, text_)
  std::strong_ordering operator<=>(const ResourceName&) const = default;

 private:
  Rank rank_ = Rank::kCpu;
  // Empty if it is built in, so that copying one of those touches no shared count.
  Symbol text_;
};

inline constexpr ResourceName kCpu(ResourceName::Rank::kCpu);
inline constexpr ResourceName kMemory(ResourceName::Rank::kMemory);
inline constexpr ResourceName kEphemeralStorage(ResourceName::Rank::kEphemeralStorage);
inline constexpr ResourceName kPods(ResourceName::Rank::kPods);

// Of a resource that is built in: 0 for cpu, 1 for memory, and so on.
inline std::size_t index(const ResourceName& built_in) {
  return static_cast<std::size_t>(built_in.rank());
}

bool is_huge_pages(const ResourceName& resource);
// A name under a domain other than kubernetes.io, such as nvidia.com/gpu.
bool is_extended(const ResourceName& resource);

// Millicores for cpu, base units for all else, rounded up. It stops at kMostAmount.
Amount to_amount(const ResourceName& resource, const Quantity& quantity);
// Exact, and fit for a manifest: 3740m, 512Mi, 25747456.
std::string spell_amount(const ResourceName& resource, Amount amount);
// For people: bytes are rounded to a few digits.
std::string describe_amount(const ResourceName& resource, Amount amount);

// A value for each of a few resources, in their order.
template <typename T>
class PerResource {
 public:
  struct Entry {
    ResourceName resource;
    T value;

    bool operator==(const Entry& other) const {
      if constexpr (std::is_same_v<T, Quantity>) {
        // A message must not show one pod's spelling for another's.
        if (!value.is_written_like(other.value)) return false;
      }
      return resource == other.resource && value == other.value;
    }
    template <typename H>
    friend H AbslHashValue(H state, const Entry& self) {
      return H::combine(std::move(state), self.resource, self.value);
    }
  };

  const T* find(const ResourceName& resource) const {
    constexpr std::size_t kFew = 8;
    std::span<const Entry> range(entries_);
    if (range.size() > kFew) {
      range = std::ranges::equal_range(range, resource, {}, &Entry::resource);
    }
    for (const Entry& entry : range) {
      if (entry.resource == resource) return &entry.value;
    }
    return nullptr;
  }
  bool has(const ResourceName& resource) const { return find(resource) != nullptr; }
  // Zero if absent.
  T operator[](const ResourceName& resource) const {
    const T* found = find(resource);
    return found != nullptr ? *found : T{};
  }
  // Added as zero if absent.
  T& at(const ResourceName& resource) {
    if (empty() || entries_.back().resource < resource) {
      return entries_.emplace_back(Entry{resource, T{}}).value;
    }
    auto place = std::ranges::lower_bound(entries_, resource, {}, &Entry::resource);
    if (place->resource != resource) {
      place = entries_.insert(place, Entry{resource, T{}});
    }
    return place->value;
  }

  // Calls combine(own, others) for each resource that both have, and takes over the other's rest.
  template <typename Combine>
  void merge(const PerResource& other, Combine combine) {
    const std::size_t own = entries_.size();
    std::size_t place = 0;
    for (const Entry& entry : other) {
      while (place < own && entries_[place].resource < entry.resource) ++place;
      if (place < own && entries_[place].resource == entry.resource) {
        combine(entries_[place].value, entry.value);
      } else {
        entries_.push_back(entry);
      }
    }
    std::ranges::inplace_merge(entries_, entries_.begin() + own, {}, &Entry::resource);
  }
  // Takes the other's value for each resource that this one lacks.
  void fill_from(const PerResource& other) {
    merge(other, [](T&, const T&) {});
  }
  // Takes the other's value where that is the larger.
  void raise_to(const PerResource& other) {
    merge(other, [](T& own, const T& others) { own = std::max(own, others); });
  }

  bool empty() const { return entries_.empty(); }
  const Entry* begin() const { return entries_.data(); }
  const Entry* end() const { return entries_.data() + entries_.size(); }

  BERTH_VALUE(PerResource, entries_)

 private:
  absl::InlinedVector<Entry, 2> entries_;
};

// As a manifest states them: an explicit 0 differs from an absent resource.
using ResourceList = PerResource<Quantity>;
// As the ledger counts them: an absent resource is 0.
using Amounts = PerResource<Amount>;

ResourceList& operator+=(ResourceList& sum, const ResourceList& more);
// It stops at kMostAmount.
Amounts& operator+=(Amounts& sum, const Amounts& more);

// It leaves out the quantities that are not above 0.
Amounts to_amounts(const ResourceList& list);
// "cpu 100m, memory 64Mi".
std::string describe(const Amounts& amounts);

}  // namespace berth::kube
