#pragma once

#include <absl/container/flat_hash_set.h>

#include <deque>

#include "kube/client/cluster_watch.h"

namespace berth::kube {

// What the watches show of one decision of another scheduler. The times are those at which berth
// has had the news, and no two pieces of news have the same.
struct Attempt {
  Symbol scheduler;
  Priority priority{};
  // When the pod came.
  Clock::time_point arrived;
  // It was decided between these two.
  Clock::time_point earliest;
  Clock::time_point landed;
  // It was the pod's first, and the scheduler took the pod from its queue in its turn.
  bool was_in_line = false;

  // Whether it is certain to have been decided before the other.
  bool precedes(const Attempt& other) const {
    return landed < other.earliest || (was_in_line && scheduler == other.scheduler &&
                                       priority >= other.priority && arrived < other.arrived);
  }
};

// Books of their own, with the recent versions of each object, so that they can be set to any
// state that another scheduler may have decided on.
class History {
 public:
  // How far that scheduler's watches may be ahead of berth's, or behind.
  static constexpr std::chrono::seconds kLag{1};

  class Replay;

  explicit History(const Features& features) : books_(Inventory{.features = features}) {}

  const Cluster& books() const { return books_; }

  // `attempt` is the one that has brought the update about, if any has.
  void add(Update update, Clock::time_point time, const std::optional<Attempt>& attempt = {});
  // What came before that time is from now on part of every state.
  void forget(Clock::time_point before);
  bool reaches_back_to(Clock::time_point time) const { return start_ <= time; }

 private:
  // A number for the object's kind, and its name.
  using Key = std::pair<std::size_t, Name>;
  struct Version;
  // The books hold the last of an object's versions that is seen, or else `before`.
  struct Track {
    Update before;
    std::vector<Version*> versions;
    const Version* shown = nullptr;
  };
  using Tracks = std::map<Key, Track>;
  struct Version {
    Update update;
    Clock::time_point time;
    std::optional<Attempt> attempt;
    Tracks::iterator track;
    bool is_seen = false;
    // Of a device claim: the uid of the pod that this version is the first to be reserved for.
    std::string newcomer;
  };

  Update in_books(const Update& like) const;
  void see(Version& version, bool is_seen);
  void show(const Track& track);

  Cluster books_;
  std::deque<Version> versions_;
  Tracks tracks_;
  Clock::time_point start_;
};

// The states in which the scheduler may have found the books at one attempt. The pod waits in all
// of them. Nothing may be added or forgotten while it lives.
class History::Replay {
 public:
  // How much the scheduler had seen of each run of changes whose order against the attempt is not
  // known: those of one watch, or one other attempt.
  using State = std::vector<std::size_t>;

  // The attempt must have been added, and not forgotten.
  Replay(History& history, const Pod& pod, const Attempt& attempt);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay() { history_.show(own_track_); }

  PodId pod() const { return pod_; }
  // That in which all has happened in the order of the news.
  State likeliest() const { return until(landed_); }
  bool has_at_most(std::size_t states) const;
  // All of them or, if there are more than `most`, the more likely ones.
  std::vector<State> states(std::size_t most) const;
  void enter(const State& state);

 private:
  State until(Clock::time_point time) const;
  absl::flat_hash_set<const Version*> set_claims_aside(const Pod& pod, const Attempt& attempt);

  History& history_;
  const Track& own_track_;
  const Clock::time_point landed_;
  PodId pod_;
  std::vector<std::vector<Version*>> runs_;
  // Versions of device claims, each with that of the pod whose decision has led to it.
  std::vector<std::pair<Version*, const Version*>> allocations_;
};

}  // namespace berth::kube
