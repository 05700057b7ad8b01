#pragma once

#include <set>

#include "kube/analysis/root_cause.h"
#include "kube/analysis/what_if/update.h"
#include "kube/model/release.h"

namespace berth::kube::what_if {

// Whether a release can be applied: all of it is admitted, each workload rolls out to the end, and
// no other pod has to make way.
struct Check {
  struct Item {
    // As in deployment/shop/web.
    std::string object;
    // Whether it gets new pods in place of running ones.
    bool replaces = false;
    // Of its victims, only those of other workloads are listed.
    Update update;
    // Why a pod of it fits no node, if one does not.
    std::optional<RootCause> cause;
    // What went unchecked about it and is not allowed to.
    std::vector<Unchecked> doubts;

    bool rolls_out() const { return update.completes(); }
    // berth has evaluated it, and it does not roll out.
    bool is_stuck() const { return !rolls_out() && !update.unsupported; }
    bool is_ok() const { return !is_stuck() && update.preempted.empty() && doubts.empty(); }
  };

  // The workloads and the pods of the release, in the order of the input.
  std::vector<Item> items;
  // The API server's message for each other object that it would not take.
  std::map<std::string, std::string> refused;
  // All that bears on the release, and of that the kinds that are not allowed.
  std::vector<Unchecked> unchecked;
  std::set<std::string_view> failing_kinds;
  Backlog backlog;

  bool is_ok() const;
};

// Keeps the release's workloads from making pods, so that a scenario has the cluster as it is.
void hold_back(Catalog& catalog, const Release& release);

// `allowed` has kinds of Unchecked, or kinds of object, that may go unchecked.
Check check(Scenario& scenario, const Release& release, std::span<const std::string> allowed);

}  // namespace berth::kube::what_if
