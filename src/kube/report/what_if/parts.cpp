#include "kube/report/what_if/parts.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube::what_if {
namespace {

void show_backlog(Page& page, const Backlog& backlog) {
  std::vector<std::string> parts;
  if (backlog.placed != 0) {
    parts.push_back(fmt::format("{} got a node", counted(backlog.placed, "waiting pod")));
  }
  if (backlog.pending != 0) {
    parts.push_back(fmt::format("{} got no node", counted(backlog.pending, "waiting pod")));
  }
  if (parts.empty()) return;
  page.gap();
  page.paragraph(fmt::format("Before this change, {}: see `berth schedule`.", join(parts, " and ")),
                 Tone::kFaint);
}

// The items in groups of equal key, in order of first appearance.
template <typename Key>
std::vector<std::vector<Stranded>> grouped_by(std::span<const Stranded> pods, Key Stranded::* key) {
  std::vector<std::vector<Stranded>> groups;
  absl::flat_hash_map<Key, std::size_t> positions;
  for (const Stranded& pod : pods) {
    const auto [entry, added] = positions.try_emplace(pod.*key, groups.size());
    if (added) groups.emplace_back();
    groups[entry->second].push_back(pod);
  }
  return groups;
}

std::string list_stranded(std::span<const Stranded> pods, bool wide) {
  std::vector<std::string> titles;
  for (const std::vector<Stranded>& replicas : grouped_by(pods, &Stranded::owner)) {
    if (wide || replicas.size() == 1) {
      for (const Stranded& replica : replicas) titles.push_back(replica.pod);
    } else {
      titles.push_back(fmt::format("{} ({} pods)", replicas.front().owner, replicas.size()));
    }
  }
  return list_some(titles, wide ? titles.size() : 3);
}

}  // namespace

std::string list_names(std::span<const Symbol> names, std::size_t most) {
  std::vector<std::string> texts;
  texts.reserve(names.size());
  for (const Symbol& name : names) texts.push_back(name.str());
  return list_some(texts, most);
}

void write_names(Writer& writer, std::string_view key, std::span<const Symbol> names) {
  writer.array(key, names, [&](const Symbol& name) { writer.value(name.str()); });
}

Report framed(std::string summary, Backlog backlog, Report body) {
  body.write = [summary, backlog, fields = std::move(body.write)](Writer& writer) {
    writer.field("summary", summary);
    fields(writer);
    writer.key("backlog").object(
        [&] { writer.field("placed", backlog.placed).field("pending", backlog.pending); });
  };
  body.show = [summary = std::move(summary), backlog, rest = std::move(body.show)](Page& page,
                                                                                   bool wide) {
    page.paragraph(summary, Tone::kStrong);
    rest(page, wide);
    show_backlog(page, backlog);
  };
  return body;
}

void write_moves(Writer& writer, std::span<const Relocation> moves) {
  writer.array("moves", moves, [&](const Relocation& move) {
    writer.object([&] {
      writer.field("pod", move.pod)
          .field("from", move.from.str())
          .field_or_null("to", move.to.str());
      writer.field("message", move.message.str()).field("wave", move.evicted_in);
      if (move.unsupported) writer.field("unsupported", true);
      if (!move.preempted_by.empty()) writer.field("preemptedBy", move.preempted_by);
    });
  });
}

Table moves_table(std::span<const Relocation> moves) {
  Table table{{"POD", "FROM", "TO", "NOTE"}};
  for (const Relocation& move : moves) {
    std::vector<std::string> notes;
    if (!move.preempted_by.empty()) notes.push_back("preempted by " + move.preempted_by);
    if (!move.message.empty()) notes.push_back(move.message.str());
    table.add({move.pod, move.from.str(), move.to.str(), {join(notes, "; "), Tone::kWarning}});
  }
  return table;
}

void write_stopped_groups(Writer& writer, std::span<const StoppedGroup> groups) {
  writer.array("stoppedGroups", groups, [&](const StoppedGroup& group) {
    writer.object([&] {
      writer.field("name", group.reference).field("pods", group.pods);
      writer.field("lost", group.lost).field("restarts", group.restarts);
    });
  });
}

std::string about_stopped(std::string_view subject, std::span<const StoppedGroup> groups) {
  std::vector<std::string> clauses;
  for (const bool restarts : {false, true}) {
    std::vector<std::string> names;
    for (const StoppedGroup& group : groups) {
      if (group.restarts == restarts) {
        names.push_back(fmt::format("{} ({})", group.reference, counted(group.pods, "pod")));
      }
    }
    if (names.empty()) continue;
    clauses.push_back(list_some(names, 3) +
                      (restarts ? " until the lost pods are back" : ", which cannot start again"));
  }
  return clauses.empty() ? "" : fmt::format(" {} stops {}.", subject, join(clauses, ", and "));
}

void write_per_node(Writer& writer, const PodsPerNode& nodes) {
  writer.key("nodes").object([&] {
    for (const auto& [node, pods] : nodes) writer.field(node.str(), pods);
  });
}

Table per_node_table(const PodsPerNode& nodes, std::string heading) {
  Table table{{"NODE", std::move(heading)}};
  for (const auto& [node, pods] : nodes) table.add({node.str(), std::to_string(pods)});
  return table;
}

std::string doubt_about(std::span<const Stranded> pods) {
  const std::int64_t unsupported = std::ranges::count(pods, true, &Stranded::unsupported);
  return unsupported == 0 ? "" : fmt::format(" (berth cannot evaluate {} of them)", unsupported);
}

void write_stranded(Writer& writer, std::string_view key, std::span<const Stranded> pods) {
  writer.array(key, pods, [&](const Stranded& each) { writer.value(each.pod); });
  writer.key("reasons").object([&] {
    for (const Stranded& each : pods) writer.field(each.pod, each.message.str());
  });
}

void show_stranded(Page& page, std::string_view label, std::span<const Stranded> pods, bool wide) {
  constexpr std::size_t kMostShown = 6;
  const auto groups = grouped_by(pods, &Stranded::message);
  const std::size_t shown = wide ? groups.size() : std::min(groups.size(), kMostShown);
  for (const std::vector<Stranded>& alike : std::span(groups).first(shown)) {
    page.gap();
    const std::string_view fate = alike.front().unsupported ? "unsupported" : label;
    page.paragraph(fmt::format("{}: {}", fate, list_stranded(alike, wide)), Tone::kBad, 0, 2);
    page.paragraph(alike.front().message.str(), Tone::kPlain, 2);
  }
  if (shown == groups.size()) return;
  page.gap();
  page.paragraph(
      fmt::format("and {}; -o wide shows all",
                  counted(static_cast<std::int64_t>(groups.size() - shown), "more reason")),
      Tone::kFaint);
}

}  // namespace berth::kube::what_if
