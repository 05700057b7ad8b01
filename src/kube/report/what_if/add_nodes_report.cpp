#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/device_tables.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_growth(Writer& writer, const Growth& growth) {
  writer.field("like", growth.like.str()).field("nodes", growth.nodes);
  write_amounts(writer, "room", growth.room);
  write_device_counts(writer, "deviceModels", growth.devices);
  writer.field("daemons", growth.daemons);
  writer.key("unfitDaemonSets").object([&] {
    for (const Stranded& each : growth.unfit_daemons) writer.field(each.owner, each.message.str());
  });
  writer.array("placements", growth.placements, [&](const Growth::Placement& each) {
    writer.object([&] { writer.field("pod", each.pod).field("node", each.node.str()); });
  });
  write_stranded(writer, "stillPending", growth.still_pending);
  writer.field_or_null("instead", growth.instead);
}

Table growth_table(const Growth& growth) {
  Table table{{"POD", "NODE"}};
  for (const auto& [pod, node] : growth.placements) table.add({pod, node.str()});
  return table;
}

void show_growth(Page& page, const Growth& growth, bool wide) {
  if (!growth.instead.empty()) {
    page.paragraph(fmt::format("Or add none, and {}.", growth.instead), Tone::kGood);
  }
  page.gap();
  page.paragraph(fmt::format("After {}, a copy has room for {}.",
                             counted(growth.daemons, "DaemonSet or static pod"),
                             describe(growth.room)));
  if (const std::string free = describe(growth.devices, &DeviceCount::free); !free.empty()) {
    page.paragraph(fmt::format("Its free devices: {}.", free));
  }
  show_stranded(page, "no pod on a copy", growth.unfit_daemons, wide);
  show_stranded(page, "still pending", growth.still_pending, wide);
  if (growth.placements.empty()) return;
  page.gap();
  show_table(page, growth_table(growth), wide, "pods");
}

Table growth_csv(const Growth& growth) {
  Table table = growth_table(growth);
  for (const Stranded& each : growth.still_pending) table.add({each.pod, ""});
  return table;
}

std::string summary_of(const Growth& growth) {
  const std::int64_t left = std::ssize(growth.still_pending);
  const std::string doubt = doubt_about(growth.still_pending);
  if (growth.nodes == 0) {
    return left == 0 ? "No node has to be added: every pod has a place."
                     : fmt::format("No number of nodes like {} would help the {}{}.",
                                   growth.like.str(), counted(left, "pending pod"), doubt);
  }
  return fmt::format(
      "Add {} like {} to place {}{}.", counted(growth.nodes, "node"), growth.like.str(),
      counted(std::ssize(growth.placements), "pending pod"),
      left == 0 ? "" : fmt::format("; no number of them would help {} more{}", left, doubt));
}

}  // namespace

Report report_of(const Growth& growth) {
  return framed(summary_of(growth), growth.backlog,
                {.write = [&](Writer& writer) { write_growth(writer, growth); },
                 .show = [&](Page& page, bool wide) { show_growth(page, growth, wide); },
                 .tabulate = [&] { return growth_csv(growth); }});
}

}  // namespace berth::kube::what_if
