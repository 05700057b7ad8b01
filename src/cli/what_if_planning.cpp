#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/what_if_question.h"
#include "kube/analysis/what_if/upgrade_shares.h"
#include "kube/input/node_types.h"

namespace berth::cli {
namespace {

namespace what_if = kube::what_if;

// A question that may add nodes.
struct Growing : WhatIf {
  static constexpr bool kSelectsNodes = false;

  std::vector<Option> node_options(std::string like_help, std::string types_help) {
    return {{"--like", &likes, std::move(like_help), "NODE"},
            {"--types", &types_file, std::move(types_help), "FILE"}};
  }

  // Also fills in `choice`.
  kube::Scenario& load_with_choice() {
    if (!likes.empty() && !types_file.empty()) {
      throw InputError("give --like or --types, but not both. A type may have `like: NODE`");
    }
    if (!types_file.empty()) choice.types = kube::read_node_types(types_file);
    for (const std::string& like : likes) {
      if (like.empty()) throw InputError("--like: name a node");
      const Symbol name(like);
      if (std::ranges::count(choice.types, name, &kube::NodeType::name) != 0) continue;
      choice.types.push_back({.name = name, .like = name});
    }
    kube::Scenario& scenario = load([&](kube::Input& input) {
      choice.set_aside_templates(input.inventory, input.sketched_nodes);
    });
    // A node that does not exist is a mistake also where none is needed.
    for (const kube::NodeType& type : choice.types) {
      if (!type.like.empty()) choice.original_of(type, scenario.cluster());
    }
    return scenario;
  }

  std::vector<std::string> likes;
  std::string types_file;
  what_if::NodeChoice choice;
};

struct AddNodesQuestion : Growing {
  std::vector<Option> own_options() {
    return node_options("Add copies of this node, in any zone. Repeatable",
                        "A file with the node types to choose from, and their prices");
  }

  ExitCode run() {
    if (likes.empty() && types_file.empty()) {
      throw InputError("say which nodes could be added, with --like NODE or --types FILE");
    }
    kube::Scenario& scenario = load_with_choice();
    const what_if::Growth answer = what_if::add_nodes(scenario, choice, saver());
    return conclude(answer, answer.still_pending.empty());
  }
};

struct UpgradeQuestion : Growing {
  static constexpr bool kSelectsNodes = true;

  std::vector<Option> own_options() {
    std::vector<Option> own{
        {"--max-surge", &surge,
         "How many new nodes may join before old ones are removed, as N or N%", "N"},
        {"--max-unavailable", &unavailable,
         "How many old nodes may be removed before new ones join, as N or N%", "N"}};
    std::ranges::move(node_options("The new nodes are copies of this one",
                                   "The new nodes are of the one type in this file"),
                      std::back_inserter(own));
    std::ranges::move(drain_options(flags), std::back_inserter(own));
    return own;
  }

  ExitCode run() {
    const auto shares = what_if::UpgradeShares::parse(surge, unavailable);
    kube::Scenario& scenario = load_with_choice();
    if (choice.types.size() > 1) {
      throw InputError(fmt::format("an upgrade is onto one type of node, and {} are given",
                                   choice.types.size()));
    }
    what_if::UpgradePlan plan{
        .hosts = some_nodes(scenario.cluster()), .onto = choice, .flags = flags};
    plan.pace = shares.of(std::ssize(plan.hosts));
    const what_if::Upgrade answer = what_if::upgrade(scenario, plan, saver());
    return conclude(answer, answer.completes());
  }

  std::string surge = "1";
  std::string unavailable = "0";
  what_if::DrainFlags flags;
};

struct ScaleQuestion : Growing {
  std::vector<Option> own_options() {
    std::vector<Option> own = node_options(
        "A node to copy if more are needed. Repeatable (default: each kind that the cluster has)",
        "A file with the node types to choose from if more nodes are needed");
    own.push_back({"--hpa-max", &at_maximum,
                   "Scale each workload that has an autoscaler to its maxReplicas"});
    own.push_back(
        {"WORKLOAD", &counts, "A workload and its number of replicas, as in deploy/web=40"});
    return own;
  }

  ExitCode run() {
    if (counts.empty() && !at_maximum) {
      throw InputError(
          "name workloads with their replicas, as in deploy/web=40, or give --hpa-max");
    }
    std::vector<std::pair<std::string, std::int64_t>> named;
    for (const std::string& text : counts) {
      const std::size_t sign = text.rfind('=');
      const auto replicas = sign != text.npos ? parse_integer(text.substr(sign + 1)) : std::nullopt;
      if (!replicas || *replicas < 0) {
        throw InputError(
            fmt::format("\"{}\" lacks a number of replicas, as in deploy/web=40", text));
      }
      named.emplace_back(text.substr(0, sign), *replicas);
    }
    kube::Scenario& scenario = load_with_choice();
    what_if::ScalePlan plan(scenario.cluster());
    if (at_maximum) plan.add_autoscaled();
    for (const auto& [name, replicas] : named) plan.add(name, default_namespace(), replicas);
    const what_if::Scaling answer = what_if::scale(scenario, plan, choice, saver());
    return conclude(answer, answer.fits());
  }

  std::vector<std::string> counts;
  bool at_maximum = false;
};

struct RightsizeQuestion : WhatIf {
  std::vector<Option> own_options() {
    return {{"--margin", &margin, "Set each request this many percent above the measured usage",
             "PERCENT"},
            emptydir_option(plan.delete_emptydir_data)};
  }

  ExitCode run() {
    constexpr std::int64_t kMostMargin = 100'000;
    const auto percent =
        parse_integer(margin.substr(0, margin.size() - (margin.ends_with('%') ? 1 : 0)));
    if (!percent || *percent < 0 || *percent > kMostMargin) {
      throw InputError(
          fmt::format("--margin: \"{}\" is not a whole percentage from 0 to {}, such as 20", margin,
                      kMostMargin));
    }
    std::vector<kube::PodMetrics> earlier;
    kube::Scenario& scenario = load([&](kube::Input& input) {
      earlier = std::move(input.earlier_usage);
      // Several moments are just what this question is for.
      if (input.has_left_out_snapshots) std::erase_if(input.unchecked, is_about_moments);
    });
    plan.margin = static_cast<double>(*percent);
    plan.earlier_usage = earlier;
    plan.hosts = some_nodes(scenario.cluster());
    const what_if::Rightsizing answer = what_if::rightsize(scenario, plan, saver());
    return conclude(answer, answer.is_safe());
  }

  static bool is_about_moments(const kube::Unchecked& gap) {
    return gap.kind == kube::Unchecked::Kind::kTwoMoments;
  }

  std::string margin = "20";
  what_if::RightsizePlan plan;
};

}  // namespace

std::vector<Command> planning_questions() {
  return {asking<AddNodesQuestion>("add-nodes",
                                   "Which nodes do the pending pods need, and at what price?",
                                   "--types types.yaml -f cluster.yaml -f app.yaml"),
          asking<ScaleQuestion>(
              "scale", "Do workloads fit with these replicas, or at their autoscalers' maximum?",
              "deploy/web=40 -f cluster.yaml"),
          asking<UpgradeQuestion>("upgrade",
                                  "Can a pool's nodes be replaced, and which pods must wait?",
                                  "-l pool=general --max-surge 1 -f cluster.yaml"),
          asking<RightsizeQuestion>("rightsize",
                                    "How much is freed if requests match the measured usage?",
                                    "--margin 30 -f monday.json.gz -f friday.json.gz")};
}

}  // namespace berth::cli
