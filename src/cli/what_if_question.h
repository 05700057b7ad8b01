#pragma once

#include "cli/question.h"
#include "kube/analysis/what_if/eviction.h"
#include "kube/report/what_if/reports.h"

// What the files of `berth what-if` share.

namespace berth::cli {

// A question is a struct with these members, own_options() and run().
struct WhatIf : Question {
  static constexpr bool kSelectsNodes = true;

  template <typename Answer>
  ExitCode conclude(const Answer& answer, bool is_yes) {
    print(kube::what_if::report_of(answer));
    return is_yes ? ExitCode::kYes : ExitCode::kNo;
  }

  // Those that -l selects, or all.
  std::vector<HostId> some_nodes(const kube::Cluster& cluster) const;
};

Option emptydir_option(bool& target);
// Those of `kubectl drain`.
std::vector<Option> drain_options(kube::what_if::DrainFlags& flags);

template <typename Asked>
Command asking(std::string name, std::string summary, std::string_view arguments) {
  const auto question = std::make_shared<Asked>();
  Command command{.name = std::move(name), .summary = std::move(summary)};
  command.options = question->options(Question::Selects::kNodes);
  command.options.push_back(question->save_option());
  command.run = [question] { return question->run(); };
  command.example = "berth what-if " + command.name + " " + std::string(arguments);
  if (!Asked::kSelectsNodes) drop_options(command.options, {"-l"});
  for (Option& option : question->own_options()) command.options.push_back(std::move(option));
  return command;
}

// The questions about what to buy, how to upgrade and what to shrink.
std::vector<Command> planning_questions();

}  // namespace berth::cli
