#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/device_tables.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_repack(Writer& writer, const Repack& repack) {
  write_names(writer, "emptied", repack.emptied);
  write_amounts(writer, "freed", repack.freed);
  write_device_counts(writer, "freedDevices", repack.freed_devices);
  write_moves(writer, repack.moves);
  writer.array("kept", repack.kept, [&](const Repack::Kept& kept) {
    writer.object([&] {
      writer.field("node", kept.node.str()).field_or_null("pod", kept.pod);
      writer.field("reason", kept.reason.str());
    });
  });
}

void show_repack(Page& page, const Repack& repack, bool wide) {
  if (!repack.emptied.empty()) {
    page.gap();
    page.paragraph("Cordon: " + list_names(repack.emptied, wide ? repack.emptied.size() : 12),
                   Tone::kPlain, 0, 2);
    std::string freed = describe(repack.freed);
    if (!repack.freed_devices.empty()) {
      freed += ", " + describe(repack.freed_devices, &DeviceCount::total);
    }
    page.paragraph("Frees: " + freed, Tone::kPlain, 0, 2);
  }
  if (!repack.moves.empty()) {
    page.heading("Then evict one at a time, in this order");
    show_table(page, moves_table(repack.moves), wide, "moves");
  }
  if (repack.kept.empty()) return;
  Table table{{"KEPT", "BECAUSE"}};
  for (const auto& [node, pod, reason] : repack.kept) {
    table.add({node.str(), pod.empty() ? reason.str() : pod + ": " + reason.str()});
  }
  page.gap();
  show_table(page, std::move(table), wide, "nodes");
}

std::string summary_of(const Repack& repack) {
  if (repack.emptied.empty()) return "No node could be emptied.";
  const std::string nodes = repack.emptied.size() <= 3
                                ? list_names(repack.emptied, 3)
                                : counted(std::ssize(repack.emptied), "node");
  return fmt::format("{} could be emptied {}, which leaves {}.", nodes,
                     repack.moves.empty() ? "without moving a pod"
                                          : "by moving " + counted(std::ssize(repack.moves), "pod"),
                     counted(repack.remaining, "node"));
}

}  // namespace

Report report_of(const Repack& repack) {
  return framed(summary_of(repack), repack.backlog,
                {.write = [&](Writer& writer) { write_repack(writer, repack); },
                 .show = [&](Page& page, bool wide) { show_repack(page, repack, wide); },
                 .tabulate = [&] { return moves_table(repack.moves); }});
}

}  // namespace berth::kube::what_if
