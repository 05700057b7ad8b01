#pragma once

#include "kube/scheduler/groups/gang.h"

namespace berth::kube {

// Bounds the work of going back on choices. A unit is about one node looked at for one pod.
class Effort {
 public:
  // Returns false if there was too little left.
  bool spend(std::size_t work) {
    is_spent_ |= work > left_;
    if (!is_spent_) left_ -= work;
    return !is_spent_;
  }
  // Whether a search has been cut short.
  bool is_spent() const { return is_spent_; }

 private:
  std::size_t left_ = 4'000'000;
  bool is_spent_ = false;
};

// What the steps of one search share. They commit pods as they go, inside trials.
struct SearchState {
  Cluster& cluster;
  Engine& engine;
  bool scores = true;
  Effort effort;
  // In the order in which they were committed.
  std::vector<Placement> placements;

  // On the best of the hosts that it fits. Returns false if it fits none.
  bool place(PodId id, const HostSet& hosts);

  // Keeps what `change` does if it returns true, and undoes it otherwise.
  template <typename Change>
  bool attempt(Change change) {
    Cluster::Trial trial(cluster);
    const std::size_t before = placements.size();
    if (change()) {
      trial.keep();
      return true;
    }
    placements.resize(before);
    return false;
  }
};

// Places `need` members of the roles on the hosts, and of each role as many as it needs. Returns
// false, with the books as they were, if it finds no way.
//
// The members that have the fewest places go first, each to its best node. If that fails, it tries
// every other assignment for as long as the effort lasts.
bool seat(SearchState& state, std::span<const Gang::Role> roles, std::int64_t need,
          const HostSet& hosts);

}  // namespace berth::kube
