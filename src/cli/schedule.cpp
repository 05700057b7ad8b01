#include <fmt/core.h>

#include <algorithm>

#include "cli/kube_commands.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

std::vector<kube::Outcome> decide_all(kube::Scenario& scenario) {
  const std::size_t waiting = scenario.arrivals().waiting.size();
  ProgressLine progress;
  return scenario.place_all([&](std::size_t done) {
    progress.show(fmt::format("decided {} of {} pods", done, waiting));
  });
}

ExitCode run_schedule(Question& question) {
  kube::Scenario& scenario = question.load();
  const kube::Cluster& cluster = scenario.cluster();
  std::vector<kube::Outcome> outcomes = decide_all(scenario);
  if (const kube::Selector selector = question.selector(); !selector.empty()) {
    const std::size_t hidden = std::erase_if(outcomes, [&](const kube::Outcome& each) {
      return !selector.matches(*cluster.pod(each.pod).labels);
    });
    if (hidden != 0 && outcomes.empty()) {
      report_warning("-l: there are pods to schedule, but none has the labels " + selector.str());
    }
  }
  question.print(kube::schedule_report(cluster, outcomes));
  const bool all_placed = std::ranges::all_of(
      outcomes, [](const kube::Outcome& each) { return each.host.has_value(); });
  return all_placed ? ExitCode::kYes : ExitCode::kNo;
}

}  // namespace

Command schedule_command() {
  const auto question = std::make_shared<Question>();
  return {.name = "schedule",
          .summary = "Where does everything that is not yet running go?",
          .example = "berth schedule -f cluster.yaml -f app.yaml",
          .options = question->options(Question::Selects::kPods),
          .run = [question] { return run_schedule(*question); }};
}

}  // namespace berth::cli
