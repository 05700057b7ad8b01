#pragma once

#include <memory>

#include "kube/admission/outcome.h"
#include "kube/scheduler/config.h"
#include "kube/scheduler/filtering.h"
#include "kube/scheduler/scoring.h"

namespace berth::kube {

struct Decision {
  // One of kScheduled, kUnschedulable, kGated and kUnsupported.
  Status status = Status::kUnschedulable;
  // Where the pod goes: at once or, if there are victims, when they have gone.
  std::optional<HostId> host;
  std::vector<PodId> victims;
  // Empty only if it goes at once.
  Symbol message;
  // Of a pod that fits nowhere: whether the node that it is nominated for may yet take it.
  bool keeps_nomination = false;
  // A bit for each Cause that turned a node down.
  std::uint32_t causes = 0;
  // The cluster's edition that it was made for.
  std::uint64_t edition = 0;

  bool fits_now() const { return host && victims.empty(); }
  bool has_cause(Cause cause) const { return (causes >> static_cast<int>(cause) & 1) != 0; }
  bool operator==(const Decision&) const = default;
};

// A decision with all that led to it.
struct Examination {
  Decision decision;
  // Null if the pod is kUnsupported, and then there are neither verdicts nor scores.
  const Profile* profile = nullptr;
  Verdicts verdicts;
  ScoreTable scores;
};

// Decides where pods go. It never changes the cluster, but follows it as others do. The cluster and
// the configuration must outlive it. A pod to be decided need not be in the cluster, and must not
// hold room there.
class Engine {
 public:
  Engine(const Cluster& cluster, const Config& config);
  ~Engine();

  Decision decide(const Pod& pod);
  // Only the node that it fits now. Where none does, this is much quicker.
  std::optional<HostId> find_node(const Pod& pod);
  // The same decision by the plain way, which caches no score. A gated pod is examined as if it
  // were not, but gets no node.
  Examination examine(const Pod& pod);
  // Takes out the nodes that some filter keeps the pod off.
  void keep_feasible(const Pod& pod, HostSet& hosts);
  // Whether every filter lets the pod onto the node.
  bool fits(const Pod& pod, HostId host);

  const Config& config() const { return config_; }
  // Up to date with the cluster.
  View& view();

 private:
  struct Parts;

  std::optional<Decision> screen(const Pod& pod, const Profile* profile) const;
  std::optional<HostId> find_node(const Pod& pod, const Profile& profile);
  Decision fail(const Filtering& filtering, const Verdicts& verdicts, bool thorough);

  const Cluster& cluster_;
  const Config& config_;
  std::unique_ptr<Parts> parts_;
};

// The one way in which a decision enters the books: binds the pod, and sets aside the volumes that
// it gets, if it still fits its node. Returns those volumes, or nothing if it no longer fits.
std::optional<std::vector<VolumeChoice>> commit(Cluster& cluster, Engine& engine, PodId id,
                                                const Decision& decision, bool assumed = false);

}  // namespace berth::kube
