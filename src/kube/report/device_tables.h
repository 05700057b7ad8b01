#pragma once

#include "kube/analysis/device_books.h"
#include "kube/report/report.h"

// What the answers about nodes say of devices. Each leaves a cluster without devices unmentioned.

namespace berth::kube {

// As a list of driver, model, total, used, unavailable and free.
void write_device_counts(Writer& writer, std::string_view key, const DeviceCounts& counts);

// By model and by holder.
void write_device_totals(Writer& writer, const Cluster& cluster,
                         std::span<const DeviceEntry> entries);
void show_device_totals(Page& page, const Cluster& cluster, std::span<const DeviceEntry> entries,
                        bool wide);

// One by one.
void write_device_list(Writer& writer, const Cluster& cluster,
                       std::span<const DeviceEntry> entries);
void show_device_list(Page& page, const Cluster& cluster, std::span<const DeviceEntry> entries,
                      bool wide);

}  // namespace berth::kube
