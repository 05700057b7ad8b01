#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "kube/report/device_tables.h"
#include "kube/report/reports.h"
#include "kube/report/stranded_report.h"

namespace berth::kube {
namespace {

// The devices of all nodes, and of each row those that its nodes have to themselves.
struct RowDevices {
  RowDevices(std::span<const NamedBooks> rows, const NodeBooks& total) : by_row(rows.size()) {
    if (total.cluster == nullptr) return;
    DeviceIndex index(*total.cluster);
    all = list_devices(*total.cluster, index, total.hosts);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      by_row[i] = count_own_devices(*total.cluster, index, rows[i].books.hosts);
    }
  }

  std::vector<DeviceEntry> all;
  std::vector<DeviceCounts> by_row;
};

// "3/8", or "-" where there is none.
std::string used_of_all(const DeviceCounts& counts) {
  DeviceCount sum;
  for (const auto& [model, count] : counts) {
    sum.used += count.used;
    sum.total += count.total;
  }
  return counts.empty() ? "-" : fmt::format("{}/{}", sum.used, sum.total);
}

// Every resource that the books have, in the usual order.
std::vector<ResourceName> resources_of(const NodeBooks& books) {
  Amounts all = books.capacity;
  for (const Amounts* more : {&books.allocatable, &books.requested, &books.limits}) {
    all.fill_from(*more);
  }
  std::vector<ResourceName> resources;
  for (const auto& [resource, amount] : all) resources.push_back(resource);
  return resources;
}

Amount requested(const NodeBooks& books, const ResourceName& resource) {
  return resource == kPods ? books.pods : books.requested[resource];
}

Tone tone_of(const NodeBooks& books, const ResourceName& resource) {
  const Amount allocatable = books.allocatable[resource];
  if (requested(books, resource) > allocatable) return Tone::kBad;
  return requested(books, resource) > allocatable - allocatable / 10 ? Tone::kWarning
                                                                     : Tone::kPlain;
}

// Requested, then terminating, then free.
Cell bar(const NodeBooks& books, const ResourceName& resource, int width) {
  const auto cells = [&](Amount amount) {
    const double share = static_cast<double>(amount) /
                         static_cast<double>(std::max<Amount>(books.allocatable[resource], 1));
    return static_cast<int>(std::lround(std::min(share, 1.0) * width));
  };
  const int staying = cells(requested(books, resource) - books.terminating[resource]);
  std::string text;
  for (int i = 0; i < width; ++i) {
    text += i < staying ? "█" : i < cells(requested(books, resource)) ? "▒" : "·";
  }
  return {text, tone_of(books, resource)};
}

std::string with_share(const NodeBooks& books, const ResourceName& resource, Amount amount) {
  return fmt::format("{} {:>4}", describe_amount(resource, amount),
                     percent(amount, books.allocatable[resource]));
}

// Those that are in use, and GPUs even if they are idle.
std::vector<ResourceName> extended_columns(const NodeBooks& total) {
  Amounts shown = total.requested;
  for (const auto& [resource, amount] : total.allocatable) {
    if (is_gpu(resource)) shown.at(resource) = std::max(shown[resource], amount);
  }
  std::vector<ResourceName> resources = extended_resources(shown);
  resources.resize(std::min(resources.size(), kMostExtendedColumns));
  return resources;
}

// "3/8", or "-" where there is none.
std::string out_of_allocatable(const NodeBooks& books, const ResourceName& resource) {
  if (books.requested[resource] == 0 && books.allocatable[resource] == 0) return "-";
  return fmt::format("{}/{}", describe_amount(resource, books.requested[resource]),
                     describe_amount(resource, books.allocatable[resource]));
}

Table overview(std::span<const NamedBooks> rows, const NodeBooks& total, const RowDevices& devices,
               const std::string& grouping, bool bars) {
  const bool by_namespace = grouping == "namespace";
  Table table{{grouping.empty() ? "NODE" : by_namespace ? "NAMESPACE" : grouping}};
  if (!grouping.empty()) table.headings.emplace_back(">NODES");
  table.headings.emplace_back(">PODS");
  for (const std::string name : {"CPU", "MEMORY"}) {
    table.headings.push_back(">" + name + " REQUESTED");
    if (bars) table.headings.emplace_back();
    if (total.usage) table.headings.emplace_back(">USED");
    if (!by_namespace) table.headings.emplace_back(">FREE");
  }
  const std::vector<ResourceName> extended = extended_columns(total);
  for (const ResourceName& resource : extended) table.headings.push_back(">" + resource.str());
  const bool has_devices = !std::ranges::all_of(devices.by_row, &DeviceCounts::empty);
  if (has_devices) table.headings.insert(table.headings.end(), {">DEVICES", "FREE"});
  for (const auto& [name, books] : rows) {
    std::vector<Cell> row{name.empty() ? "(none)" : name};
    if (!grouping.empty()) row.emplace_back(std::to_string(books.nodes));
    row.emplace_back(by_namespace ? std::to_string(books.pods)
                                  : fmt::format("{}/{}", books.pods, books.allocatable[kPods]),
                     tone_of(books, kPods));
    for (const ResourceName& resource : {kCpu, kMemory}) {
      row.emplace_back(with_share(books, resource, books.requested[resource]),
                       tone_of(books, resource));
      if (bars) row.push_back(bar(books, resource, 8));
      if (total.usage) {
        row.emplace_back(books.usage ? percent((*books.usage)[resource], books.metered[resource])
                                     : "-");
      }
      if (!by_namespace) row.emplace_back(describe_amount(resource, books.free[resource]));
    }
    for (const ResourceName& resource : extended) {
      row.emplace_back(out_of_allocatable(books, resource), tone_of(books, resource));
    }
    if (has_devices) {
      const DeviceCounts& counts = devices.by_row[table.rows.size()];
      row.insert(row.end(), {used_of_all(counts), describe(counts, &DeviceCount::free)});
    }
    table.add(std::move(row));
  }
  return table;
}

// A row for each resource and each model of device on each node. `exact` writes the integers that
// JSON has.
Table every_count(std::span<const NamedBooks> rows, const RowDevices& devices,
                  const std::string& grouping, bool exact) {
  Table table{{grouping.empty() ? "NODE" : grouping, "RESOURCE", ">CAPACITY", ">ALLOCATABLE",
               ">REQUESTED", ">LIMITS", ">TERMINATING", ">SCORING", ">USAGE", ">FREE"}};
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto& [name, books] = rows[i];
    for (const ResourceName& resource : resources_of(books)) {
      const auto cell = [&](Amount amount) {
        return exact ? std::to_string(amount) : describe_amount(resource, amount);
      };
      const bool is_compute = resource.is_compute();
      table.add({name, resource.str(), cell(books.capacity[resource]),
                 cell(books.allocatable[resource]), cell(requested(books, resource)),
                 cell(books.limits[resource]), cell(books.terminating[resource]),
                 is_compute ? cell(books.scoring[resource]) : "",
                 is_compute && books.usage ? cell((*books.usage)[resource]) : "",
                 cell(books.free[resource])});
    }
    for (const auto& [model, count] : devices.by_row[i]) {
      table.add({name, model.str(), std::to_string(count.total),
                 std::to_string(count.used + count.free), std::to_string(count.used), "", "", "",
                 "", std::to_string(count.free)});
    }
  }
  return table;
}

