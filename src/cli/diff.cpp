#include <algorithm>

#include "base/error.h"
#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/analysis/difference.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

struct DiffQuestion : Question {
  ExitCode run() {
    if (before == "-" && after == "-") throw InputError("only one side can be standard input");
    std::vector<kube::Unchecked> unchecked;
    const auto portray = [&](const std::string& path) {
      use_only_file(path);
      kube::Scenario& scenario = load();
      std::ranges::copy(scenario.unchecked(), std::back_inserter(unchecked));
      return kube::portray(scenario);
    };
    const kube::Portrait first = portray(before);
    const kube::Portrait second = portray(after);
    const kube::Difference difference = kube::compare(first, second);
    print(kube::diff_report(difference), unchecked);
    return difference.empty() ? ExitCode::kYes : ExitCode::kNo;
  }

  std::string before;
  std::string after;
};

}  // namespace

Command diff_command() {
  const auto diff = std::make_shared<DiffQuestion>();
  Command command{.name = "diff",
                  .summary = "What has changed between two snapshots?",
                  .example = "berth diff monday.json.gz friday.json.gz",
                  .options = diff->options(),
                  .run = [diff] { return diff->run(); }};
  drop_options(command.options, {"-f", "--live", "--kubeconfig", "--context", "-l"});
  command.options.push_back(
      {.names = "BEFORE",
       .target = &diff->before,
       .help = "The older state: a snapshot, or another file or folder of objects",
       .required = true});
  command.options.push_back(
      {.names = "AFTER", .target = &diff->after, .help = "The newer state", .required = true});
  return command;
}

}  // namespace berth::cli
