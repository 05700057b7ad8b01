#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

ExitCode run_audit(Question& question) {
  const std::vector<kube::Finding> findings = kube::audit(question.load());
  question.print(kube::audit_report(findings));
  const bool has_error =
      !findings.empty() && severity_of(findings.front().kind) == kube::Severity::kError;
  return has_error ? ExitCode::kNo : ExitCode::kYes;
}

}  // namespace

Command audit_command() {
  const auto question = std::make_shared<Question>();
  return {.name = "audit",
          .summary = "Where do the books disagree?",
          .example = "berth audit -f cluster.yaml",
          .options = question->options(),
          .run = [question] { return run_audit(*question); }};
}

}  // namespace berth::cli
