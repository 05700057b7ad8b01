#pragma once

#include <memory>

#include "kube/scheduler/config.h"
#include "kube/scheduler/failure.h"
#include "kube/scheduler/filtering.h"
#include "kube/scheduler/plan.h"
#include "kube/scheduler/scoring.h"

namespace berth::kube {

struct Advice;
struct Eviction;

// How to decide. The defaults are the scheduler's.
struct Ask {
  // What to do for a pod that fits no node now. Each is much quicker than the one before.
  enum class Otherwise : std::uint8_t { kPreempt, kExplain, kGiveUp };

  Otherwise otherwise = Otherwise::kPreempt;
  // If set, no other node is considered, and a pod that fits none of these is given up.
  const HostSet* within = nullptr;
  // Without scores, the first node that fits is taken.
  bool scores = true;
  // How many of the best nodes to list with their scores.
  std::size_t listed = 0;
};
inline constexpr Ask kIfItFitsNow{Ask::Otherwise::kGiveUp};

struct Decision {
  // Where the pod goes: at once or, if there are victims, when they have gone. Empty if nowhere.
  Plan plan;
  // Null if it goes at once. Pods that fail alike share one.
  std::shared_ptr<const Failure> failure;
  // If any were to be listed: how many nodes fit, and the best.
  std::size_t feasible = 0;
  std::vector<ScoredNode> best;

  bool fits_now() const { return !failure; }
  Status status() const { return plan.empty() ? failure->status : Status::kScheduled; }
  std::optional<HostId> host() const {
    return plan.empty() ? std::nullopt : std::optional(plan.placements().front().host);
  }
  std::span<const PodId> victims() const {
    return plan.empty() ? std::span<const PodId>() : plan.placements().front().victims;
  }
  // Empty if it goes at once.
  std::string message() const { return failure ? message_of(*failure) : ""; }
};

// A decision with all that led to it.
struct Examination {
  Decision decision;
  // Null if the pod is kUnsupported, and then there are neither verdicts nor scores.
  const Profile* profile = nullptr;
  Verdicts verdicts;
  ScoreTable scores;
  // The nodes that fit, the best first.
  std::vector<HostId> ranking;
};

// Decides where pods go. It never changes the cluster, but follows it as others do. The cluster and
// the configuration must outlive it. A pod to be decided must not hold room.
class Engine {
 public:
  Engine(const Cluster& cluster, const Config& config);
  ~Engine();

  Decision decide(PodId id, const Ask& ask = {});
  // The same decision by the plain way, which caches nothing. A gated pod is examined as if it were
  // not, but gets no node.
  Examination examine(PodId id, std::size_t listed = 0);

  // For a pod whose extenders were offered the nodes that it fitted some time ago. nullopt if the
  // books have changed so much since then that they must be asked again.
  std::optional<Decision> decide_with(PodId id, const Advice& advice, std::size_t listed = 0);
  // Every way in which preemption would help a pod for which a decision has just found one.
  std::vector<Eviction> evictions_for(PodId id);

  // Why the pod is not tried on any node: it is gated, or berth cannot evaluate it.
  std::optional<Failure> screen(const Pod& pod) { return screen(pod, config_.profile_for(pod)); }
  // Takes out the nodes that some filter keeps the pod off.
  void keep_feasible(const Pod& pod, HostSet& hosts);
  // Whether every filter lets the pod onto the node.
  bool fits(const Pod& pod, HostId host);
  // What it would take besides room, on a node that it fits.
  std::vector<Reservation> reservations_for(const Pod& pod, HostId host);

  const Config& config() const { return config_; }
  // Up to date with the cluster.
  View& view();

 private:
  struct Parts;

  std::optional<Failure> screen(const Pod& pod, const Profile* profile);
  Decision choose(PodId id, const Filtering& filtering, const Ask& ask);
  Decision choose_with(PodId id, const Profile& profile, const HostSet& hosts, const Advice& advice,
                       std::size_t listed);
  Plan plan_for(PodId id, HostId host, std::vector<PodId> victims = {});
  std::vector<std::optional<Remark>> ask_postfilters(const Filtering& filtering,
                                                     const Verdicts& verdicts, Failure& failure);
  Decision fail(PodId id, const Filtering& filtering, const Verdicts& verdicts, bool preempts,
                const Advice* advice = nullptr);

  const Cluster& cluster_;
  const Config& config_;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::kube
