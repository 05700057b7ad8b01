#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/kubelet.h"
#include "kube/report/device_tables.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

struct Resident {
  const Pod* pod;
  // From 1. nullopt for a critical pod, which the kubelet never evicts.
  std::optional<std::size_t> eviction_rank;
};

std::vector<Resident> residents_of(const Cluster& cluster, HostId host) {
  std::vector<Resident> residents;
  for (const PodId id : eviction_order(cluster, host)) {
    residents.push_back({&cluster.pod(id), residents.size() + 1});
  }
  std::vector<PodId> all(cluster.pods_on(host).begin(), cluster.pods_on(host).end());
  std::ranges::sort(all);
  for (const PodId id : all) {
    if (cluster.pod(id).is_critical()) residents.push_back({&cluster.pod(id)});
  }
  return residents;
}

std::string state_of(const Pod& pod, std::optional<Timestamp> now) {
  if (pod.assumed) return "Assumed";
  if (!pod.is_terminating()) {
    return pod.origin == Origin::kCluster ? std::string(to_string(pod.phase)) : "New";
  }
  return now > pod.deadline ? "Terminating, overdue" : "Terminating";
}

std::string sources_of(const PodSpec& spec) {
  const std::string cpu = request_source(spec, kCpu);
  const std::string memory = request_source(spec, kMemory);
  std::string text = cpu == memory || memory.empty() ? cpu
                     : cpu.empty()                   ? memory
                                   : fmt::format("cpu: {}, memory: {}", cpu, memory);
  return spec.overhead.empty() ? text : text + " + overhead";
}

void write_resident(Writer& writer, const Cluster& cluster, const Resident& resident,
                    std::optional<Timestamp> now) {
  const Pod& pod = *resident.pod;
  writer.field("pod", pod.full_name())
      .field("state", state_of(pod, now))
      .field("qosClass", to_string(pod.footprint().qos));
  writer.field("priority", static_cast<std::int32_t>(pod.priority))
      .field("evictionRank", resident.eviction_rank);
  write_amounts(writer, "requests", pod.footprint().requests);
  write_amounts(writer, "limits", pod.footprint().limits);
  const Amounts* usage = usage_of(cluster, pod);
  write_usage(writer, usage);
  writer.key("requestsSetBy").object([&] {
    for (const auto& [resource, amount] : pod.footprint().requests) {
      writer.field(resource.str(), request_source(*pod.spec, resource));
    }
  });
}

std::vector<DeviceEntry> devices_of(const Cluster& cluster, HostId host) {
  DeviceIndex index(cluster);
  return list_devices(cluster, index, {&host, 1});
}

void write_details(Writer& writer, const Cluster& cluster, HostId host,
                   std::optional<Timestamp> now) {
  const Node& node = cluster.node(host);
  const NamedBooks row{node.name.str(), books_of(cluster, host)};
  write_books(writer, row);
  write_amounts(writer, "largestPod", largest_pod(row.books));
  writer.field("unschedulable", node.unschedulable).key("conditions").object([&] {
    for (const auto& [type, status] : node.conditions) writer.field(type.str(), status.str());
  });
  writer.key("labels").object([&] {
    for (const auto& [key, value] : node.labels) writer.field(key.str(), value.str());
  });
  writer.array("taints", *node.taints, [&](const Taint& taint) { writer.value(taint.str()); });
  const std::vector<DeviceEntry> devices = devices_of(cluster, host);
  write_device_counts(writer, "deviceModels", count_by_model(devices));
  write_device_list(writer, cluster, devices);
  writer.array("residents", residents_of(cluster, host), [&](const Resident& resident) {
    writer.object([&] { write_resident(writer, cluster, resident, now); });
  });
}

