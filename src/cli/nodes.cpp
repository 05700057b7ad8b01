#include "cli/kube_commands.h"
#include "cli/question.h"
#include "cli/terminal.h"
#include "kube/analysis/lookup.h"
#include "kube/report/reports.h"

namespace berth::cli {
namespace {

void warn_if_unknown(const kube::Cluster& cluster, const Symbol& label) {
  const kube::KnownLabels known = kube::KnownLabels::of_nodes(cluster);
  const kube::Selector selector{{{label, kube::Operator::kExists}}};
  if (const kube::Requirement* unmet = known.first_unmet(selector)) {
    report_warning("--by: no node has the label " + label.str() + known.hint_for(*unmet));
  }
}

struct Nodes : Question {
  ExitCode run() {
    kube::Scenario& scenario = load();
    const kube::Cluster& cluster = scenario.cluster();
    if (!name.empty()) {
      print(kube::node_report(cluster, kube::resolve_node(cluster, name), scenario.now()));
      return ExitCode::kYes;
    }
    const std::vector<HostId> hosts = selected_nodes(cluster);
    std::vector<kube::NamedBooks> rows;
    kube::NodeBooks total;
    for (const HostId host : hosts) {
      total += rows.emplace_back(kube::NamedBooks{cluster.node(host).name.str(),
                                                  kube::books_of(cluster, host)})
                   .books;
    }
    if (!by.empty()) {
      if (by != "namespace") warn_if_unknown(cluster, Symbol(by));
      rows.clear();
      for (auto& [value, books] : by == "namespace"
                                      ? kube::books_by_namespace(cluster, hosts)
                                      : kube::books_by_label(cluster, hosts, Symbol(by))) {
        rows.push_back({value, std::move(books)});
      }
    }
    if (sort_by.ends_with("-usage") && !total.usage) {
      report_warning("--sort-by " + sort_by + " has no effect: the input holds no metrics");
    }
    if (sort_by != "name") kube::sort_fullest_first(rows, sort_by);
    print(kube::nodes_report(rows, total, by,
                             kube::find_stranded_gpus(scenario.engine().view(), hosts)));
    return ExitCode::kYes;
  }

  std::string name;
  std::string by;
  std::string sort_by = "name";
};

}  // namespace

Command nodes_command() {
  const auto nodes = std::make_shared<Nodes>();
  Command command{.name = "nodes",
                  .summary = "Show the allocatable, requested and used resources of each node.",
                  .example = "berth nodes -f cluster.yaml --by topology.kubernetes.io/zone",
                  .options = nodes->options(Question::Selects::kNodes),
                  .run = [nodes] { return nodes->run(); }};
  command.options.insert(
      command.options.end(),
      {
          {"NAME", &nodes->name, "Show only this node, with its conditions, taints and pods"},
          {"--by,--group-by", &nodes->by,
           "Show totals for each value of this node label, or for each `namespace`", "LABEL"},
          {"--sort-by,--sort", &nodes->sort_by,
           "`name`, a resource such as `cpu`, or its usage such as `cpu-usage`. The fullest node "
           "comes first",
           "KEY"},
      });
  return command;
}

}  // namespace berth::cli
