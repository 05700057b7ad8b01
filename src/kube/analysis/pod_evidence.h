#pragma once

#include <string>
#include <vector>

#include "kube/model/catalog.h"

namespace berth::kube {

// What the real components have said about a pod, as far as the input shows.
struct PodEvidence {
  // Why the scheduler last found no node for it. Empty if it has one, or the scheduler is silent.
  std::string unscheduled;
  // The other events about it, its claims and its controller: the newest of each reason.
  std::vector<const WarningEvent*> events;

  // Whether the scheduler's word is not berth's `message`, apart from the wording of its release.
  bool contradicts(std::string_view message) const;
};

// Whether a FailedScheduling event about the pod may still be true.
bool is_current(const WarningEvent& event, const Pod& pod, std::optional<Timestamp> now);

PodEvidence evidence_about(const Catalog& catalog, const Pod& pod, std::optional<Timestamp> now);

}  // namespace berth::kube
