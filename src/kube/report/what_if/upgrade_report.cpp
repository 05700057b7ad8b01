#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/what_if/drain_parts.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

std::string flags_for(const Pace& pace) {
  return fmt::format("--max-surge {} --max-unavailable {}", pace.surge, pace.unavailable);
}

// Why it does not complete. Empty if it does.
std::string obstacle_of(const Upgrade& upgrade) {
  std::vector<std::string> troubles = troubles_of(upgrade.evictions);
  if (!upgrade.limit.empty()) troubles.insert(troubles.begin(), upgrade.limit);
  std::vector<std::string> daemons;
  daemons.reserve(upgrade.lost_daemons.size());
  for (const Stranded& each : upgrade.lost_daemons) daemons.push_back(each.owner);
  if (!daemons.empty()) {
    troubles.push_back(list_some(daemons, 2) + " would not run on the new nodes");
  }
  return join(troubles, " and ");
}

// The first pod that is in the way, with its reason.
std::string message_of(const Upgrade& upgrade) {
  if (!upgrade.limit.empty()) return upgrade.limit;
  const Drain& evictions = upgrade.evictions;
  if (!evictions.blockers.empty()) {
    const Blocker& first = evictions.blockers.front();
    return fmt::format("{} cannot be evicted from {}: {}", first.pod, first.node.str(),
                       first.reason);
  }
  const auto stranded = std::ranges::find(evictions.moves, Symbol(), &Relocation::to);
  if (stranded != evictions.moves.end()) return stranded->pod + ": " + stranded->message.str();
  if (upgrade.lost_daemons.empty()) return "";
  return upgrade.lost_daemons.front().owner + ": " + upgrade.lost_daemons.front().message.str();
}

void write_pace(Writer& writer, const Pace& pace) {
  writer.field("maxSurge", pace.surge).field("maxUnavailable", pace.unavailable);
}

void write_upgrade(Writer& writer, const Upgrade& upgrade) {
  writer.field("completes", upgrade.completes()).field("message", message_of(upgrade));
  writer.field("nodes", upgrade.nodes).field("replaced", upgrade.replaced);
  write_pace(writer, upgrade.pace);
  writer.field("waves", upgrade.waves.size());
  writer.array("steps", upgrade.waves, [&](const Upgrade::Wave& wave) {
    writer.object([&] {
      write_names(writer, "nodes", wave.nodes);
      write_names(writer, "added", wave.added);
      writer.field("moved", wave.moved)
          .field("waited", wave.waited)
          .field("stranded", wave.stranded);
    });
  });
  write_stranded(writer, "waited", upgrade.waited);
  writer.array("stranded", upgrade.evictions.moves, [&](const Relocation& move) {
    if (move.to.empty()) writer.value(move.pod);
  });
  write_troubles(writer, upgrade.evictions);
  writer.key("unfitDaemonSets").object([&] {
    for (const Stranded& each : upgrade.lost_daemons) writer.field(each.owner, each.message.str());
  });
  if (upgrade.calm_pace) {
    writer.key("smallestSurge").object([&] { write_pace(writer, *upgrade.calm_pace); });
  } else {
    writer.key("smallestSurge").null();
  }
}

Table waves_table(const Upgrade& upgrade, std::size_t most_names) {
  Table table{{">WAVE", ">MOVED", ">WAITED", ">WITHOUT A NODE", "NODES"}};
  for (const Upgrade::Wave& wave : upgrade.waves) {
    const auto count = [](std::int64_t pods, Tone tone) {
      return Cell(std::to_string(pods), pods != 0 ? tone : Tone::kPlain);
    };
    table.add({std::to_string(table.rows.size() + 1), std::to_string(wave.moved),
               count(wave.waited, Tone::kWarning), count(wave.stranded, Tone::kBad),
               list_names(wave.nodes, most_names)});
  }
  return table;
}

std::string advice_on_surge(const Upgrade& upgrade) {
  const bool is_calm = upgrade.completes() && upgrade.waited.empty();
  if (!upgrade.calm_pace) {
    return upgrade.waited.empty() ? "" : "No larger surge would spare every pod a wait.";
  }
  const Pace& calm = *upgrade.calm_pace;
  if (!is_calm) return fmt::format("With {} it completes, and no pod waits.", flags_for(calm));
  if (calm.surge >= upgrade.pace.surge) return "";
  return fmt::format("A smaller surge would do too: {}.", flags_for(calm));
}

void show_upgrade(Page& page, const Upgrade& upgrade, bool wide) {
  if (const std::string advice = advice_on_surge(upgrade); !advice.empty()) {
    page.paragraph(advice, upgrade.calm_pace ? Tone::kGood : Tone::kWarning);
  }
  show_troubles(page, upgrade.evictions, wide);
  show_stranded(page, "no pod on a new node", upgrade.lost_daemons, wide);
  std::set<std::string_view> stranded;
  for (const Relocation& move : upgrade.evictions.moves) {
    if (move.to.empty()) stranded.insert(move.pod);
  }
  std::vector<Stranded> waited = upgrade.waited;
  std::erase_if(waited, [&](const Stranded& each) { return stranded.contains(each.pod); });
  show_stranded(page, "without a node for a time", waited, wide);
  page.gap();
  page.paragraph("With " + flags_for(upgrade.pace), Tone::kFaint);
  show_table(page, waves_table(upgrade, wide ? upgrade.nodes : 4), wide, "waves");
  show_deleted(page, upgrade.evictions, wide);
}

std::string summary_of(const Upgrade& upgrade) {
  const std::string subject = fmt::format("The upgrade of {}{}", counted(upgrade.nodes, "node"),
                                          upgrade.onto.empty() ? "" : " to " + upgrade.onto.str());
  if (upgrade.replaced != upgrade.nodes) {
    return fmt::format("{} stops in wave {}, with {} replaced: {}.", subject, upgrade.waves.size(),
                       upgrade.replaced, obstacle_of(upgrade));
  }
  if (!upgrade.completes()) return fmt::format("{} ends badly: {}.", subject, obstacle_of(upgrade));
  const std::int64_t victims = std::ranges::count_if(
      upgrade.evictions.moves, [](const Relocation& move) { return !move.preempted_by.empty(); });
  const std::vector<std::string>& deleted = upgrade.evictions.deleted;
  return fmt::format(
      "{} completes in {}, {} without a node meanwhile{}{}.", subject,
      counted(std::ssize(upgrade.waves), "wave"),
      upgrade.waited.empty() ? "and leaves no pod"
                             : "but leaves " + counted(std::ssize(upgrade.waited), "pod"),
      victims == 0 ? "" : "; it takes " + counted(victims, "preemption"),
      deleted.empty()
          ? ""
          : fmt::format("; it deletes {} for good", counted(std::ssize(deleted), "pod")));
}

}  // namespace

Report report_of(const Upgrade& upgrade) {
  const Drain& evictions = upgrade.evictions;
  return framed(summary_of(upgrade) + about_stopped("It", evictions.stopped_groups),
                evictions.backlog,
                {.write = [&](Writer& writer) { write_upgrade(writer, upgrade); },
                 .show = [&](Page& page, bool wide) { show_upgrade(page, upgrade, wide); },
                 .tabulate = [&] { return waves_table(upgrade, upgrade.nodes); },
                 .unchecked = evictions.unchecked});
}

}  // namespace berth::kube::what_if
