#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_drain(Writer& writer, const Drain& drain) {
  constexpr std::array<std::string_view, 6> kKinds{
      "DisruptionBudget", "NoController", "LocalStorage", "NodeName", "Terminating", "NodeDown"};
  writer.array("nodes", drain.nodes, [&](const Symbol& node) { writer.value(node.str()); });
  write_moves(writer, drain.moves);
  writer.array("blockedBy", drain.blockers, [&](const Blocker& blocker) {
    writer.object([&] {
      writer.field("pod", blocker.pod)
          .field("node", blocker.node.str())
          .field("kind", kKinds[static_cast<std::size_t>(blocker.kind)])
          .field("reason", blocker.reason);
    });
  });
  writer.array("deleted", drain.deleted).field("staying", drain.staying);
  writer.array("failedJobs", drain.failed_jobs).array("disagreements", drain.disagreements);
  write_stopped_groups(writer, drain.stopped_groups);
}

void show_drain(Page& page, const Drain& drain, bool wide) {
  for (const std::string& both : drain.disagreements) page.paragraph(both, Tone::kWarning);
  Table blocked{{"BLOCKED", "NODE", "REASON"}};
  for (const Blocker& blocker : drain.blockers) {
    blocked.add({{blocker.pod, Tone::kBad}, blocker.node.str(), blocker.reason});
  }
  if (!blocked.rows.empty()) {
    page.gap();
    show_table(page, std::move(blocked), wide, "blocked pods");
  }
  const auto hint = [&](Blocker::Kind kind, std::string_view text) {
    if (std::ranges::count(drain.blockers, kind, &Blocker::kind) == 0) return;
    page.paragraph(text, Tone::kFaint);
  };
  hint(Blocker::Kind::kBudget,
       "A budget lets a pod go when it has one to spare: add a replica, make the others ready, or "
       "loosen it.");
  hint(Blocker::Kind::kNoController, "--force deletes pods without a controller for good.");
  hint(Blocker::Kind::kLocalStorage, "--delete-emptydir-data gives up local storage.");

  const std::span placed = std::span(drain.moves).first(drain.moves.size() - drain.stranded());
  std::vector<Stranded> stranded;
  for (const Relocation& move : std::span(drain.moves).subspan(placed.size())) {
    const std::string cause =
        move.preempted_by.empty() ? "" : fmt::format("preempted by {}; ", move.preempted_by);
    stranded.push_back(
        {move.pod, move.owner, Symbol(cause + move.message.str()), move.unsupported});
  }
  show_stranded(page, "stranded", stranded, wide);

  if (!placed.empty()) {
    page.gap();
    show_table(page, moves_table(placed), wide, "moves");
  }
  if (!drain.deleted.empty()) {
    page.gap();
    page.paragraph("Deleted for good: " + list_some(drain.deleted, wide ? drain.deleted.size() : 5),
                   Tone::kWarning, 0, 2);
  }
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
  const std::int64_t stranded = drain.stranded();
  const std::int64_t placed = std::ssize(drain.moves) - stranded;
  std::vector<std::string> troubles;
  if (!drain.blockers.empty()) {
    troubles.push_back(
        fmt::format("{} cannot be evicted", counted(std::ssize(drain.blockers), "pod")));
  }
  const std::int64_t unsupported = std::ranges::count(drain.moves, true, &Relocation::unsupported);
  const std::int64_t ended = std::ranges::count_if(drain.moves, [&](const Relocation& move) {
    return move.to.empty() && !move.unsupported && drain.failed_jobs.contains(move.owner);
  });
  if (const std::int64_t homeless = stranded - unsupported - ended; homeless != 0) {
    troubles.push_back(counted(homeless, "pod") + " would have nowhere to go");
  }
  if (ended != 0) {
    const std::vector<std::string> jobs(drain.failed_jobs.begin(), drain.failed_jobs.end());
    troubles.push_back(list_some(jobs, 2) + " would fail");
  }
  if (unsupported != 0) troubles.push_back("berth cannot evaluate " + counted(unsupported, "pod"));
  if (!troubles.empty()) {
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
