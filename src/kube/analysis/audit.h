#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/analysis/scenario.h"

namespace berth::kube {

// The gravest first.
enum class FindingKind : std::uint8_t {
  kOvercommitted,
  kDeviceGivenTwice,
  kKubeletDisagrees,
  kRepeatedRejection,
  kPodsNotCreated,
  kPodWillNotStart,
  kForcedPodWillFail,
  kSchedulerDisagrees,
  kPodRejected,
  kTerminatingHoldsRoom,
  kPartialGroup,
  kEvictionRisk,
  kVolumeLimitExceeded,
  kDevicesCountedTwice,
  kUnusedClaim,
  kMissingDevice,
  kIncompletePool,
  kSuspiciousQuantity,
  kQosMismatch,
  kQuotaDrift,
  kSpreadViolated,
  kIgnoredAnnotation,
  kIncompleteInput,
  kInflatedScoring,
  kIdleRequests,
};

enum class Severity : std::uint8_t { kError, kWarning, kInfo };

std::string_view to_string(FindingKind kind);
std::string_view to_string(Severity severity);
Severity severity_of(FindingKind kind);

// A place where two counts of one thing differ.
struct Finding {
  FindingKind kind;
  // As in node/NAME or pod/NAMESPACE/NAME.
  std::string object;
  std::string message;
  // Findings of one kind with the same advice are alike.
  std::string advice;
  // By resource, or by a quota's own names.
  std::map<std::string, Amount> amounts;
  // Of the event that it rests on, if any.
  std::optional<Timestamp> time;
  // That event says little about the present.
  bool is_past = false;

  // Empty if its object has none.
  std::string_view ns() const;
};

// By kind, then by object. Leaves the scenario as it was.
std::vector<Finding> audit(Scenario& scenario);

}  // namespace berth::kube
