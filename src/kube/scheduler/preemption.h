#pragma once

#include <optional>
#include <vector>

#include "kube/scheduler/advice.h"
#include "kube/scheduler/diagnosis.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {

struct Preemption {
  // nullopt if it would not help, and `futility` then says why.
  std::optional<HostId> host;
  // The most important first.
  std::vector<PodId> victims;
  Futility futility;
};

// Finds the node on which evicting pods of lower priority does the least harm.
//
// A trial runs the filters once for each pod on the node, which is slow. The plain way gives every
// node a trial. The quick way has three shortcuts: a Forecast tells which nodes are beyond help, a
// HarmFloor tells which cannot win, and sums give the harm where a node lacks nothing but room.
class Preemptor {
 public:
  explicit Preemptor(View& view) : view_(view), residents_(view) {}

  Preemption find(const Filtering& filtering, const Verdicts& verdicts, const Diagnosis& diagnosis);

  // For extenders to choose from: what it would take on each of the hosts where it helps.
  std::vector<Eviction> list(const Filtering& filtering, const HostSet& hosts);
  // The least harmful of those that the extenders allow, and that the books still call for.
  Preemption choose(const Filtering& filtering, const Advice& advice);

 private:
  // What preemption can do on one node.
  struct Prospect {
    // Unset if it does not help.
    std::optional<Harm> harm;
    std::vector<PodId> victims;
    // If it does not help: the node's reasons with all of its lesser pods gone.
    std::vector<Reason> excuses;
  };

  std::vector<std::string> uids_of(std::span<const PodId> pods) const;
  Futility::Bar bar_to(const Pod& pod, const Diagnosis& diagnosis) const;
  Prospect by_trial(const Filtering& filtering, std::span<const Resident> lesser, HostId host);

  View& view_;
  Residents residents_;
};

}  // namespace berth::kube
