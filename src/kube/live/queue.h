#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <chrono>
#include <set>

#include "kube/rules/reason.h"

namespace berth::kube {

// The pods that are yet to be decided, and when each has its turn.
class Queue {
 public:
  using Time = std::chrono::steady_clock::time_point;
  // Less goes first. Of equals, the one that came first.
  using Rank = std::pair<std::int64_t, Timestamp>;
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

  void notice(Changes changes);
  // Something has happened to the pod itself.
  void wake(PodId id);

  // Takes out the first pod whose turn has come.
  std::optional<PodId> pop(Time now);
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

  void put(PodId id, Place place);

  absl::flat_hash_map<PodId, Place> places_;
  std::set<std::tuple<Rank, std::uint64_t, PodId>> active_;
  std::set<std::pair<Time, PodId>> timed_;
  std::array<std::set<PodId>, kAnyChange + 1> parked_;
  std::array<std::size_t, 4> counts_{};
  std::uint64_t arrivals_ = 0;
};

}  // namespace berth::kube
