#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/owners.h"
#include "kube/cluster/pod_claims.h"
#include "kube/report/group_report.h"
#include "kube/report/reports.h"
#include "kube/report/shell_word.h"
#include "kube/report/triage_report.h"

namespace berth::kube {
namespace {

// Indexed by Status, whose first value is kScheduled.
using Counts = std::array<std::int64_t, 6>;

Counts count_by_status(std::span<const Outcome> outcomes) {
  Counts counts{};
  for (const Outcome& outcome : outcomes) ++counts[static_cast<std::size_t>(outcome.status)];
  return counts;
}

bool will_not_start(const Outcome& outcome) { return outcome.host && !outcome.runs(); }

void write_devices(Writer& writer, const Cluster& cluster, const Pod& pod) {
  const std::vector<const ResourceClaim*> claims = all_claims_of(cluster, pod);
  if (claims.empty()) return;
  writer.key("devices").begin_array();
  for (const ResourceClaim* claim : claims) {
    if (!claim->allocation) continue;
    for (const AllocatedDevice& each : claim->allocation->devices) {
      writer.object([&] {
        writer.field("claim", claim->name.str())
            .field("request", each.request.str())
            .field("driver", each.id.driver.str())
            .field("pool", each.id.pool.str())
            .field("device", each.id.device.str());
      });
    }
  }
  writer.end_array();
}

// As in "gpu-0, gpu-1", or for several pods, how many each has.
std::string devices_of(const Cluster& cluster, std::span<const PodId> pods) {
  constexpr std::size_t kMostNamed = 4;
  std::vector<std::string> names;
  std::set<std::size_t> counts;
  for (const PodId id : pods) {
    names.clear();
    for (const ResourceClaim* claim : all_claims_of(cluster, cluster.pod(id))) {
      if (!claim->allocation) continue;
      for (const AllocatedDevice& each : claim->allocation->devices) {
        names.push_back(each.id.device.str());
      }
    }
    counts.insert(names.size());
  }
  if (pods.size() == 1 || *counts.rbegin() == 0) return list_some(names, kMostNamed);
  if (counts.size() == 1) return fmt::format("{} each", names.size());
  return fmt::format("{} to {} each", *counts.begin(), *counts.rbegin());
}

// Before the column of that heading, unless no row has any.
void add_devices_column(Table& table, std::string_view next, std::vector<std::string> devices) {
  if (std::ranges::all_of(devices, &std::string::empty)) return;
  const auto column = std::ranges::find(table.headings, next) - table.headings.begin();
  table.headings.insert(table.headings.begin() + column, "DEVICES");
  for (std::size_t i = 0; i < devices.size(); ++i) {
    table.rows[i].insert(table.rows[i].begin() + column, std::move(devices[i]));
  }
}

void write_outcome(Writer& writer, const Cluster& cluster, const Outcome& outcome, Owners& owners) {
  const Pod& pod = cluster.pod(outcome.pod);
  writer.field("namespace", pod.ns.str())
      .field("name", pod.name)
      .field("owner", owners.of(pod))
      .field_or_null("group", group_reference(pod))
      .field("status", to_string(outcome.status));
  write_node(writer, "node", cluster, outcome.host);
  if (outcome.status == Status::kRejected) writer.field("reason", pod.failure->reason);
  if (will_not_start(outcome)) {
    writer.field("starts", false).field("account", outcome.message.str());
  }
  writer.field("message", outcome.host ? "" : outcome.message.str());
  write_pods(writer, "victims", cluster, outcome.victims);
  writer.field("qosClass", to_string(pod.footprint().qos))
      .field("priority", static_cast<std::int32_t>(pod.priority));
  write_amounts(writer, "requests", pod.footprint().requests);
  write_amounts(writer, "limits", pod.footprint().limits);
  if (outcome.host) write_devices(writer, cluster, pod);
}

void write_outcomes(Writer& writer, const Cluster& cluster, std::span<const Outcome> outcomes) {
  writer.array_in_parts("pods", outcomes.size(),
                        [&](Writer& part, std::size_t first, std::size_t end) {
                          Owners owners(cluster.catalog());
                          for (const Outcome& outcome : outcomes.subspan(first, end - first)) {
                            part.object([&] { write_outcome(part, cluster, outcome, owners); });
                          }
                        });
}

// Replicas with the same fate.
struct Group {
  std::vector<PodId> pods;
  const Outcome* first;
  std::map<HostId, std::size_t> per_node;
};

std::vector<Group> group_replicas(const Cluster& cluster, std::span<const Outcome> outcomes) {
  using Key = std::tuple<Status, Symbol, Symbol, Symbol, Interned<Labels>, Amounts>;
  absl::flat_hash_map<Key, std::size_t> positions;
  std::vector<Group> groups;
  Owners owners(cluster.catalog());
  for (const Outcome& outcome : outcomes) {
    const Pod& pod = cluster.pod(outcome.pod);
    const bool is_bare = pod.controller.empty();
    std::size_t position = groups.size();
    // Pods with neither a controller nor labels have nothing to do with each other.
    if (!is_bare || !pod.labels.empty() || !pod.spec->group.empty()) {
      const Key key{outcome.status,
                    outcome.message,
                    pod.ns,
                    is_bare ? pod.spec->group->key : Symbol(owners.of(pod)),
                    is_bare ? pod.labels : Interned<Labels>(),
                    pod.footprint().requests};
      position = positions.try_emplace(key, position).first->second;
    }
    if (position == groups.size()) groups.push_back({.first = &outcome});
    groups[position].pods.push_back(outcome.pod);
    // A rejected pod has a node that it does not get.
    const bool is_rejected = outcome.status == Status::kRejected;
    if (const auto host = is_rejected ? cluster.find_node(pod.node) : outcome.host) {
      ++groups[position].per_node[*host];
    }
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

std::string headline(std::span<const Outcome> outcomes, const std::string& among) {
  const Counts counts = count_by_status(outcomes);
  const std::int64_t total = std::ssize(outcomes);
  const std::int64_t placed = counts[static_cast<std::size_t>(Status::kScheduled)];
  const std::int64_t stuck = std::ranges::count_if(outcomes, will_not_start);
  const std::string which = among.empty() ? "" : " " + among;
  if (total == 0) {
    return among.empty()
               ? "Nothing to schedule: every pod has a node, and every workload has its pods."
               : fmt::format("Nothing to schedule: no pod{} is waiting.", which);
  }
  if (placed == total && stuck == 0) {
    return total == 1 ? fmt::format("The pod{} has a node.", which)
                      : fmt::format("All {} pods{} have a node.", total, which);
  }
  std::vector<std::string> parts;
  for (std::size_t status = 1; status < counts.size(); ++status) {
    if (counts[status] != 0) {
      parts.push_back(fmt::format("{} {}", counts[status], to_string(static_cast<Status>(status))));
    }
  }
  if (stuck != 0) {
    parts.push_back(fmt::format("{} scheduled but unable to start", stuck));
    return fmt::format("{} of {}{} will run: {}.", placed - stuck, counted(total, "pod"), which,
                       join(parts, ", "));
  }
  return fmt::format("{} of {}{} {} a node: {}.", placed, counted(total, "pod"), which,
                     placed == 1 || total == 1 ? "has" : "have", join(parts, ", "));
}

std::string fate_of(const Cluster& cluster, const Outcome& outcome) {
  if (will_not_start(outcome)) return "will not start";
  if (outcome.status != Status::kRejected) return std::string(to_string(outcome.status));
  return "rejected with " + cluster.pod(outcome.pod).failure->reason;
}

void show_failures(Page& page, const Cluster& cluster, const std::vector<Group>& groups) {
  constexpr std::size_t kMostShown = 12;
  // Workloads that fail for the same reason are listed together.
  std::vector<std::vector<const Group*>> alike;
  absl::flat_hash_map<std::pair<Status, Symbol>, std::size_t> positions;
  for (const Group& group : groups) {
    if (group.first->runs()) continue;
    const auto [entry, added] =
        positions.try_emplace({group.first->status, group.first->message}, alike.size());
    if (added) alike.emplace_back();
    alike[entry->second].push_back(&group);
  }
  std::ranges::stable_sort(alike, std::greater(), [](const std::vector<const Group*>& same) {
    std::size_t pods = 0;
    for (const Group* group : same) pods += group->pods.size();
    return pods;
  });
  for (const std::vector<const Group*>& same :
       std::span(alike).first(std::min(alike.size(), kMostShown))) {
    std::vector<std::string> titles;
    titles.reserve(same.size());
    for (const Group* group : same) {
      const std::string where = group->per_node.empty() ? "" : " on " + nodes_of(cluster, *group);
      titles.push_back(title_of(cluster, *group) + where);
    }
    const Outcome& first = *same.front()->first;
    page.gap();
    page.paragraph(fmt::format("{}: {}", fate_of(cluster, first), list_some(titles, 3)),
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

// A replica whose siblings found a node fits by itself, so its workload is the one to ask about.
void show_next_step(Page& page, const Cluster& cluster, const std::vector<Group>& groups) {
  const auto family = [&](const Group& group) {
    const Pod& pod = cluster.pod(group.pods.front());
    return std::pair(pod.ns, pod.spec);
  };
  absl::flat_hash_set<std::pair<Symbol, Interned<PodSpec>>> placed;
  for (const Group& group : groups) {
    if (group.first->host) placed.insert(family(group));
  }
  const Group* stuck = nullptr;
  for (const Group& group : groups) {
    if (group.first->status != Status::kUnschedulable) continue;
    if (stuck == nullptr || placed.contains(family(*stuck))) stuck = &group;
  }
  if (stuck == nullptr) return;
  const Pod& pod = cluster.pod(stuck->pods.front());
  const bool has_siblings = placed.contains(family(*stuck));
  std::string name = group_reference(pod);
  if (name.empty()) {
    name = has_siblings && !pod.controller.empty() ? owner_reference(cluster.catalog(), pod)
                                                   : pod.full_name();
  }
  page.gap();
  page.paragraph(fmt::format("`berth explain {}` says what would make it fit.", shell_word(name)),
                 Tone::kFaint);
  if (!has_siblings) return;
  page.paragraph("`berth what-if add-nodes --like NODE` says how many more nodes it would take.",
                 Tone::kFaint);
}

std::vector<ResourceName> extended_columns(const Cluster& cluster,
                                           std::span<const Outcome> outcomes, std::size_t most) {
  Amounts requested;
  for (const Outcome& outcome : outcomes) {
    for (const auto& [resource, amount] : cluster.pod(outcome.pod).footprint().requests) {
      if (!resource.is_built_in()) requested.at(resource) = amount;
    }
  }
  std::vector<ResourceName> resources = extended_resources(requested);
  resources.resize(std::min(resources.size(), most));
  return resources;
}

void show(Page& page, const Cluster& cluster, std::span<const Outcome> outcomes) {
  const std::vector<Group> groups = group_replicas(cluster, outcomes);
  show_failures(page, cluster, groups);
  const std::vector<ResourceName> extended =
      extended_columns(cluster, outcomes, kMostExtendedColumns);
  Table placed{{"POD", ">CPU", ">MEMORY"}};
  for (const ResourceName& resource : extended) placed.headings.push_back(">" + resource.str());
  placed.headings.emplace_back("NODE");
  std::vector<std::string> devices;
  for (const Group& group : groups) {
    if (!group.first->runs()) continue;
    const Amounts& requests = cluster.pod(group.pods.front()).footprint().requests;
    std::vector<Cell> row{title_of(cluster, group), describe_amount(kCpu, requests[kCpu]),
                          describe_amount(kMemory, requests[kMemory])};
    for (const ResourceName& resource : extended) {
      row.emplace_back(describe_amount(resource, requests[resource]));
    }
    row.emplace_back(nodes_of(cluster, group));
    placed.add(std::move(row));
    devices.push_back(devices_of(cluster, group.pods));
  }
  add_devices_column(placed, "NODE", std::move(devices));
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
               {std::string(to_string(outcome.status)), outcome.runs() ? Tone::kGood : Tone::kBad},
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

// The messages that follow say as much about a few pods that were never tried on the nodes.
bool adds_something(std::span<const Holdup> holdups) {
  constexpr std::int64_t kFewPods = 9;
  return pods_in(holdups) > kFewPods || std::ranges::any_of(holdups, [](const Holdup& each) {
           return each.cause.is_about_placement();
         });
}

// For -o wide. CSV uses every_pod(), so that its columns are the same for any input.
Table every_pod_with_extended(const Cluster& cluster, std::span<const Outcome> outcomes) {
  constexpr std::size_t kMostColumns = 10;
  Table table = every_pod(cluster, outcomes);
  auto column = std::ranges::find(table.headings, "VICTIMS") - table.headings.begin();
  for (const ResourceName& resource : extended_columns(cluster, outcomes, kMostColumns)) {
    table.headings.insert(table.headings.begin() + column, ">" + resource.str());
    for (std::size_t i = 0; i < outcomes.size(); ++i) {
      const Amount amount = cluster.pod(outcomes[i].pod).footprint().requests[resource];
      table.rows[i].insert(table.rows[i].begin() + column, spell_amount(resource, amount));
    }
    ++column;
  }
  std::vector<std::string> devices;
  for (const Outcome& outcome : outcomes) {
    devices.push_back(outcome.host ? devices_of(cluster, {&outcome.pod, 1}) : "");
  }
  add_devices_column(table, "VICTIMS", std::move(devices));
  return table;
}

}  // namespace

Report schedule_report(const Cluster& cluster, std::span<const Outcome> outcomes,
                       std::span<const Holdup> holdups, std::string among) {
  return {
      .write =
          [&cluster, outcomes, holdups](Writer& writer) {
            write_outcomes(writer, cluster, outcomes);
            const Counts counts = count_by_status(outcomes);
            writer.key("summary").object([&] {
              for (std::size_t status = 0; status < counts.size(); ++status) {
                if (counts[status] != 0) {
                  writer.field(to_string(static_cast<Status>(status)), counts[status]);
                }
              }
            });
            write_holdups(writer, holdups);
            write_groups(writer, fates_of_groups(cluster, outcomes));
          },
      .show =
          [&cluster, outcomes, holdups, among = std::move(among)](Page& page, bool wide) {
            page.paragraph(headline(outcomes, among), Tone::kStrong);
            if (adds_something(holdups)) show_holdups(page, holdups, wide);
            show_groups(page, fates_of_groups(cluster, outcomes), wide);
            if (!wide || outcomes.empty()) return show(page, cluster, outcomes);
            page.gap();
            page.table(every_pod_with_extended(cluster, outcomes));
          },
      .tabulate = [&cluster, outcomes] { return every_pod(cluster, outcomes); },
  };
}

}  // namespace berth::kube
