// The answer about all nodes at once.

#include <algorithm>
#include <map>
#include <set>

#include "console/answers.h"
#include "console/transcript.h"
#include "kube/analysis/node_troubles.h"
#include "kube/report/device_tables.h"
#include "kube/report/reports.h"
#include "kube/report/stranded_report.h"

namespace berth::console {
namespace {

using namespace kube;  // NOLINT(google-build-using-namespace): nearly every name here is of it.

// The node labels that are worth grouping by: those that do not just name each node.
std::vector<std::string> shared_labels(const Cluster& cluster) {
  std::map<Symbol, std::size_t> namesakes;
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    for (const auto& [key, value] : node.labels) namesakes[key] += value == node.name ? 1 : 0;
  }
  std::vector<std::string> names;
  for (const auto& [key, nodes] : namesakes) {
    if (key != kHostnameLabel && nodes != cluster.node_count()) names.push_back(key.str());
  }
  return names;
}

// Writes the figures by which a node or a group is shaded.
class Figures {
 public:
  Figures(const Cluster& cluster, const StrandedGpus& gpus)
      : cluster_(cluster), index_(cluster), gpus_(gpus) {}

  void write(Writer& writer, const std::string& name, const NodeBooks& books,
             std::span<const HostId> hosts) {
    writer.field("name", name).field("pods", books.pods);
    write_amounts(writer, "allocatable", books.allocatable);
    write_amounts(writer, "requested", books.requested);
    write_usage(writer, books.usage ? &*books.usage : nullptr);
    write_device_counts(writer, "deviceModels", count_own_devices(cluster_, index_, books.hosts));
    std::optional<std::int64_t> stranded;
    for (const HostId host : hosts) {
      const auto found = gpus_.by_node.find(cluster_.node(host).name.str());
      if (found != gpus_.by_node.end()) stranded = stranded.value_or(0) + found->second;
    }
    if (stranded) writer.field("strandedMilliGpus", *stranded);
  }

  void write_tile(Writer& writer, HostId host, const NodeBooks& books) {
    const Node& node = cluster_.node(host);
    write(writer, node.name.str(), books, {&host, 1});
    writer.field("unschedulable", node.unschedulable).field("notReady", is_not_ready(node));
  }

  void show_gpus(Page& page, std::span<const HostId> hosts) {
    show_device_totals(page, cluster_, list_devices(cluster_, index_, hosts), /*wide=*/false);
    show_stranded_gpus(page, gpus_, /*wide=*/false);
  }

 private:
  const Cluster& cluster_;
  DeviceIndex index_;
  const StrandedGpus& gpus_;
};

}  // namespace

void Answers::map(Writer& writer, const std::optional<std::string>& label) {
  const Cluster& cluster = desk_.cluster();
  const std::vector<std::string> labels = shared_labels(cluster);
  const std::string& zone = kZoneLabel.str();
  const Symbol key(label.value_or(std::ranges::count(labels, zone) != 0 ? zone : ""));
  const std::vector<HostId> all = cluster.nodes_by_name();
  std::map<std::string, std::vector<HostId>> members;
  for (const HostId host : all) members[group_by_label(cluster.node(host), key)].push_back(host);
  writer.field("by", key.str()).array("labels", labels);
  writer.array("warnings", desk_.scenario().unchecked(),
               [&](const Unchecked& gap) { writer.value(gap.message); });

  const StrandedGpus gpus = find_stranded_gpus(desk_.scenario().engine().view(), all);
  Figures figures(cluster, gpus);
  NodeBooks total;
  writer.array("groups", members, [&](const auto& group) {
    writer.object([&] {
      NodeBooks sum;
      writer.array("nodes", group.second, [&](HostId host) {
        const NodeBooks books = books_of(cluster, host);
        sum += books;
        writer.object([&] { figures.write_tile(writer, host, books); });
      });
      figures.write(writer, group.first, sum, group.second);
      write_amounts(writer.field("meteredNodes", sum.metered_nodes), "metered", sum.metered);
      total += sum;
    });
  });
  writer.key("total").object([&] { write_books(writer, {"", total}); });
  std::set<std::string> gpu_resources;
  for (const auto& [resource, amount] : total.capacity) {
    if (is_gpu(resource)) gpu_resources.insert(resource.str());
  }
  writer.array("gpuResources", gpu_resources);
  write_transcript(writer, "gpus", cluster, [&](Page& page) { figures.show_gpus(page, all); });
}

}  // namespace berth::console
