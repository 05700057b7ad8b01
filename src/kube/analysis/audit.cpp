#include "kube/analysis/audit.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/analysis/checks.h"

namespace berth::kube {

std::string_view to_string(FindingKind kind) {
  constexpr auto kNames = std::to_array<std::string_view>(
      {"Overcommitted",       "DeviceGivenTwice",     "KubeletDisagrees",  "RepeatedRejection",
       "PodsNotCreated",      "PodWillNotStart",      "ForcedPodWillFail", "SchedulerDisagrees",
       "PodRejected",         "TerminatingHoldsRoom", "PartialGroup",      "EvictionRisk",
       "VolumeLimitExceeded", "DevicesCountedTwice",  "UnusedClaim",       "MissingDevice",
       "IncompletePool",      "SuspiciousQuantity",   "QosMismatch",       "QuotaDrift",
       "SpreadViolated",      "IgnoredAnnotation",    "IncompleteInput",   "InflatedScoring",
       "IdleRequests"});
  return kNames[static_cast<std::size_t>(kind)];
}

std::string_view to_string(Severity severity) {
  return severity == Severity::kError     ? "error"
         : severity == Severity::kWarning ? "warning"
                                          : "info";
}

Severity severity_of(FindingKind kind) {
  if (kind <= FindingKind::kForcedPodWillFail) return Severity::kError;
  return kind < FindingKind::kInflatedScoring ? Severity::kWarning : Severity::kInfo;
}

std::string_view Finding::ns() const {
  const std::vector<std::string_view> parts = split(object, "/");
  return parts.size() > 2 ? parts[1] : "";
}

std::string in_quotes(std::string_view message) {
  return '"' + std::string(message.substr(0, message.find_last_not_of(". ") + 1)) + '"';
}

std::map<std::string, Amount> by_name(const Amounts& amounts) {
  std::map<std::string, Amount> named;
  for (const auto& [resource, amount] : amounts) named[resource.str()] = amount;
  return named;
}

std::vector<Finding> audit(Scenario& scenario) {
  Findings findings;
  check_nodes(scenario, findings);
  check_terminating(scenario, findings);
  check_rejections(scenario, findings);
  check_forced_pods(scenario, findings);
  check_startup(scenario, findings);
  check_scheduler(scenario, findings);
  check_controllers(scenario, findings);
  check_specs(scenario.cluster(), findings);
  check_spread(scenario, findings);
  check_groups(scenario.cluster(), findings);
  check_quotas(scenario, findings);
  check_volume_limits(scenario, findings);
  check_devices(scenario, findings);
  check_references(scenario.cluster(), findings);
  std::ranges::stable_sort(findings, {},
                           [](const Finding& each) { return std::tie(each.kind, each.object); });
  return findings;
}

}  // namespace berth::kube