std::string largest_that_fits(std::span<const NamedBooks> rows) {
  std::vector<std::string> parts;
  for (const ResourceName& resource : {kCpu, kMemory}) {
    const NamedBooks& roomiest = *std::ranges::max_element(
        rows, {}, [&](const NamedBooks& row) { return largest_pod(row.books)[resource]; });
    const Amounts room = largest_pod(roomiest.books);
    if (room.empty()) return "No node has a place for another pod.";
    std::string part =
        fmt::format("cpu {} with memory {} (on {})", describe_amount(kCpu, room[kCpu]),
                    describe_amount(kMemory, room[kMemory]), roomiest.name);
    if (parts.empty() || parts.front() != part) parts.push_back(std::move(part));
  }
  return fmt::format("The largest pod that still fits, taints aside: {}.", join(parts, ", or "));
}

}  // namespace

void write_books(Writer& writer, const NamedBooks& row) {
  const NodeBooks& books = row.books;
  writer.field("name", row.name).field("pods", books.pods);
  write_amounts(writer, "capacity", books.capacity);
  write_amounts(writer, "allocatable", books.allocatable);
  write_amounts(writer, "requested", books.requested);
  write_amounts(writer, "limits", books.limits);
  write_amounts(writer, "terminating", books.terminating);
  write_amounts(writer, "scoringRequested", books.scoring);
  write_usage(writer, books.usage ? &*books.usage : nullptr);
  write_amounts(writer, "free", books.free);
}

