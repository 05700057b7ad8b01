#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "cli/kube_commands.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "kube/analysis/from_scratch.h"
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

// The table shows only the namespace, and says how many other pods do not run.
void print_namespace(Question& question, kube::Scenario& scenario, const kube::Report& whole,
                     std::span<const kube::Outcome> outcomes, const std::string& labelled) {
  const Symbol ns = *question.only_namespace();
  std::vector<kube::Outcome> own;
  std::int64_t others = 0;
  for (const kube::Outcome& outcome : outcomes) {
    if (scenario.cluster().pod(outcome.pod).ns == ns) {
      own.push_back(outcome);
    } else if (!outcome.runs()) {
      ++others;
    }
  }
  const std::vector<kube::Holdup> holdups = kube::triage(scenario, own);
  const std::string among =
      fmt::format("in the namespace {}{}{}", ns.str(), labelled.empty() ? "" : " ", labelled);
  const std::string left_out =
      others == 0 ? "" : fmt::format("In other namespaces, {} cannot run.", counted(others, "pod"));
  question.print(kube::narrowed(
      whole, kube::schedule_report(scenario.cluster(), own, holdups, among), left_out));
}

struct ScheduleQuestion : Question {
  bool from_scratch = false;
};

ExitCode run_schedule(ScheduleQuestion& question) {
  kube::Scenario& scenario = question.load();
  if (question.from_scratch) kube::start_from_scratch(scenario);
  const kube::Cluster& cluster = scenario.cluster();
  const kube::Selector selector = question.selector();
  kube::expect_some_pod(cluster, selector);
  std::vector<kube::Outcome> outcomes = decide_all(scenario);
  if (const std::function<void()> save = question.saver()) save();
  std::erase_if(outcomes, [&](const kube::Outcome& each) {
    return !selector.matches(*cluster.pod(each.pod).labels);
  });
  const std::string labelled = selector.empty() ? "" : "with the labels " + selector.str();
  const std::vector<kube::Holdup> holdups = kube::triage(scenario, outcomes);
  const kube::Report report = kube::schedule_report(cluster, outcomes, holdups, labelled);
  if (question.only_namespace()) {
    print_namespace(question, scenario, report, outcomes, labelled);
  } else {
    question.print(report);
  }
  return std::ranges::all_of(outcomes, &kube::Outcome::runs) ? ExitCode::kYes : ExitCode::kNo;
}

}  // namespace

Command schedule_command() {
  const auto question = std::make_shared<ScheduleQuestion>();
  Command command{.name = "schedule",
                  .summary = "Which node does each new or pending pod get?",
                  .example = "berth schedule -f cluster.yaml -f app.yaml",
                  .options = question->options(Question::Selects::kPods),
                  .run = [question] { return run_schedule(*question); }};
  command.options.push_back(question->save_option());
  command.options.push_back({"--from-scratch", &question->from_scratch,
                             "Also schedule again every running pod that can move"});
  return command;
}

}  // namespace berth::cli