Table pods_table(const Cluster& cluster, HostId host, std::optional<Timestamp> now, bool wide,
                 std::size_t most_extended) {
  const bool has_usage = !cluster.catalog().all<PodMetrics>().empty();
  Table table{{">EVICT", "POD", "QOS", "STATE", ">CPU", ">MEMORY"}};
  std::vector<ResourceName> extended =
      extended_resources(resources_in(cluster, Account::kUsed, host));
  extended.resize(std::min(extended.size(), most_extended));
  for (const ResourceName& resource : extended) table.headings.push_back(">" + resource.str());
  if (has_usage) table.headings.insert(table.headings.end(), {">CPU USED", ">MEM USED"});
  if (wide) table.headings.insert(table.headings.end(), {">CPU LIMIT", ">MEM LIMIT", ">PRIORITY"});
  table.headings.emplace_back("SET BY");
  for (const auto& [pod, rank] : residents_of(cluster, host)) {
    std::vector<Cell> row{
        rank ? std::to_string(*rank) : "never",
        pod->full_name(),
        std::string(to_string(pod->footprint().qos)),
        {state_of(*pod, now), pod->is_terminating() ? Tone::kWarning : Tone::kPlain}};
    const auto add = [&](const Amounts* amounts) {
      for (const ResourceName& resource : {kCpu, kMemory}) {
        row.emplace_back(amounts != nullptr ? describe_amount(resource, (*amounts)[resource])
                                            : "-");
      }
    };
    add(&pod->footprint().requests);
    for (const ResourceName& resource : extended) {
      row.emplace_back(describe_amount(resource, pod->footprint().requests[resource]));
    }
    if (has_usage) add(usage_of(cluster, *pod));
    if (wide) add(&pod->footprint().limits);
    if (wide) row.emplace_back(std::to_string(static_cast<std::int32_t>(pod->priority)));
    row.emplace_back(sources_of(*pod->spec));
    table.add(std::move(row));
  }
  return table;
}

void show(Page& page, const Cluster& cluster, HostId host, std::optional<Timestamp> now,
          bool wide) {
  const Node& node = cluster.node(host);
  const NodeBooks books = books_of(cluster, host);
  const Amounts room = largest_pod(books);
  page.paragraph(
      fmt::format("{} holds {}. {}", node.name.str(), counted(books.pods, "pod"),
                  room.empty() ? "It has no place for another."
                               : fmt::format("The largest that still fits: {}.", describe(room))),
      Tone::kStrong);
  std::vector<std::string> conditions;
  conditions.reserve(node.conditions.size() + 1);
  for (const auto& [type, status] : node.conditions) {
    conditions.push_back(type.str() + "=" + status.str());
  }
  if (node.unschedulable) conditions.emplace_back("cordoned");
  std::vector<std::string> taints;
  for (const Taint& taint : *node.taints) taints.push_back(taint.str());
  page.paragraph("Conditions: " + (conditions.empty() ? "none" : join(conditions, ", ")),
                 Tone::kPlain, 0, 2);
  page.paragraph("Taints: " + (taints.empty() ? "none" : join(taints, ", ")), Tone::kPlain, 0, 2);
  if (wide) {
    page.paragraph("Labels: " + Selector::from_labels(node.labels).str(), Tone::kPlain, 0, 2);
  }
  page.gap();
  page.table(resources_table(books, page.on_terminal()));
  show_other_counts(page, books);
  show_device_list(page, cluster, devices_of(cluster, host), wide);
  if (books.pods == 0) return;
  page.heading(
      "Requests of its pods, in the order in which the kubelet would evict them for memory");
  page.table(pods_table(cluster, host, now, wide, kMostExtendedColumns));
  if (cluster.catalog().all<PodMetrics>().empty()) {
    page.paragraph(
        "Without PodMetrics, the order assumes that each pod uses all that its limit allows.",
        Tone::kFaint);
  }
}

}  // namespace

Report node_report(const Cluster& cluster, HostId host, std::optional<Timestamp> now) {
  return {
      .write =
          [&cluster, host, now](Writer& writer) {
            writer.key("nodes")
                .begin_array()
                .object([&] { write_details(writer, cluster, host, now); })
                .end_array();
          },
      .show = [&cluster, host, now](Page& page,
                                    bool wide) { show(page, cluster, host, now, wide); },
      .tabulate = [&cluster, host,
                   now] { return pods_table(cluster, host, now, true, /*most_extended=*/0); },
  };
}

}  // namespace berth::kube
