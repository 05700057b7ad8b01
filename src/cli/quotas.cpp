#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

ExitCode run_quotas(Question& question) {
  const kube::Cluster& cluster = question.load().cluster();
  const kube::Quotas quotas(cluster);
  std::vector<const kube::QuotaAccount*> shown;
  for (const auto& [ns, accounts] : quotas.accounts()) {
    if (question.only_namespace().value_or(ns) != ns) continue;
    for (const kube::QuotaAccount& account : accounts) shown.push_back(&account);
  }
  question.print(kube::quotas_report(cluster, shown));
  return ExitCode::kYes;
}

}  // namespace

Command quotas_command() {
  const auto question = std::make_shared<Question>();
  return {.name = "quotas",
          .summary = "Show what counts against each ResourceQuota.",
          .example = "berth quotas -n shop -f cluster.yaml",
          .options = question->options(),
          .run = [question] { return run_quotas(*question); }};
}

}  // namespace berth::cli
