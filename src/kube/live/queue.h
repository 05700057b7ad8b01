#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <chrono>
#include <map>
#include <set>

#include "kube/rules/reason.h"

namespace berth::kube {

// The pods that are yet to be decided, and when each has its turn.
class Queue {
 public:
  using Time = std::chrono::steady_clock::time_point;
  // Turns at extenders, a bit each. One pod at a time has each.
  using Turns = std::uint64_t;
  // The lower `order` goes first, then the older, then the one that came first.
  struct Rank {
    std::int64_t order = 0;
    Timestamp created{};
    Turns needs = 0;
  };
  enum class Stage : std::uint8_t { kActive, kBackoff, kUnschedulable, kGated };
  // In case the change that helps is of a kind that nobody foresaw.
  static constexpr std::chrono::minutes kLongestWait{5};

  // Each of these replaces any place that the pod had.
  void add(PodId id, Rank rank);
  void back_off(PodId id, Rank rank, Time until);
  // Until one of the changes has happened, and `earliest` has come.
  void park(PodId id, Rank rank, Time earliest, Changes awaited);
  void gate(PodId id, Rank rank);
  void remove(PodId id);
  // Leaves it where it is, if it has a place.
  void rerank(PodId id, Rank rank);

  void notice(Changes changes);
  // Something has changed that no rule reads, but that an extender might.
  void notice_unknown();
  // How many changes have been noticed.
  std::uint64_t notices() const { return notices_; }
  // Something has happened to the pod itself.
  void wake(PodId id);

  // Takes out the first pod whose time has come, of those that need none of what is `taken`.
  std::optional<PodId> pop(Time now, Turns taken = 0);
  std::size_t count(Stage stage) const { return counts_[static_cast<std::size_t>(stage)]; }

 private:
  struct Place {
    Stage stage;
    Rank rank;
    Time earliest;
    Changes awaited = 0;
    std::uint64_t arrival = 0;

    Time due() const { return stage == Stage::kBackoff ? earliest : earliest + kLongestWait; }
  };

  using Ticket = std::tuple<std::int64_t, Timestamp, std::uint64_t, PodId>;

  static Ticket ticket_of(PodId id, const Place& place);
  void put(PodId id, Place place);

  absl::flat_hash_map<PodId, Place> places_;
  // By what they need.
  std::map<Turns, std::set<Ticket>> active_;
  std::set<std::pair<Time, PodId>> timed_;
  std::array<std::set<PodId>, kAnyChange + 1> parked_;
  std::array<std::size_t, 4> counts_{};
  std::uint64_t arrivals_ = 0;
  std::uint64_t notices_ = 0;
};

}  // namespace berth::kube
