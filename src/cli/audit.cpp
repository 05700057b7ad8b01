#include <fmt/core.h>

#include "base/text.h"
#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

// The table shows only the namespace and what belongs to none, and says how much else there is.
void print_findings_in(const Symbol& ns, Question& question, kube::Scenario& scenario,
                       std::span<const kube::Finding> findings,
                       std::span<const kube::Holdup> holdups) {
  std::vector<kube::Finding> own(findings.begin(), findings.end());
  const auto other_findings = static_cast<std::int64_t>(std::erase_if(
      own, [&](const kube::Finding& each) { return !each.ns().empty() && ns != each.ns(); }));
  const std::vector<kube::Holdup> own_holdups = kube::triage_waiting(scenario, ns);
  const std::int64_t other_pods = kube::pods_in(holdups) - kube::pods_in(own_holdups);
  std::vector<std::string> parts;
  if (other_findings != 0) parts.push_back(counted(other_findings, "finding"));
  if (other_pods != 0) parts.push_back(counted(other_pods, "pod") + " that cannot run");
  question.print(kube::narrowed(
      kube::audit_report(findings, holdups),
      kube::audit_report(own, own_holdups, "in the namespace " + ns.str()),
      parts.empty() ? "" : fmt::format("Other namespaces have {}.", join(parts, " and "))));
}

ExitCode run_audit(Question& question) {
  kube::Scenario& scenario = question.load();
  const std::vector<kube::Finding> findings = kube::audit(scenario);
  const std::vector<kube::Holdup> holdups = kube::triage_waiting(scenario);
  if (const std::optional<Symbol> ns = question.only_namespace()) {
    print_findings_in(*ns, question, scenario, findings, holdups);
  } else {
    question.print(kube::audit_report(findings, holdups));
  }
  const bool has_error =
      !findings.empty() && severity_of(findings.front().kind) == kube::Severity::kError;
  return has_error ? ExitCode::kNo : ExitCode::kYes;
}

}  // namespace

Command audit_command() {
  const auto question = std::make_shared<Question>();
  return {.name = "audit",
          .summary = "Find overbooked nodes, pods that cannot run, and counts that disagree.",
          .example = "berth audit -f cluster.yaml",
          .options = question->options(),
          .run = [question] { return run_audit(*question); }};
}

}  // namespace berth::cli
