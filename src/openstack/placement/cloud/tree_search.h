#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <span>
#include <stdexcept>
#include <vector>

#include "openstack/placement/cloud/slots.h"

namespace berth::placement {

// A query has too many answers, or too many dead ends.
class SearchTooLarge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The work that one request may cause. A unit is about one look at one slot.
class Budget {
 public:
  static constexpr std::int64_t kUnits = 50'000'000;

  // `pause` is called every few milliseconds of work, and may keep the search waiting.
  explicit Budget(std::function<void()> pause = {}) : pause_(std::move(pause)) {}

  void spend(std::size_t units) {
    left_ -= static_cast<std::int64_t>(units);
    if (left_ < next_stop_) pause_or_give_up();
  }

 private:
  static constexpr std::int64_t kUnitsBetweenPauses = 1'000'000;

  void pause_or_give_up();

  std::int64_t left_ = kUnits;
  std::int64_t next_stop_ = kUnits - kUnitsBetweenPauses;
  std::function<void()> pause_;
};

// Lists the candidates of one tree at a time, depth first. After each choice it asks whether the
// constraints between slots can still be met, so that it rarely goes far down a dead end.
class TreeSearch {
 public:
  // Is given a provider for each slot, and returns whether to go on.
  using Visitor = std::function<bool(std::span<const HostId>)>;

  // All four must outlive it.
  TreeSearch(const Cloud& cloud, const Query& query, std::span<const Slot> slots, Budget& budget);

  // The roots of the trees that are worth a visit.
  const HostSet& anchors() const { return anchors_; }

  // The tree's candidates, with the providers that share with it, always in the same order.
  // Returns false if the visitor stopped it.
  bool visit(HostId root, const Visitor& visitor);

 private:
  struct Choice {
    HostSet eligible;
    std::vector<HostId> options;  // In the current tree.
    bool tied = false;  // To other slots, by traits that they must have between them or a subtree.
    bool made = false;
  };
  using Want = std::pair<std::size_t, Amount>;  // A slot, and how much it takes.
  // A class that several slots want.
  struct Contest {
    Symbol resource_class;
    std::vector<Want> wants;
  };

  void find_anchors();
  void find_contests();
  bool gather_options(HostId root);
  bool is_enough_for(const Symbol& resource_class, std::span<const Want> wants);
  bool could_satisfy(const Contest& contest);
  Amount room(HostId host, const Symbol& resource_class) const;

  bool descend(std::size_t depth, const Visitor& visitor);
  std::span<const HostId> possible(std::size_t slot) const;
  bool keeps_apart(std::size_t slot) const;
  bool fits_beside_others(std::size_t slot) const;
  bool may_have_traits() const;
  bool may_share_subtree(const std::vector<std::size_t>& members) const;

  const Cloud& cloud_;
  const Query& query_;
  std::span<const Slot> slots_;
  Budget& budget_;

  HostSet anchors_;
  std::vector<Choice> choices_;
  std::vector<Contest> contests_;
  std::vector<std::size_t> unsuffixed_;
  std::vector<HostSet> unsuffixed_traits_;  // Each must hold one of the providers of unsuffixed_.
  std::vector<std::vector<std::size_t>> subtrees_;
  std::map<Uuid, std::vector<HostId>> sharers_;  // By aggregate; only those that some slot can use.

  std::vector<HostId> reachable_;
  std::vector<HostId> scratch_;
  std::vector<Want> sorted_wants_;
  std::vector<std::size_t> order_;
  std::vector<HostId> picks_;
};

}  // namespace berth::placement
