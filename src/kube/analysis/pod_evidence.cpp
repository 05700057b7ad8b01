#include "kube/analysis/pod_evidence.h"

#include <algorithm>
#include <map>

namespace berth::kube {
namespace {

bool is_event_about(const WarningEvent& event, const Pod& pod) {
  if (event.kind == "PersistentVolumeClaim") {
    return std::ranges::any_of(*pod.spec->mounts, [&](const Mount& mount) {
      return mount.has_claim() && pod.claim_of(mount) == event.about;
    });
  }
  if (event.kind != "Pod") {
    return event.kind == pod.controller->kind && event.about.name == pod.controller->name;
  }
  // An earlier pod may have had its name.
  const bool is_older = event.time && pod.created && *event.time < *pod.created;
  return event.about.name == pod.name && pod.origin == Origin::kCluster && !is_older;
}

// The counts of nodes and their reasons, without what follows about preemption.
std::string_view reasons_in(std::string_view message) {
  for (const std::string_view rest : {" no new claims", " preemption:"}) {
    message = message.substr(0, message.find(rest));
  }
  return message.substr(0, message.find_last_not_of(". ") + 1);
}

}  // namespace

// The scheduler tries a pod again every five minutes and keeps its condition current. An event
// outlives both its truth and its pod.
bool is_current(const WarningEvent& event, const Pod& pod, std::optional<Timestamp> now) {
  constexpr std::int64_t kMostSeconds = 3600;
  if (!event.time) return true;
  return event.time >= pod.created && (!now || seconds_between(*event.time, *now) <= kMostSeconds);
}

bool PodEvidence::contradicts(std::string_view message) const {
  return !unscheduled.empty() && reasons_in(unscheduled) != reasons_in(message);
}

PodEvidence evidence_about(const Catalog& catalog, const Pod& pod, std::optional<Timestamp> now) {
  std::map<std::pair<Name, std::string_view>, const WarningEvent*> newest;
  for (const auto& [name, event] : catalog.in<WarningEvent>(pod.ns)) {
    if (!is_event_about(event, pod)) continue;
    const WarningEvent*& known = newest[{event.about, event.says.reason}];
    if (known == nullptr || event.time >= known->time) known = &event;
  }
  PodEvidence evidence;
  const bool waits = pod.node.empty();
  for (const auto& [key, event] : newest) {
    if (event->says.reason != "FailedScheduling") {
      evidence.events.push_back(event);
    } else if (waits && is_current(*event, pod, now)) {
      evidence.unscheduled = event->says.message;
    }
  }
  if (waits && !pod.unscheduled->message.empty()) evidence.unscheduled = pod.unscheduled->message;
  return evidence;
}

}  // namespace berth::kube
