#pragma once

#include "kube/live/history.h"
#include "kube/live/journal.h"
#include "kube/live/meters.h"
#include "kube/live/release_watch.h"
#include "kube/live/shadow_summary.h"

namespace berth::kube {

// percentageOfNodesToScore by the name of a profile, and for the others under the empty name.
using Percentages = std::map<std::string, std::int64_t, std::less<>>;

// Judges the decisions of another scheduler, from what the watches show.
//
// That scheduler counts a pod from the moment it has decided, its bindings land in any order, and
// its watches are not in step with berth's. So a decision is judged only after the news around it
// has come, and on every state of the books that it may have been made on. It is a disagreement if
// none of them explains it. If there are too many to try, it is not judged.
//
// In a burst there is mostly one such state, since a scheduler takes new pods of one priority in
// the order in which they came. Those pods are "in line". One with device claims may have been held
// for them, so its place in the line is not relied on.
class Shadow {
 public:
  // How long after its news a decision is judged.
  static constexpr std::chrono::seconds kWait{3};

  // Throws InputError if the log cannot be appended to.
  Shadow(const Rules& rules, Percentages percentages, const std::string& decision_log,
         Meters& meters, ShadowSummary& summary);

  void see(const Update& update, Clock::time_point now);
  // What has been seen so far came from lists, which do not say when it happened.
  void start_afresh(Clock::time_point now);
  void note_device_gap(std::string_view gap) { device_gap_ = gap; }
  // Notes whom the scheduler has assumed while volumes or devices are made ready, and lets time
  // pass.
  void review(const Catalog& current, Clock::time_point now);
  // Judges the oldest decision. Returns false if there is none whose time has come.
  bool judge_next(Clock::time_point now);

  const Journal& journal() const { return journal_; }
  bool has_judged_all() const { return outcomes_.empty(); }

 private:
  struct Waiting {
    Pod pod;
    Interned<Verdict> unscheduled;
    Clock::time_point arrived;
    // Its next attempt is after this.
    Clock::time_point since;
    // When its spec or labels last changed.
    Clock::time_point changed;
    // Where a volume or a device is being made ready for it.
    Symbol assumed_on;
  };
  struct Outcome {
    Waiting before;
    Attempt attempt;
    // Empty if the scheduler found no node, and `unscheduled` then says why.
    Symbol node;
    Interned<Verdict> unscheduled;
  };

  Clock::time_point stamp(Clock::time_point now);
  void see_pod(Update update, Clock::time_point time);
  void admit(const Update& update, Clock::time_point time);
  Attempt conclude(Waiting& waiting, Clock::time_point time);
  bool has_straggler(const Attempt& attempt) const;
  void judge(const Outcome& outcome, std::size_t most_states);
  std::string doubt_about(const Outcome& outcome, bool has_tried_all) const;

  const Percentages percentages_;
  Meters& meters_;
  ShadowSummary& summary_;
  History history_;
  Engine engine_;
  Journal journal_;

  // As Inventory::device_gap.
  std::string device_gap_;
  std::map<Name, Waiting> waiting_;
  // By arrival.
  std::map<Clock::time_point, const Pod*> line_;
  std::deque<Outcome> outcomes_;
  Clock::time_point listed_at_;
  Clock::time_point last_news_;
  Clock::time_point last_outcome_;
  // When the scheduler was first heard from after its last silence.
  Clock::time_point busy_since_;
};

}  // namespace berth::kube
