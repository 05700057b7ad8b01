#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_sizes(Writer& writer, const Rightsizing::Sizes& sizes) {
  write_amounts(writer, "requests", sizes.requests);
  write_amounts(writer, "usage", sizes.usage);
  write_amounts(writer, "suggested", sizes.suggested);
}

void write_rightsizing(Writer& writer, const Rightsizing& answer) {
  writer.field("margin", answer.margin).field("samples", answer.moments);
  writer.array("workloads", answer.rows, [&](const Rightsizing::Row& row) {
    writer.object([&] {
      writer.field("object", row.object).field("pods", row.pods).field("samples", row.samples);
      write_sizes(writer, row.pod);
      write_amounts(writer, "freed", row.freed);
      writer.array("containers", row.containers, [&](const auto& container) {
        writer.object(
            [&] { write_sizes(writer.field("name", container.first.str()), container.second); });
      });
      writer.array("notes", row.notes);
    });
  });
  writer.array("unmetered", answer.unmetered);
  write_amounts(writer, "requested", answer.requested);
  write_amounts(writer, "freed", answer.freed);
  writer.field("outgrown", answer.outgrown).field("unblocked", answer.unblocked);
  writer.array("overQuota", answer.over_quota);
  write_stranded(writer, "stranded", answer.stranded);
  write_names(writer, "emptied", answer.repack.emptied);
  write_moves(writer, answer.repack.moves);
}

// A suggestion is exact, as it is to go into a manifest.
std::vector<Cell> size_cells(std::string title, std::string pods, const Rightsizing::Sizes& sizes) {
  std::vector<Cell> cells{std::move(title), std::move(pods)};
  for (const ResourceName& resource : {kCpu, kMemory}) {
    const bool grows = sizes.suggested[resource] > sizes.requests[resource];
    cells.emplace_back(describe_amount(resource, sizes.requests[resource]));
    cells.emplace_back(describe_amount(resource, sizes.usage[resource]));
    cells.emplace_back(spell_amount(resource, sizes.suggested[resource]),
                       grows ? Tone::kWarning : Tone::kStrong);
  }
  return cells;
}

Table sizes_table(const Rightsizing& answer) {
  Table table{
      {"WORKLOAD", ">PODS", ">CPU", ">USED", ">SUGGESTED", ">MEMORY", ">USED", ">SUGGESTED"}};
  for (const Rightsizing::Row& row : answer.rows) {
    table.add(size_cells(row.object, std::to_string(row.pods), row.pod));
    if (row.containers.size() < 2) continue;
    for (const auto& [name, sizes] : row.containers) {
      table.add(size_cells("  " + name.str(), "", sizes));
    }
  }
  return table;
}

Table sizes_csv(const Rightsizing& answer) {
  Table table{{"WORKLOAD", "CONTAINER", "PODS", "CPU", "CPU USED", "CPU SUGGESTED", "MEMORY",
               "MEMORY USED", "MEMORY SUGGESTED", "NOTES"}};
  for (const Rightsizing::Row& row : answer.rows) {
    for (const auto& [name, sizes] : row.containers) {
      std::vector<Cell> cells{row.object, name.str(), std::to_string(row.pods)};
      for (const ResourceName& resource : {kCpu, kMemory}) {
        for (const Amounts* amounts : {&sizes.requests, &sizes.usage, &sizes.suggested}) {
          cells.emplace_back(std::to_string((*amounts)[resource]));
        }
      }
      cells.emplace_back(join(row.notes, "; "));
      table.add(std::move(cells));
    }
  }
  return table;
}

void show_rightsizing(Page& page, const Rightsizing& answer, bool wide) {
  page.gap();
  page.paragraph(
      "For one pod: its requests, the most that any was seen to use, and what to ask for.",
      Tone::kFaint);
  show_table(page, sizes_table(answer), wide, "rows");
  std::map<std::string, std::vector<std::string>> noted;
  for (const Rightsizing::Row& row : answer.rows) {
    for (const std::string& note : row.notes) noted[note].push_back(row.object);
  }
  page.gap();
  for (const auto& [note, objects] : noted) {
    page.paragraph(fmt::format("{}: {}.", list_some(objects, wide ? objects.size() : 3), note),
                   Tone::kWarning, 0, 2);
  }
  for (const std::string& excess : answer.over_quota) {
    page.paragraph(excess + ".", Tone::kBad, 0, 2);
  }
  if (answer.unblocked != 0) {
    page.paragraph(
        fmt::format("{} would then get a node.", counted(answer.unblocked, "pending pod")),
        Tone::kGood);
  }
  if (answer.outgrown != 0) {
    page.paragraph(
        fmt::format("{} would outgrow a node, and have to move.", counted(answer.outgrown, "pod")),
        Tone::kWarning);
  }
  show_stranded(page, "no room for the larger request", answer.stranded, wide);
  const std::vector<Symbol>& emptied = answer.repack.emptied;
  if (emptied.empty()) return;
  page.gap();
  page.paragraph("Could then be emptied: " + list_names(emptied, wide ? emptied.size() : 12),
                 Tone::kPlain, 0, 2);
}

std::string describe_saving(const Rightsizing& answer) {
  std::vector<std::string> freed;
  std::vector<std::string> needed;
  for (const auto& [resource, amount] : answer.freed) {
    if (amount == 0) continue;
    const Amount size = std::abs(amount);
    const Amount whole = answer.requested[resource];
    const std::string_view more = amount > 0 ? "" : " more";
    const std::string words =
        resource == kCpu ? fmt::format("{:.1f}{} cores", static_cast<double>(size) / 1000, more)
                         : fmt::format("{}{} memory", describe_amount(resource, size),
                                       amount > 0 ? " of" : more);
    (amount > 0 ? freed : needed)
        .push_back(words + (whole == 0 ? "" : " (" + percent(size, whole) + ")"));
  }
  std::vector<std::string> clauses;
  if (!freed.empty()) clauses.push_back("free " + join(freed, " and "));
  if (!needed.empty()) clauses.push_back("need " + join(needed, " and "));
  return clauses.empty() ? "free nothing" : join(clauses, " but ");
}

std::string summary_of(const Rightsizing& answer) {
  const std::int64_t emptied = std::ssize(answer.repack.emptied);
  const std::string outcome =
      !answer.stranded.empty()     ? fmt::format("and {} would then have no node",
                                                 counted(std::ssize(answer.stranded), "pod"))
      : !answer.over_quota.empty() ? "and a quota would then refuse pods"
      : emptied == 0               ? "and no node could then be emptied"
                                   : fmt::format("and {} of {} could then be emptied", emptied,
                                                 counted(emptied + answer.repack.remaining, "node"));
  return fmt::format("Requests of usage plus {}% would {}, {}.{}", answer.margin,
                     describe_saving(answer), outcome,
                     answer.moments == 1 ? " That rests on one sample, which is no peak." : "");
}

}  // namespace

Report report_of(const Rightsizing& answer) {
  return framed(summary_of(answer), answer.backlog,
                {.write = [&](Writer& writer) { write_rightsizing(writer, answer); },
                 .show = [&](Page& page, bool wide) { show_rightsizing(page, answer, wide); },
                 .tabulate = [&] { return sizes_csv(answer); },
                 .unchecked = answer.unchecked});
}

}  // namespace berth::kube::what_if
