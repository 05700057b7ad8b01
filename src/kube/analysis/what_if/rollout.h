#pragma once

#include "kube/analysis/what_if/update.h"

namespace berth::kube::what_if {

// Returns the workload as the input last gives it, and leaves its first version in the catalog, so
// that a scenario made of that still has the old pods. Throws InputError if there is no such
// workload, or if it is of a kind that does not roll.
Workload hold_back(Catalog& catalog, std::string_view text, const Symbol& ns);

// A change to the new version, and how the rollout ends with it.
struct Cure {
  std::string setting;
  Update update;
};

struct Rollout {
  std::string workload;
  // The input has no other version, as far as scheduling goes.
  bool is_restart = false;
  // In words, with its shares as numbers.
  std::string strategy;
  Update update;
  // Those that were tried and made it end better, the mildest first.
  std::vector<Cure> cures;
  Backlog backlog;
};

// `next` is what hold_back() returned.
Rollout rollout(Scenario& scenario, Workload next, const OnResult& on_result = {});

}  // namespace berth::kube::what_if
