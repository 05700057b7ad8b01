#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/ownership.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

using Counts = std::array<std::int64_t, 6>;

Counts count_by_status(std::span<const Outcome> outcomes) {
  Counts counts{};
  for (const Outcome& outcome : outcomes) ++counts[static_cast<std::size_t>(outcome.status)];
  return counts;
}

void write_outcome(Writer& writer, const Cluster& cluster, const Outcome& outcome) {
  const Pod& pod = cluster.pod(outcome.pod);
  writer.field("namespace", pod.ns.str())
      .field("name", pod.name)
      .field("status", to_string(outcome.status));
  write_node(writer, "node", cluster, outcome.host);
  if (outcome.status == Status::kRejected) writer.field("reason", pod.failure->reason);
  writer.field("message", outcome.message.str());
  write_pods(writer, "victims", cluster, outcome.victims);
  writer.field("qosClass", to_string(pod.footprint().qos))
      .field("priority", static_cast<std::int32_t>(pod.priority));
  write_amounts(writer, "requests", pod.footprint().requests);
  write_amounts(writer, "limits", pod.footprint().limits);
}

// Replicas with the same fate.
struct Group {
  std::vector<PodId> pods;
  const Outcome* first;
  std::map<HostId, std::size_t> per_node;
};

std::vector<Group> group_replicas(const Cluster& cluster, std::span<const Outcome> outcomes) {
  using Key = std::tuple<Status, Symbol, Symbol, Interned<Controller>, Interned<Labels>, Amounts>;
  absl::flat_hash_map<Key, std::size_t> positions;
  std::vector<Group> groups;
  for (const Outcome& outcome : outcomes) {
    const Pod& pod = cluster.pod(outcome.pod);
    const bool is_bare = pod.controller.empty();
    std::size_t position = groups.size();
    // Pods with neither a controller nor labels have nothing to do with each other.
    if (!is_bare || !pod.labels.empty()) {
      const Key key{outcome.status,
                    outcome.message,
                    pod.ns,
                    pod.controller,
                    is_bare ? pod.labels : Interned<Labels>(),
                    pod.footprint().requests};
      position = positions.try_emplace(key, position).first->second;
    }
    if (position == groups.size()) groups.push_back({.first = &outcome});
    groups[position].pods.push_back(outcome.pod);
    if (outcome.host) ++groups[position].per_node[*outcome.host];
  }
  return groups;
}

std::string title_of(const Cluster& cluster, const Group& group) {
  const Pod& pod = cluster.pod(group.pods.front());
  if (group.pods.size() == 1) return pod.full_name();
  if (pod.controller.empty()) {
    return fmt::format("{} and {} alike", pod.full_name(), group.pods.size() - 1);
  }
  return fmt::format("{} ({} pods)", owner_reference(cluster.catalog(), pod), group.pods.size());
}

std::string nodes_of(const Cluster& cluster, const Group& group) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  for (const auto& [host, pods] : group.per_node) {
    const std::string& name = cluster.node(host).name.str();
    names.push_back(pods == 1 ? name : fmt::format("{} x{}", name, pods));
  }
  return list_some(names, kMostNamed);
}

std::string headline(const Counts& counts, std::int64_t total) {
  if (total == 0) {
    return "Nothing to schedule: every pod has a node, and every workload has its pods.";
  }
  if (counts[0] == total) {
    return total == 1 ? "The pod has a node." : fmt::format("All {} pods have a node.", total);
  }
  std::vector<std::string> parts;
  for (std::size_t status = 1; status < counts.size(); ++status) {
    if (counts[status] != 0) {
      parts.push_back(fmt::format("{} {}", counts[status], to_string(static_cast<Status>(status))));
    }
  }
  return fmt::format("{} of {} {} a node: {}.", counts[0], counted(total, "pod"),
                     counts[0] == 1 || total == 1 ? "has" : "have", join(parts, ", "));
}

void show_failures(Page& page, const Cluster& cluster, const std::vector<Group>& groups) {
  constexpr std::size_t kMostShown = 12;
  // Workloads that fail for the same reason are listed together.
  std::vector<std::vector<const Group*>> alike;
  absl::flat_hash_map<std::pair<Status, Symbol>, std::size_t> positions;
  for (const Group& group : groups) {
    if (group.first->host) continue;
    const auto [entry, added] =
        positions.try_emplace({group.first->status, group.first->message}, alike.size());
    (added ? alike.emplace_back() : alike[entry->second]).push_back(&group);
  }
  for (const std::vector<const Group*>& same :
       std::span(alike).first(std::min(alike.size(), kMostShown))) {
    std::vector<std::string> titles;
    titles.reserve(same.size());
    for (const Group* group : same) titles.push_back(title_of(cluster, *group));
    const Outcome& first = *same.front()->first;
    const std::string reason =
        first.status == Status::kRejected ? " with " + cluster.pod(first.pod).failure->reason : "";
    page.gap();
    page.paragraph(fmt::format("{}{}: {}", to_string(first.status), reason, list_some(titles, 3)),
                   first.status == Status::kGated ? Tone::kWarning : Tone::kBad, 0, 2);
    page.paragraph(first.message.str(), Tone::kPlain, 2);
  }
  if (alike.size() > kMostShown) {
    page.gap();
    page.paragraph(
        fmt::format("and {} more reasons; -o wide shows every pod", alike.size() - kMostShown),
        Tone::kFaint);
  }
}

