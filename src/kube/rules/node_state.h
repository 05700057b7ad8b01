#pragma once

#include <optional>
#include <string_view>

#include "kube/model/node.h"

namespace berth::kube {

// What a taint tells of a node, if a controller has put it there for a time.
struct NodeState {
  enum class Stage : std::uint8_t { kStarting, kAiling, kLeaving };

  Stage stage;
  // "Karpenter is removing the node".
  std::string_view meaning;
};

// nullopt for a taint that sets the node aside for certain pods.
std::optional<NodeState> state_marked_by(const Taint& taint);

}  // namespace berth::kube
