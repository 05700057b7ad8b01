#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "base/symbol.h"

// The books change while extenders are asked, so these name nodes and pods, and hold no ids.

namespace berth::kube {

// One node on which preemption would make room.
struct Eviction {
  Symbol node;
  // The UIDs of the pods that the rules need gone, the most important first.
  std::vector<std::string> needed;
  // Those of all pods there that have a lower priority. An extender may name any of them.
  std::vector<std::string> lesser;
  // What the extenders have made of the needed ones.
  std::vector<std::string> victims;
  std::int64_t broken_budgets = 0;
};

// kube-scheduler's error for an eviction without victims.
inline std::string no_victim_on(const Symbol& node) {
  return "expected at least one victim pod on node \"" + node.str() + "\"";
}

// What its extenders have said of one pod.
struct Advice {
  struct Objection {
    // nullopt for a node that was left out without a word.
    std::optional<std::string> text;
    bool eviction_may_help = false;
  };

  // Each node that was offered is in one of these two.
  std::vector<Symbol> approved;
  absl::flat_hash_map<Symbol, Objection> refused;
  // To be added to the rules' scores. They can be too large for any integer.
  absl::flat_hash_map<Symbol, double> points;

  // The evictions that the extenders allow. nullopt if none has been asked about preemption.
  std::optional<std::vector<Eviction>> evictions;
  // Set if no eviction is allowed because an extender has failed.
  std::string preemption_error;
};

}  // namespace berth::kube
