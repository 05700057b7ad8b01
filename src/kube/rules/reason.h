#pragma once

#include <string>
#include <string_view>

#include "kube/cluster/view.h"

namespace berth::kube {

struct Cure;
struct Plugin;
struct Reason;

// What may happen that could give a waiting pod a node. A bit each.
using Changes = std::uint8_t;
inline constexpr Changes kNodesChanged = 1;
// A pod has left a node or shrunk, or a nomination or a hold has ended.
inline constexpr Changes kRoomFreed = 2;
inline constexpr Changes kPodArrived = 4;
// Selectors would count otherwise: a pod, a namespace or a Service has changed.
inline constexpr Changes kSelectionChanged = 8;
inline constexpr Changes kStorageChanged = 16;
// A slice, a device class, a taint rule or a device claim has changed.
inline constexpr Changes kDevicesChanged = 32;
inline constexpr Changes kAnyChange = 63;

// One reason, as it stands between a pod and one node.
struct Obstacle {
  const Reason& reason;
  const Pod& pod;
  HostId host;
  View& view;

  const Node& node() const { return view.cluster().node(host); }
};

// One way in which a rule turns nodes down: a constant in the rule's file.
struct Cause {
  struct Wording {
    // To the letter as kube-scheduler words it. {} stands for the reason's subject or resource.
    std::string_view text;
    // Names the very taint, label or volume. Null if the text says all.
    std::string (*detail)(const Obstacle&) = nullptr;
    // What to call it where it is about no one node, if the detail will not do.
    std::string_view in_general;
    // kube-scheduler's message leaves these nodes out.
    bool is_untold = false;
  };
  enum class Eviction : std::uint8_t { kMayHelp, kIsUseless };
  // Adds the least change that removes the obstacle. Returns false if there is none.
  using FindCure = bool (*)(const Obstacle&, Cure&);

  constexpr Cause(Wording words, Eviction on_eviction, Changes helpful, FindCure find_cure)
      : wording(words), eviction(on_eviction), retry_on(helpful), cure(find_cure) {}

  Wording wording;
  // Whether taking pods off the node might remove it.
  Eviction eviction;
  // Besides kNodesChanged, which may always help. Both the batch and the live queue go by it.
  Changes retry_on;
  FindCure cure;
};
inline bool no_cure(const Obstacle&, Cure&) { return false; }

// Why a rule turns nodes down.
struct Reason {
  const Cause* cause = nullptr;
  // Which of the pod's constraints, terms, ports or mounts it is about.
  std::size_t which = 0;
  // Only if the node has too little room: what the pod needs.
  ResourceName resource;
  Amount amount = 0;
  // What else its text names, if anything.
  Symbol subject;
  // Candidates fills these in. kube-scheduler does not look at a node that a prefilter leaves out.
  const Plugin* plugin = nullptr;
  bool is_from_prefilter = false;

  bool lacks_room() const { return amount != 0; }
  // Whether it lacks room of any resource but `pods`.
  bool lacks_resource() const { return lacks_room() && resource != kPods; }
  bool eviction_may_help() const { return cause->eviction == Cause::Eviction::kMayHelp; }
  // Whether the two have the same text.
  bool is_like(const Reason& other) const {
    return cause == other.cause && resource == other.resource && subject == other.subject;
  }
  std::string text() const {
    std::string words(cause->wording.text);
    const std::size_t place = words.find("{}");
    if (place == std::string::npos) return words;
    return words.replace(place, 2, lacks_room() ? resource.str() : subject.str());
  }
};

// Empty where the reason's text says all. Nodes that differ only in amounts get the same.
inline std::string detail_of(const Obstacle& obstacle) {
  const auto detail = obstacle.reason.cause->wording.detail;
  return detail != nullptr ? detail(obstacle) : "";
}

}  // namespace berth::kube
