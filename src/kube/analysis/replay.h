#pragma once

#include "kube/analysis/fix.h"
#include "kube/analysis/replicas.h"
#include "kube/analysis/scenario.h"

namespace berth::kube {

// Puts the cure's nodes and other objects into the books.
void apply(Cluster& cluster, const Cure& cure);

// Plays out what follows from a fix: a new template replaces every replica, the new ones pass
// admission, and the scheduler takes them in their turn among the other waiting pods.
class Replay {
 public:
  struct Result {
    // The replicas that there are then, and those of them that do not run.
    std::vector<PodId> pods;
    std::vector<PodId> stuck;
    // Whom they preempt.
    std::vector<PodId> victims;
    // Whether another pod preempts one of them.
    bool is_disrupted = false;
  };

  // A longer queue of other pods is scheduled here, once, and for good unless a trial is open.
  static constexpr std::size_t kMostRivals = 500;

  Replay(Scenario& scenario, const Replicas& replicas, PodTemplate stated);

  // It changes the books, so open a trial first. nullopt if a pod to be moved does not fit.
  std::optional<Result> run(const Fix& fix);
  // About how many pods one run places.
  std::size_t cost() const { return replicas_.pods.size() + rivals_.size(); }

 private:
  void shorten_queue();
  void seat_part_of_group(std::vector<Outcome>& fates);
  std::vector<PodId> stamp(const PodTemplate& edited);
  void remake(PodId id, const PodTemplate& edited);
  void admit(PodId id, ApiServer& server, Arrivals& arrivals);
  std::vector<Outcome> schedule_in_turn(const std::vector<PodId>& own, bool is_replaced);

  Scenario& scenario_;
  Cluster& cluster_;
  const Replicas& replicas_;
  const PodTemplate stated_;
  // The other waiting pods, and how many of them stand before the replicas in the input.
  std::vector<PodId> rivals_;
  std::size_t place_ = 0;
  // Whether new replicas stand there too, and not last.
  bool keeps_place_ = false;
  // Other pods that were refused before the replicas came, and so get any quota that is freed
  // first.
  std::vector<PodId> refused_;
  ApiServer server_;
};

}  // namespace berth::kube
