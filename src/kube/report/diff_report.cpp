#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/analysis/difference.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

using Totals = Difference::Totals;

template <typename Change>
std::string_view change_of(const Change& each) {
  if (each.before == nullptr) return "added";
  return each.after == nullptr ? "removed" : "changed";
}

template <typename Change, typename Fields>
void write_sides(Writer& writer, const Change& each, Fields fields) {
  writer.field("change", change_of(each));
  for (const auto& [key, side] :
       {std::pair("before", each.before), std::pair("after", each.after)}) {
    if (side == nullptr) {
      writer.key(key).null();
    } else {
      writer.key(key).object([&, entry = side] { fields(*entry); });
    }
  }
}

void write_totals(Writer& writer, std::string_view key, const Totals& totals) {
  writer.key(key).object([&] {
    writer.field("nodes", totals.nodes).field("emptyNodes", totals.empty_nodes);
    writer.field("pods", totals.pods).field("pending", totals.pending);
    write_amounts(writer, "allocatable", totals.allocatable);
    write_amounts(writer, "requested", totals.requested);
    write_amounts(writer, "free", totals.free);
    write_amounts(writer, "largestFree", totals.largest);
    writer.field("usualPodsThatFit", totals.usual_pods);
    write_amounts(writer, "fragments", totals.fragments);
    writer.field("strandedMilliGpus", totals.stranded_gpus);
  });
}

void write_changed_nodes(Writer& writer, std::span<const Difference::OfNode> nodes) {
  writer.array("nodes", nodes, [&](const Difference::OfNode& node) {
    writer.object([&] {
      writer.field("name", node.name.str());
      write_sides(writer, node, [&](const Portrait::NodeEntry& entry) {
        writer.field("pods", entry.pods).field("freeDevices", entry.free_devices);
        write_amounts(writer, "allocatable", entry.node.allocatable);
        write_amounts(writer, "requested", entry.requested);
      });
      writer.array("changes", node.changes);
    });
  });
}

void write_changed_workloads(Writer& writer, std::span<const Difference::OfWorkload> workloads) {
  writer.array("workloads", workloads, [&](const Difference::OfWorkload& workload) {
    writer.object([&] {
      writer.field("object", workload.object);
      write_sides(writer, workload, [&](const Portrait::WorkloadEntry& entry) {
        writer.field("placed", entry.placed).field("pending", entry.pending);
        writer.field("nodes", entry.nodes.size());
        write_amounts(writer, "requests", entry.requests);
        writer.array("images", entry.images, [&](const Symbol& each) { writer.value(each.str()); });
      });
      writer.field("moved", workload.moved);
    });
  });
}

void write_difference(Writer& writer, const Difference& difference) {
  writer.field("changed", !difference.empty());
  write_changed_nodes(writer, difference.nodes);
  write_changed_workloads(writer, difference.workloads);
  writer.array("findings", difference.findings, [&](const Difference::OfFinding& each) {
    const Finding& finding = *each.finding;
    writer.object([&] {
      writer.field("change", each.is_new ? "added" : "removed")
          .field("kind", to_string(finding.kind));
      writer.field("severity", to_string(severity_of(finding.kind)));
      writer.field("object", finding.object).field("message", finding.message);
    });
  });
  writer.array("nowPending", difference.now_pending);
  writer.array("noLongerPending", difference.no_longer_pending);
  write_amounts(writer, "usualPod", difference.usual_pod);
  write_totals(writer, "before", difference.before);
  write_totals(writer, "after", difference.after);
}

// "3 -> 5", or just the one value.
std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? after : before + " -> " + after;
}

// Of one figure of both sides. A side that lacks the object has a dash.
template <typename Change, typename Figure>
std::string both_sides(const Change& each, Figure figure) {
  return from_to(each.before != nullptr ? figure(*each.before) : "-",
                 each.after != nullptr ? figure(*each.after) : "-");
}

