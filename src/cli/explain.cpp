#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/analysis/lookup.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

struct Explain : Question {
  ExitCode run() {
    kube::Scenario& scenario = load();
    const kube::Explanation explanation =
        kube::explain(scenario, kube::resolve_pods(scenario.cluster(), pod, default_namespace()));
    print(kube::explain_report(scenario, explanation));
    return explanation.is_yes() ? ExitCode::kYes : ExitCode::kNo;
  }

  std::string pod;
};

}  // namespace

Command explain_command() {
  const auto explain = std::make_shared<Explain>();
  Command command{.name = "explain",
                  .summary = "Why is a pod pending, or why does it get that node?",
                  .example = "berth explain deploy/web -n shop -f cluster.yaml",
                  .options = explain->options(),
                  .run = [explain] { return explain->run(); }};
  command.options.push_back({.names = "POD",
                             .target = &explain->pod,
                             .help = "NAME, NAMESPACE/NAME, or a workload such as deploy/NAME",
                             .required = true});
  return command;
}

}  // namespace berth::cli
