#include "kube/report/what_if/drain_parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "kube/report/what_if/parts.h"

namespace berth::kube::what_if {

std::vector<std::string> troubles_of(const Drain& drain) {
  std::vector<std::string> troubles;
  if (!drain.blockers.empty()) {
    troubles.push_back(
        fmt::format("{} cannot be evicted", counted(std::ssize(drain.blockers), "pod")));
  }
  const std::int64_t unsupported = std::ranges::count(drain.moves, true, &Relocation::unsupported);
  const std::int64_t ended = std::ranges::count_if(drain.moves, [&](const Relocation& move) {
    return move.to.empty() && !move.unsupported && drain.failed_jobs.contains(move.owner);
  });
  if (const std::int64_t homeless = drain.stranded() - unsupported - ended; homeless != 0) {
    troubles.push_back(counted(homeless, "pod") + " would have nowhere to go");
  }
  if (ended != 0) {
    const std::vector<std::string> jobs(drain.failed_jobs.begin(), drain.failed_jobs.end());
    troubles.push_back(list_some(jobs, 2) + " would fail");
  }
  if (unsupported != 0) troubles.push_back("berth cannot evaluate " + counted(unsupported, "pod"));
  return troubles;
}

void write_troubles(Writer& writer, const Drain& drain) {
  constexpr std::array<std::string_view, 6> kKinds{
      "DisruptionBudget", "NoController", "LocalStorage", "NodeName", "Terminating", "NodeDown"};
  writer.array("blockedBy", drain.blockers, [&](const Blocker& blocker) {
    writer.object([&] {
      writer.field("pod", blocker.pod)
          .field("node", blocker.node.str())
          .field("kind", kKinds[static_cast<std::size_t>(blocker.kind)])
          .field("reason", blocker.reason);
    });
  });
  writer.array("deleted", drain.deleted);
  writer.array("failedJobs", drain.failed_jobs).array("disagreements", drain.disagreements);
  write_stopped_groups(writer, drain.stopped_groups);
}

void show_troubles(Page& page, const Drain& drain, bool wide) {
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
       "A budget allows an eviction only if enough healthy pods remain. Add a replica, make the "
       "other pods ready, or loosen the budget.");
  hint(Blocker::Kind::kNoController, "--force deletes pods without a controller for good.");
  hint(Blocker::Kind::kLocalStorage, "--delete-emptydir-data gives up local storage.");

  std::vector<Stranded> stranded;
  for (const Relocation& move : std::span(drain.moves).last(drain.stranded())) {
    const std::string cause =
        move.preempted_by.empty() ? "" : fmt::format("preempted by {}; ", move.preempted_by);
    stranded.push_back(
        {move.pod, move.owner, Symbol(cause + move.message.str()), move.unsupported});
  }
  show_stranded(page, "stranded", stranded, wide);
}

void show_deleted(Page& page, const Drain& drain, bool wide) {
  if (drain.deleted.empty()) return;
  page.gap();
  page.paragraph("Deleted for good: " + list_some(drain.deleted, wide ? drain.deleted.size() : 5),
                 Tone::kWarning, 0, 2);
}

}  // namespace berth::kube::what_if
