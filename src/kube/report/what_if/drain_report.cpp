#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/what_if/drain_parts.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_drain(Writer& writer, const Drain& drain) {
  write_names(writer, "nodes", drain.nodes);
  write_moves(writer, drain.moves);
  write_troubles(writer, drain);
  writer.field("staying", drain.staying);
}

void show_drain(Page& page, const Drain& drain, bool wide) {
  show_troubles(page, drain, wide);
  const std::span placed = std::span(drain.moves).first(drain.moves.size() - drain.stranded());
  if (!placed.empty()) {
    page.gap();
    show_table(page, moves_table(placed), wide, "moves");
  }
  show_deleted(page, drain, wide);
  if (drain.staying != 0) {
    page.gap();
    page.paragraph(fmt::format("{} will stay.", counted(drain.staying, "DaemonSet or static pod")),
                   Tone::kFaint);
  }
}

// Every pod that is to leave, the blocked ones too.
Table drain_table(const Drain& drain) {
  Table table = moves_table(drain.moves);
  for (const Blocker& blocker : drain.blockers) {
    table.add({blocker.pod, blocker.node.str(), "", "blocked: " + blocker.reason});
  }
  for (const std::string& pod : drain.deleted) table.add({pod, "", "", "deleted for good"});
  return table;
}

std::string summary_of(const Drain& drain) {
  const std::string nodes = drain.nodes.size() <= 3 ? list_names(drain.nodes, 3)
                                                    : counted(std::ssize(drain.nodes), "node");
  const std::int64_t placed = std::ssize(drain.moves) - drain.stranded();
  if (const std::vector<std::string> troubles = troubles_of(drain); !troubles.empty()) {
    return fmt::format("Do not drain {} yet: {}.", nodes, join(troubles, " and "));
  }
  const std::int64_t victims = std::ranges::count_if(
      drain.moves, [](const Relocation& move) { return !move.preempted_by.empty(); });
  const std::int64_t returning =
      std::ranges::count(drain.moves, kToleratesCordon, &Relocation::message);
  return fmt::format(
      "{} can be drained: {}{}{}{}.", nodes,
      placed == 0 ? "no pod has to move" : counted(placed, "pod") + " will move",
      victims == 0 ? "" : fmt::format(", {} of them preempted on other nodes", victims),
      returning == 0 ? "" : fmt::format(", {} of them onto a cordoned node", returning),
      drain.deleted.empty() ? "" : fmt::format(", and {} will be deleted", drain.deleted.size()));
}

}  // namespace

Report report_of(const Drain& drain) {
  return framed(summary_of(drain) + about_stopped("The drain", drain.stopped_groups), drain.backlog,
                {.write = [&](Writer& writer) { write_drain(writer, drain); },
                 .show = [&](Page& page, bool wide) { show_drain(page, drain, wide); },
                 .tabulate = [&] { return drain_table(drain); },
                 .unchecked = drain.unchecked});
}

}  // namespace berth::kube::what_if
