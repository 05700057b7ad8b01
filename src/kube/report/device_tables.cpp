#include "kube/report/device_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

// A claim can seldom span nodes, so this decides how large a claim still fits.
std::map<DeviceModel, std::int64_t> most_free_on_a_node(std::span<const DeviceEntry> entries) {
  std::map<std::pair<DeviceModel, Symbol>, std::int64_t> free;
  std::map<DeviceModel, std::int64_t> most;
  for (const DeviceEntry& entry : entries) {
    if (entry.node.empty()) continue;
    std::int64_t& largest = most[entry.model];
    if (entry.state != DeviceEntry::State::kFree) continue;
    largest = std::max(largest, ++free[{entry.model, entry.node}]);
  }
  return most;
}

std::vector<std::string> pods_on_device(const Cluster& cluster, const DeviceEntry& entry) {
  std::vector<std::string> pods;
  for (const Name& claim : entry.claims) {
    std::ranges::move(users_of(*cluster.catalog().find<ResourceClaim>(claim)),
                      std::back_inserter(pods));
  }
  return pods;
}

std::string note_on(const Cluster& cluster, const DeviceEntry& entry, bool wide) {
  std::vector<std::string> notes;
  std::vector<std::string> holders = pods_on_device(cluster, entry);
  for (const Name& claim : entry.claims) {
    if (users_of(*cluster.catalog().find<ResourceClaim>(claim)).empty()) {
      holders.push_back(fmt::format("the claim {}, which no pod uses", claim.str()));
    }
  }
  if (!holders.empty()) notes.push_back(list_some(holders, wide ? holders.size() : 3));
  for (const auto& [name, amount] : entry.left) {
    notes.push_back(fmt::format("{} {} left", name.str(), amount.str()));
  }
  for (const Taint& taint : *entry.taints) notes.push_back("taint " + taint.str());
  if (entry.node.empty()) notes.emplace_back("also for other nodes");
  return join(notes, "; ");
}

}  // namespace

void write_device_counts(Writer& writer, std::string_view key, const DeviceCounts& counts) {
  if (counts.empty()) return;
  writer.array(key, counts, [&](const auto& each) {
    const DeviceCount& count = each.second;
    writer.object([&] {
      writer.field("driver", each.first.driver.str()).field("model", each.first.name);
      writer.field("total", count.total).field("used", count.used);
      writer.field("unavailable", count.unavailable()).field("free", count.free);
    });
  });
}

void write_device_totals(Writer& writer, const Cluster& cluster,
                         std::span<const DeviceEntry> entries) {
  if (entries.empty()) return;
  write_device_counts(writer, "deviceModels", count_by_model(entries));
  writer.array("deviceHolders", holders_of(cluster, entries), [&](const DeviceHolder& holder) {
    for (const auto& each : holder.devices) {
      writer.object([&] {
        writer.field("object", holder.reference).field("driver", each.first.driver.str());
        writer.field("model", each.first.name).field("devices", each.second.used);
      });
    }
  });
}

void show_device_totals(Page& page, const Cluster& cluster, std::span<const DeviceEntry> entries,
                        bool wide) {
  constexpr std::size_t kMostHolders = 10;
  if (entries.empty()) return;
  const std::map<DeviceModel, std::int64_t> most = most_free_on_a_node(entries);
  Table models{{"DRIVER", "MODEL", ">TOTAL", ">USED", ">UNAVAILABLE", ">FREE", ">MOST ON A NODE"}};
  for (const auto& [model, count] : count_by_model(entries)) {
    models.add({model.driver.str(),
                model.name.empty() ? "-" : model.name,
                std::to_string(count.total),
                std::to_string(count.used),
                std::to_string(count.unavailable()),
                {std::to_string(count.free), count.free == 0 ? Tone::kWarning : Tone::kPlain},
                most.contains(model) ? std::to_string(most.at(model)) : "-"});
  }
  page.heading("Devices");
  show_table(page, std::move(models), wide, "models");

  const std::vector<DeviceHolder> holders = holders_of(cluster, entries);
  if (holders.empty()) return;
  Table table{{"HELD BY", "DEVICES"}};
  for (const auto& [reference, devices] : holders) {
    if (!wide && table.rows.size() == kMostHolders) break;
    table.add({reference, describe(devices, &DeviceCount::used)});
  }
  page.gap();
  page.table(table);
  show_left_out(page, holders.size() - table.rows.size());
}

void write_device_list(Writer& writer, const Cluster& cluster,
                       std::span<const DeviceEntry> entries) {
  if (entries.empty()) return;
  writer.array("devices", entries, [&](const DeviceEntry& entry) {
    writer.object([&] {
      writer.field("driver", entry.id.driver.str()).field("pool", entry.id.pool.str());
      writer.field("device", entry.id.device.str()).field("model", entry.model.name);
      writer.field("state", to_string(entry.state)).field("local", !entry.node.empty());
      writer.array("claims", entry.claims, [&](const Name& claim) { writer.value(claim.str()); });
      writer.array("pods", pods_on_device(cluster, entry));
      writer.array("taints", *entry.taints, [&](const Taint& taint) { writer.value(taint.str()); });
      writer.key("left").object([&] {
        for (const auto& [name, amount] : entry.left) writer.field(name.str(), amount.str());
      });
    });
  });
}

void show_device_list(Page& page, const Cluster& cluster, std::span<const DeviceEntry> entries,
                      bool wide) {
  if (entries.empty()) return;
  Table table{{"DEVICE", "MODEL", "STATE", "HELD BY"}};
  for (const DeviceEntry& entry : entries) {
    const bool is_free = entry.state == DeviceEntry::State::kFree;
    table.add({wide ? entry.id.str() : entry.id.device.str(),
               entry.model.str(),
               {std::string(to_string(entry.state)),
                is_free || entry.is_used() ? Tone::kPlain : Tone::kWarning},
               note_on(cluster, entry, wide)});
  }
  const std::string free = describe(count_by_model(entries), &DeviceCount::free);
  page.heading("Its devices, of which " +
               (free.empty() ? "none is free" : "these are free: " + free));
  show_table(page, std::move(table), wide, "devices");
}

}  // namespace berth::kube