// Names in files have passed no API server, and the user may well paste the command.
std::string shell_word(std::string_view text) {
  constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyz0123456789-./";
  if (text.find_first_not_of(kPlain) == std::string_view::npos) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return word + "'";
}

// `explain` decides before any other waiting pod is placed. So it sees nothing wrong with a replica
// whose siblings found a node.
void show_next_step(Page& page, const Cluster& cluster, const std::vector<Group>& groups) {
  const auto family = [&](const Group& group) {
    const Pod& pod = cluster.pod(group.pods.front());
    return std::pair(pod.ns, pod.spec);
  };
  absl::flat_hash_set<std::pair<Symbol, Interned<PodSpec>>> placed;
  for (const Group& group : groups) {
    if (group.first->host) placed.insert(family(group));
  }
  std::string step;
  for (const Group& group : groups) {
    if (group.first->status != Status::kUnschedulable) continue;
    if (placed.contains(family(group))) {
      step = "`berth what-if add-nodes --like NODE` says how many more nodes it would take.";
      continue;
    }
    step = fmt::format("`berth explain {}` says what would make it fit.",
                       shell_word(cluster.pod(group.pods.front()).full_name()));
    break;
  }
  if (step.empty()) return;
  page.gap();
  page.paragraph(step, Tone::kFaint);
}

void show(Page& page, const Cluster& cluster, std::span<const Outcome> outcomes) {
  const std::vector<Group> groups = group_replicas(cluster, outcomes);
  show_failures(page, cluster, groups);
  Table placed{{"POD", ">CPU", ">MEMORY", "NODE"}};
  for (const Group& group : groups) {
    if (!group.first->host) continue;
    const Amounts& requests = cluster.pod(group.pods.front()).footprint().requests;
    placed.add({title_of(cluster, group), describe_amount(kCpu, requests[kCpu]),
                describe_amount(kMemory, requests[kMemory]), nodes_of(cluster, group)});
  }
  Table evicted{{"PREEMPTOR", "NODE", "VICTIMS"}};
  for (const Outcome& outcome : outcomes) {
    if (outcome.victims.empty() || !outcome.host) continue;
    evicted.add({cluster.pod(outcome.pod).full_name(),
                 cluster.node(*outcome.host).name.str(),
                 {list_pods(cluster, outcome.victims, 5), Tone::kWarning}});
  }
  for (Table* table : {&placed, &evicted}) {
    if (table->rows.empty()) continue;
    page.gap();
    show_table(page, std::move(*table), false, "rows");
  }
  show_next_step(page, cluster, groups);
}

Table every_pod(const Cluster& cluster, std::span<const Outcome> outcomes) {
  Table table{{"NAMESPACE", "NAME", "STATUS", "NODE", "QOS", ">PRIORITY", ">CPU", ">MEMORY",
               "VICTIMS", "MESSAGE"}};
  for (const Outcome& outcome : outcomes) {
    const Pod& pod = cluster.pod(outcome.pod);
    const Footprint& footprint = pod.footprint();
    table.add({pod.ns.str(),
               pod.name,
               {std::string(to_string(outcome.status)), outcome.host ? Tone::kGood : Tone::kBad},
               outcome.host ? cluster.node(*outcome.host).name.str() : "",
               std::string(to_string(footprint.qos)),
               std::to_string(static_cast<std::int32_t>(pod.priority)),
               spell_amount(kCpu, footprint.requests[kCpu]),
               spell_amount(kMemory, footprint.requests[kMemory]),
               list_pods(cluster, outcome.victims, outcome.victims.size()),
               outcome.message.str()});
  }
  return table;
}

}  // namespace

Report schedule_report(const Cluster& cluster, std::span<const Outcome> outcomes) {
  const Counts counts = count_by_status(outcomes);
  return {
      .write =
          [&cluster, outcomes, counts](Writer& writer) {
            writer.array("pods", outcomes, [&](const Outcome& outcome) {
              writer.object([&] { write_outcome(writer, cluster, outcome); });
            });
            writer.key("summary").object([&] {
              for (std::size_t status = 0; status < counts.size(); ++status) {
                if (counts[status] != 0) {
                  writer.field(to_string(static_cast<Status>(status)), counts[status]);
                }
              }
            });
          },
      .show =
          [&cluster, outcomes, counts](Page& page, bool wide) {
            page.paragraph(headline(counts, std::ssize(outcomes)), Tone::kStrong);
            if (!wide || outcomes.empty()) return show(page, cluster, outcomes);
            page.gap();
            page.table(every_pod(cluster, outcomes));
          },
      .tabulate = [&cluster, outcomes] { return every_pod(cluster, outcomes); },
  };
}

}  // namespace berth::kube