Table resources_table(const NodeBooks& books, bool with_bars) {
  Table table{{"RESOURCE", ">CAPACITY", ">ALLOCATABLE", ">REQUESTED", ">LIMITS", ">FREE"}};
  if (with_bars) table.headings.emplace_back();
  for (const ResourceName& resource : resources_of(books)) {
    std::vector<Cell> row{
        resource.str(),
        describe_amount(resource, books.capacity[resource]),
        describe_amount(resource, books.allocatable[resource]),
        {with_share(books, resource, requested(books, resource)), tone_of(books, resource)},
        resource == kPods ? "" : with_share(books, resource, books.limits[resource]),
        describe_amount(resource, books.free[resource])};
    if (with_bars) row.push_back(bar(books, resource, 16));
    table.add(std::move(row));
  }
  return table;
}

void show_other_counts(Page& page, const NodeBooks& books) {
  const auto line = [&](std::string_view title, const Amounts& amounts, const Amounts& whole) {
    std::vector<std::string> parts;
    for (const auto& [resource, amount] : amounts) {
      parts.push_back(fmt::format("{} {} ({})", resource.str(), describe_amount(resource, amount),
                                  percent(amount, whole[resource])));
    }
    page.paragraph(fmt::format("{}: {}", title, join(parts, ", ")), Tone::kPlain, 0, 2);
  };
  if (!books.terminating.empty()) {
    line("Of the requested, held by terminating pods", books.terminating, books.allocatable);
  }
  if (books.scoring[kCpu] != books.requested[kCpu] ||
      books.scoring[kMemory] != books.requested[kMemory]) {
    line("What scoring sees, with defaults for missing requests", books.scoring, books.allocatable);
  }
  if (books.usage) {
    const std::string where =
        books.metered_nodes == books.nodes
            ? ""
            : fmt::format(" of the {} with metrics", counted(books.metered_nodes, "node"));
    line(fmt::format("Usage{}, which neither scheduling nor admission looks at", where),
         *books.usage, books.metered);
  }
  page.paragraph("Percentages are of allocatable.", Tone::kFaint);
}

Report nodes_report(std::span<const NamedBooks> rows, const NodeBooks& total, std::string grouping,
                    const StrandedGpus& gpus) {
  const auto devices = std::make_shared<const RowDevices>(rows, total);
  return {
      .write =
          [rows, &total, &gpus, devices, grouping](Writer& writer) {
            if (!grouping.empty()) writer.field("by", grouping);
            writer.array(grouping.empty() ? "nodes" : "groups", rows, [&](const NamedBooks& row) {
              writer.object([&] {
                write_books(writer, row);
                write_device_counts(writer, "deviceModels", devices->by_row[&row - rows.data()]);
                if (grouping.empty()) {
                  write_amounts(writer, "largestPod", largest_pod(row.books));
                  const auto stranded = gpus.by_node.find(row.name);
                  if (stranded != gpus.by_node.end()) {
                    writer.field("strandedMilliGpus", stranded->second);
                  }
                } else {
                  writer.field("nodes", row.books.nodes);
                }
              });
            });
            if (total.cluster != nullptr) write_device_totals(writer, *total.cluster, devices->all);
            write_stranded_gpus(writer, gpus);
          },
      .show =
          [rows, &total, &gpus, devices, grouping](Page& page, bool wide) {
            page.paragraph(
                fmt::format("{} with {}: {} of cpu and {} of memory are requested.",
                            counted(total.nodes, "node"), counted(total.pods, "pod"),
                            percent(total.requested[kCpu], total.allocatable[kCpu]),
                            percent(total.requested[kMemory], total.allocatable[kMemory])),
                Tone::kStrong);
            if (rows.empty()) return;
            if (grouping.empty()) page.paragraph(largest_that_fits(rows));
            page.gap();
            show_table(page,
                       wide ? every_count(rows, *devices, grouping, false)
                            : overview(rows, total, *devices, grouping, page.on_terminal()),
                       wide, grouping.empty() ? "nodes" : "groups");
            page.heading("In all");
            page.table(resources_table(total, page.on_terminal()));
            show_other_counts(page, total);
            if (total.cluster != nullptr) {
              show_device_totals(page, *total.cluster, devices->all, wide);
            }
            show_stranded_gpus(page, gpus, wide);
          },
      .tabulate = [rows, devices, grouping] { return every_count(rows, *devices, grouping, true); },
  };
}

}  // namespace berth::kube
