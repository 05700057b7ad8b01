#pragma once

#include <absl/container/inlined_vector.h>

#include <string>
#include <string_view>

#include "base/interned.h"
#include "kube/model/quantity.h"
#include "ledger/ids.h"

namespace berth::kube {

inline constexpr ResourceId kCpu{0};
inline constexpr ResourceId kMemory{1};
inline constexpr ResourceId kEphemeralStorage{2};
inline constexpr ResourceId kPods{3};

inline constexpr std::size_t kMaxResources = 4096;

// The column for a resource's name, the same throughout the process. Throws InputError past the
// limit.
ResourceId resource_named(std::string_view name);
const std::string& name_of(ResourceId resource);

bool is_huge_pages(ResourceId resource);
// A name under a domain other than kubernetes.io, such as nvidia.com/gpu.
bool is_extended(ResourceId resource);
// The four above first, then by name: an order that does not depend on the input's.
bool is_listed_before(ResourceId a, ResourceId b);

// Millicores for cpu, base units for all else, rounded up.
Amount to_amount(ResourceId resource, const Quantity& quantity);
// Exact, and fit for a manifest: 3740m, 512Mi, 25747456.
std::string spell_amount(ResourceId resource, Amount amount);
// For people: bytes are rounded to a few digits.
std::string describe_amount(ResourceId resource, Amount amount);

// A value for each of a few resources, in the order of their ids.
template <typename T>
class PerResource {
 public:
  struct Entry {
    ResourceId resource;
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

  const T* find(ResourceId resource) const {
    for (const Entry& entry : entries_) {
      if (entry.resource == resource) return &entry.value;
    }
    return nullptr;
  }
  bool has(ResourceId resource) const { return find(resource) != nullptr; }
  // Zero if absent.
  T operator[](ResourceId resource) const {
    const T* found = find(resource);
    return found != nullptr ? *found : T{};
  }
  // Added as zero if absent.
  T& at(ResourceId resource) {
    auto place = entries_.begin();
    while (place != entries_.end() && place->resource < resource) ++place;
    if (place == entries_.end() || place->resource != resource) {
      place = entries_.insert(place, Entry{resource, T{}});
    }
    return place->value;
  }

  // Takes the other's value for each resource that this one lacks.
  void fill_from(const PerResource& other) {
    for (const auto& [resource, value] : other) {
      if (!has(resource)) at(resource) = value;
    }
  }
  // Takes the other's value where that is the larger.
  void raise_to(const PerResource& other) {
    for (const auto& [resource, value] : other) {
      if (T& own = at(resource); own < value) own = value;
    }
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
// Throws InputError past 64 bits.
Amounts& operator+=(Amounts& sum, const Amounts& more);

Amounts to_amounts(const ResourceList& list);
// The entries in the order of is_listed_before.
absl::InlinedVector<Amounts::Entry, 4> listed(const Amounts& amounts);
// "cpu 100m, memory 64Mi".
std::string describe(const Amounts& amounts);

}  // namespace berth::kube