Table totals_table(const Difference& difference, bool wide) {
  const Totals& before = difference.before;
  const Totals& after = difference.after;
  Table table{{"", ">BEFORE", ">AFTER"}};
  const auto add = [&](std::string title, std::string old, std::string now, bool is_always_shown) {
    const Tone tone = old == now ? Tone::kFaint : Tone::kPlain;
    if (old != now || is_always_shown || wide) {
      table.add({{std::move(title), tone}, {old, tone}, {now, tone}});
    }
  };
  const auto count = [&](std::string title, std::int64_t Totals::* figure, bool is_always_shown) {
    add(std::move(title), std::to_string(before.*figure), std::to_string(after.*figure),
        is_always_shown);
  };
  const auto amounts = [&](std::string_view title, Amounts Totals::* figure) {
    Amounts all = before.*figure;
    all.fill_from(after.*figure);
    for (const auto& [resource, amount] : all) {
      if (resource == kPods) continue;
      add(fmt::format(fmt::runtime(title), resource.str()),
          describe_amount(resource, (before.*figure)[resource]),
          describe_amount(resource, (after.*figure)[resource]), resource.is_compute());
    }
  };
  count("nodes", &Totals::nodes, true);
  count("empty nodes", &Totals::empty_nodes, false);
  count("pods on nodes", &Totals::pods, true);
  count("pending pods", &Totals::pending, true);
  amounts("free {}", &Totals::free);
  amounts("most free {} on one node", &Totals::largest);
  if (!difference.usual_pod.empty()) {
    count("room for pods of " + describe(difference.usual_pod), &Totals::usual_pods, true);
    amounts("free {} that those cannot use", &Totals::fragments);
  }
  const auto gpus = [](std::int64_t thousandths) {
    return fmt::format("{:.1f}", static_cast<double>(thousandths) / 1000);
  };
  if (before.stranded_gpus + after.stranded_gpus != 0) {
    add("stranded GPUs", gpus(before.stranded_gpus), gpus(after.stranded_gpus), true);
  }
  return table;
}

// Those that have come, gone or changed in themselves are first.
Table changed_nodes_table(std::vector<Difference::OfNode> nodes) {
  std::ranges::stable_partition(nodes, [](const Difference::OfNode& each) {
    return each.before == nullptr || each.after == nullptr || !each.changes.empty();
  });
  Table table{{"NODE", "PODS", "CPU REQUESTED", "MEMORY REQUESTED", "CHANGE"}};
  for (const Difference::OfNode& node : nodes) {
    const auto requested = [&](const ResourceName& resource) {
      return both_sides(node, [&](const auto& each) {
        return describe_amount(resource, each.requested[resource]);
      });
    };
    const std::string_view change = change_of(node);
    table.add({node.name.str(),
               both_sides(node, [](const auto& each) { return std::to_string(each.pods); }),
               requested(kCpu), requested(kMemory),
               change == "changed" ? join(node.changes, "; ") : std::string(change)});
  }
  return table;
}

Table changed_workloads_table(std::span<const Difference::OfWorkload> workloads) {
  Table table{{"WORKLOAD", "PODS", "PENDING", "CPU", "MEMORY", "CHANGE"}};
  for (const Difference::OfWorkload& workload : workloads) {
    const auto requests = [&](const ResourceName& resource) {
      return both_sides(workload, [&](const auto& each) {
        return describe_amount(resource, each.requests[resource]);
      });
    };
    std::vector<std::string> changes;
    if (change_of(workload) != "changed") {
      changes.emplace_back(change_of(workload));
    } else if (workload.before->images != workload.after->images) {
      changes.emplace_back("other images");
    }
    if (workload.moved != 0) changes.push_back(fmt::format("{} moved", workload.moved));
    table.add({workload.object,
               both_sides(workload, [](const auto& each) { return std::to_string(each.placed); }),
               both_sides(workload, [](const auto& each) { return std::to_string(each.pending); }),
               requests(kCpu), requests(kMemory), join(changes, "; ")});
  }
  return table;
}

