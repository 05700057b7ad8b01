#include "cli/what_if.h"

#include <algorithm>

#include "base/error.h"
#include "cli/question.h"
#include "kube/analysis/lookup.h"
#include "kube/report/what_if/reports.h"

namespace berth::cli {
namespace {

namespace what_if = kube::what_if;

// What the questions share besides their flags.
struct WhatIf : Question {
  template <typename Answer>
  ExitCode conclude(const Answer& answer, bool is_yes) {
    print(what_if::report_of(answer));
    return is_yes ? ExitCode::kYes : ExitCode::kNo;
  }

  // Those that -l selects, or all.
  std::vector<HostId> some_nodes(const kube::Cluster& cluster) const {
    std::vector<HostId> hosts = selected_nodes(cluster);
    if (hosts.empty()) throw InputError("-l: no node has the labels " + selector().str());
    return hosts;
  }
};

std::vector<Option> drain_options(what_if::DrainFlags& flags) {
  return {{"--force", &flags.force, "Delete pods that no controller would recreate"},
          {"--delete-emptydir-data", &flags.delete_emptydir_data, "Evict pods with an emptyDir"},
          {"--disable-eviction", &flags.disable_eviction, "Disregard PodDisruptionBudgets"}};
}

struct DrainQuestion : WhatIf {
  std::vector<Option> own_options() {
    std::vector<Option> own = drain_options(flags);
    own.push_back({"--ignore-daemonsets", &ignore_daemon_sets, "Always so; taken as kubectl's"});
    own.push_back({"NODE", &names, "The nodes, in the order in which to drain them"});
    return own;
  }

  ExitCode run() {
    if (names.empty() == selector().empty()) {
      throw InputError("name the nodes to drain or select them with -l, but not both");
    }
    kube::Situation& situation = load();
    std::vector<HostId> hosts;
    if (names.empty()) hosts = some_nodes(situation.cluster());
    for (const std::string& name : names) {
      const HostId host = kube::find_node(situation.cluster(), name);
      if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    }
    const what_if::Drain answer = what_if::drain(situation, hosts, flags);
    return conclude(answer, answer.succeeds());
  }

  std::vector<std::string> names;
  what_if::DrainFlags flags;
  bool ignore_daemon_sets = true;
};

template <typename Asked>
Command asking(std::string name, std::string summary, std::string_view arguments) {
  const auto question = std::make_shared<Asked>();
  Command command{.name = std::move(name),
                  .summary = std::move(summary),
                  .options = question->options(),
                  .run = [question] { return question->run(); }};
  command.example = "berth what-if " + command.name + " " + std::string(arguments);
  for (Option& option : question->own_options()) command.options.push_back(std::move(option));
  return command;
}

}  // namespace

Command what_if_command() {
  return {.name = "what-if",
          .summary = "Try a change on the books, and leave the cluster alone",
          .example = "berth what-if drain node-1 -f cluster.yaml",
          .subcommands = {
              asking<DrainQuestion>("drain", "Where do the pods of these nodes go?",
                                    "node-1 node-2 -f cluster.yaml"),
          }};
}

}  // namespace berth::cli
