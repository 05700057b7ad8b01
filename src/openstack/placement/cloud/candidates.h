#pragma once

#include <span>
#include <vector>

#include "openstack/placement/cloud/tree_search.h"

namespace berth::placement {

struct SearchOptions {
  // The limit of a query that has a higher one, or none.
  std::size_t limit = SIZE_MAX;
  // A longer answer is refused.
  std::size_t max_candidates = 100'000;
  // Whether to go through the trees in a random order, so that a limit keeps different ones.
  bool shuffle = false;
};

// So much of one class from one provider.
struct Grant {
  HostId provider;
  const Symbol* resource_class;
  Amount amount;
};

// The answer to a query. It refers to the query, and its rows are those of the cloud at the time.
class Candidates {
 public:
  // Under a limit, trees take turns: none gives a second candidate before each has given its first.
  // Throws SearchTooLarge.
  Candidates(const Cloud& cloud, const Query& query, const SearchOptions& options, Budget& budget);

  std::span<const Slot> slots() const { return slots_; }
  std::size_t size() const { return picks_.size() / slots_.size(); }
  // A provider for each slot.
  std::span<const HostId> picks(std::size_t candidate) const {
    return std::span(picks_).subspan(candidate * slots_.size(), slots_.size());
  }
  // What it would allocate, with a provider's grants side by side. Reuses the vector's memory.
  void list_grants(std::size_t candidate, std::vector<Grant>& grants) const;

 private:
  std::vector<Slot> slots_;
  std::vector<HostId> picks_;
};

// The roots of the trees that have at least one candidate. Throws SearchTooLarge.
HostSet viable_trees(const Cloud& cloud, const Query& query, Budget& budget);

}  // namespace berth::placement
