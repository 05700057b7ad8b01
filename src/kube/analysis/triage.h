#pragma once

#include <span>

#include "kube/analysis/root_cause.h"

namespace berth::kube {

// The pods that one root cause keeps from running.
struct Holdup {
  struct Owner {
    // As in deployment/shop/web.
    std::string reference;
    std::int64_t pods = 0;
  };

  // With the first few of all their details.
  RootCause cause;
  std::size_t more_details = 0;
  std::int64_t pods = 0;
  // Not every waiting pod was placed, so the cause may stop more.
  bool may_be_more = false;
  // The one with the most pods first.
  std::vector<Owner> owners;
};

std::int64_t pods_in(std::span<const Holdup> holdups);

// The holdups of the pods that do not run, the largest first. The books must be as the outcomes
// have left them. One pod stands for its replicas, and only so many are examined.
std::vector<Holdup> triage(Scenario& scenario, std::span<const Outcome> outcomes);

// The same for a scenario whose pods have not been placed, which it leaves as it was. With a
// namespace, only of the pods in that. Pods that name their node are left to the audit.
std::vector<Holdup> triage_waiting(Scenario& scenario, const std::optional<Symbol>& ns = {});

}  // namespace berth::kube
