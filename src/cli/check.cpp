#include "cli/kube_commands.h"
#include "cli/question.h"
#include "kube/report/what_if/reports.h"

namespace berth::cli {
namespace {

struct CheckQuestion : Question {
  ExitCode run() {
    kube::Release release;
    kube::Scenario& scenario = load([&](kube::Input& input) {
      release = std::move(input.release);
      kube::what_if::hold_back(input.inventory.catalog, release);
    });
    const kube::what_if::Check answer = kube::what_if::check(scenario, release, allowed);
    print(kube::what_if::report_of(answer), answer.unchecked);
    return answer.is_ok() ? ExitCode::kYes : ExitCode::kNo;
  }

  std::vector<std::string> allowed;
};

}  // namespace

Command check_command() {
  const auto check = std::make_shared<CheckQuestion>();
  Command command{.name = "check",
                  .summary = "Will this release roll out without displacing other pods?",
                  .example = "helm template shop ./chart | berth check - -n shop",
                  .options = check->options(),
                  .run = [check] { return check->run(); }};
  drop_options(command.options, {"-l"});
  for (Option& option : command.options) {
    if (option.names.starts_with("-o,")) option.choices.emplace_back("markdown");
  }
  command.options.push_back({"--allow", &check->allowed,
                             "Pass even if berth cannot check this: a kind under \"Not checked\", "
                             "or an object's kind. Repeatable",
                             "KIND"});
  command.options.push_back(
      {.names = "RELEASE",
       .target = &check->release_files,
       .help = "The manifests to apply: a file, a folder, or - for standard input",
       .required = true});
  return command;
}

}  // namespace berth::cli
