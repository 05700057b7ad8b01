#include <algorithm>

#include "base/error.h"
#include "cli/kube_commands.h"
#include "cli/what_if_question.h"
#include "kube/analysis/lookup.h"

namespace berth::cli {
namespace {

namespace what_if = kube::what_if;

struct CapacityQuestion : WhatIf {
  static constexpr bool kSelectsNodes = false;

  std::vector<Option> own_options() {
    return {{"--at-least", &at_least, "Exit with 1 if fewer than N more replicas fit", "N"},
            {.names = "WORKLOAD",
             .target = &names,
             .help = "A workload such as deploy/NAME, or a pod. With several, berth counts sets "
                     "that have one pod of each",
             .required = true}};
  }

  ExitCode run() {
    if (at_least < 0) throw InputError("--at-least: it must not be negative");
    kube::Scenario& scenario = load();
    std::vector<what_if::Subject> subjects;
    subjects.reserve(names.size());
    for (const std::string& name : names) {
      subjects.push_back(what_if::find_subject(scenario.cluster(), name, default_namespace()));
    }
    const what_if::Capacity answer = what_if::capacity(scenario, subjects, saver());
    return conclude(answer, answer.replicas >= at_least);
  }

  std::vector<std::string> names;
  std::int64_t at_least = 1;
};

struct DrainQuestion : WhatIf {
  std::vector<Option> own_options() {
    std::vector<Option> own = drain_options(flags);
    own.push_back({"--ignore-daemonsets", &ignore_daemon_sets,
                   "Has no effect: berth always ignores DaemonSet pods"});
    own.push_back({"NODE", &names, "The nodes, in the order in which to drain them"});
    return own;
  }

  ExitCode run() {
    if (names.empty() == selector().empty()) {
      throw InputError("name the nodes to drain or select them with -l, but not both");
    }
    kube::Scenario& scenario = load();
    std::vector<HostId> hosts;
    if (names.empty()) hosts = some_nodes(scenario.cluster());
    for (const std::string& name : names) {
      const HostId host = kube::resolve_node(scenario.cluster(), name);
      if (std::ranges::count(hosts, host) == 0) hosts.push_back(host);
    }
    const what_if::Drain answer = what_if::drain(scenario, hosts, flags, saver());
    return conclude(answer, answer.succeeds());
  }

  std::vector<std::string> names;
  what_if::DrainFlags flags;
  bool ignore_daemon_sets = true;
};

struct OutageQuestion : WhatIf {
  std::vector<Option> own_options() {
    return {{"--by", &label, "For each value of this node label, simulate the loss of its nodes",
             "LABEL"},
            {"--out-of-service", &out_of_service,
             "Give the lost nodes the out-of-service taint, so that their pods are deleted"},
            {"--delete-nodes", &delete_nodes,
             "Delete the lost nodes. By default they are only unreachable"}};
  }

  ExitCode run() {
    using enum what_if::LostNodes;
    kube::Scenario& scenario = load();
    const what_if::LostNodes kept = out_of_service ? kOutOfService : kUnreachable;
    const what_if::Outage answer =
        what_if::outage(scenario, some_nodes(scenario.cluster()), Symbol(label),
                        delete_nodes ? kDeleted : kept, saver());
    return conclude(answer, answer.is_survived());
  }

  std::string label = kube::kZoneLabel.str();
  bool out_of_service = false;
  bool delete_nodes = false;
};

struct RolloutQuestion : WhatIf {
  static constexpr bool kSelectsNodes = false;

  std::vector<Option> own_options() {
    return {{.names = "WORKLOAD",
             .target = &name,
             .help = "deploy/NAME, sts/NAME or ds/NAME",
             .required = true}};
  }

  ExitCode run() {
    kube::Workload next;
    kube::Scenario& scenario = load([&](kube::Input& input) {
      next = what_if::hold_back(input.inventory.catalog, name, default_namespace());
    });
    const what_if::Rollout answer = what_if::rollout(scenario, next, saver());
    return conclude(answer, answer.update.completes());
  }

  std::string name;
};

struct RepackQuestion : WhatIf {
  std::vector<Option> own_options() { return {emptydir_option(delete_emptydir_data)}; }

  ExitCode run() {
    kube::Scenario& scenario = load();
    return conclude(
        what_if::repack(scenario, some_nodes(scenario.cluster()), delete_emptydir_data, saver()),
        true);
  }

  bool delete_emptydir_data = false;
};

}  // namespace

std::vector<HostId> WhatIf::some_nodes(const kube::Cluster& cluster) const {
  std::vector<HostId> hosts = selected_nodes(cluster);
  if (hosts.empty()) throw InputError("-l: no node has the labels " + selector().str());
  return hosts;
}

Option emptydir_option(bool& target) {
  return {"--delete-emptydir-data", &target, "Evict pods with an emptyDir too"};
}

std::vector<Option> drain_options(what_if::DrainFlags& flags) {
  return {{"--force", &flags.force, "Delete pods that no controller would recreate"},
          emptydir_option(flags.delete_emptydir_data),
          {"--disable-eviction", &flags.disable_eviction, "Ignore PodDisruptionBudgets"}};
}

Command what_if_command() {
  Command command{
      .name = "what-if",
      .summary = "Simulate a change. The cluster stays as it is.",
      .example = "berth what-if drain node-1 -f cluster.yaml",
      .subcommands = {
          asking<CapacityQuestion>("capacity", "How many more replicas fit?",
                                   "deploy/web -f cluster.yaml"),
          asking<DrainQuestion>("drain", "Where do the pods of these nodes go?",
                                "node-1 node-2 -f cluster.yaml"),
          asking<OutageQuestion>("outage",
                                 "Do the workloads survive the loss of each zone, or of each node?",
                                 "--by kubernetes.io/hostname -f cluster.yaml"),
          asking<RolloutQuestion>("rollout", "Does a rollout finish, and where do its pods go?",
                                  "deploy/web -f cluster.yaml -f web-v2.yaml"),
          asking<RepackQuestion>("repack", "Which nodes could be emptied?",
                                 "-l pool=general -f cluster.yaml"),
      }};
  std::ranges::move(planning_questions(), std::back_inserter(command.subcommands));
  return command;
}

}  // namespace berth::cli