Table changed_findings_table(std::span<const Difference::OfFinding> findings) {
  Table table{{"FINDING", "KIND", "OBJECT", "MESSAGE"}};
  for (const auto& [finding, is_new] : findings) {
    table.add({{is_new ? "new" : "gone", is_new ? Tone::kBad : Tone::kGood},
               std::string(to_string(finding->kind)),
               finding->object,
               finding->message});
  }
  return table;
}

void show_difference(Page& page, const Difference& difference, bool wide) {
  if (difference.empty() && !wide) return;
  page.gap();
  page.table(totals_table(difference, wide));
  const auto show = [&](Table table, std::string_view noun) {
    if (table.rows.empty()) return;
    page.gap();
    show_table(page, std::move(table), wide, noun);
  };
  show(changed_findings_table(difference.findings), "findings");
  show(changed_nodes_table(difference.nodes), "nodes");
  show(changed_workloads_table(difference.workloads), "workloads");
  const std::vector<std::string>& pending = difference.now_pending;
  if (pending.empty()) return;
  page.gap();
  page.paragraph("Now pending: " + list_some(pending, wide ? pending.size() : 5), Tone::kBad, 0, 2);
}

Table difference_csv(const Difference& difference) {
  Table table{{"OBJECT", "CHANGE", "PODS", "DETAILS"}};
  for (const Difference::OfNode& node : difference.nodes) {
    table.add({"node/" + node.name.str(), std::string(change_of(node)),
               both_sides(node, [](const auto& each) { return std::to_string(each.pods); }),
               join(node.changes, "; ")});
  }
  for (const Difference::OfWorkload& workload : difference.workloads) {
    table.add({workload.object, std::string(change_of(workload)),
               both_sides(workload, [](const auto& each) { return std::to_string(each.placed); }),
               both_sides(workload, [](const auto& each) { return describe(each.requests); })});
  }
  for (const auto& [finding, is_new] : difference.findings) {
    table.add({finding->object, is_new ? "new finding" : "finding gone", "", finding->message});
  }
  return table;
}

std::string summary_of_difference(const Difference& difference) {
  if (difference.empty()) return "Nothing has changed in the books.";
  const Totals& before = difference.before;
  const Totals& after = difference.after;
  std::vector<std::string> clauses;
  const auto compare = [&](std::string_view what, const std::string& old, const std::string& now) {
    if (old != now) clauses.push_back(fmt::format("{} from {} to {}", what, old, now));
  };
  compare("nodes", std::to_string(before.nodes), std::to_string(after.nodes));
  compare("pending pods", std::to_string(before.pending), std::to_string(after.pending));
  compare("free cpu", describe_amount(kCpu, before.free[kCpu]),
          describe_amount(kCpu, after.free[kCpu]));
  compare("empty nodes", std::to_string(before.empty_nodes), std::to_string(after.empty_nodes));
  const std::int64_t fresh =
      std::ranges::count(difference.findings, true, &Difference::OfFinding::is_new);
  if (fresh != 0) clauses.push_back(counted(fresh, "new finding"));
  return fmt::format("{} and {} have changed{}{}.", counted(std::ssize(difference.nodes), "node"),
                     counted(std::ssize(difference.workloads), "workload"),
                     clauses.empty() ? "" : ": ", join(clauses, ", "));
}

}  // namespace

Report diff_report(const Difference& difference) {
  const std::string summary = summary_of_difference(difference);
  return {.write =
              [&, summary](Writer& writer) {
                writer.field("summary", summary);
                write_difference(writer, difference);
              },
          .show =
              [&, summary](Page& page, bool wide) {
                page.paragraph(summary, Tone::kStrong);
                show_difference(page, difference, wide);
              },
          .tabulate = [&] { return difference_csv(difference); }};
}

}  // namespace berth::kube
