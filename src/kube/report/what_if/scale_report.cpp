#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/what_if/growth_parts.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_scaling(Writer& writer, const Scaling& scaling) {
  writer.field("fits", scaling.fits());
  writer.field_or_null("stopsFirst",
                       scaling.first_stop ? scaling.rows[*scaling.first_stop].object : "");
  writer.array("workloads", scaling.rows, [&](const Scaling::Row& row) {
    writer.object([&] {
      writer.field("object", row.object).field("before", row.before).field("wanted", row.wanted);
      writer.field("reached", row.reached).field_or_null("limitedBy", row.limited_by.str());
    });
  });
  write_stranded(writer, "stillPending", scaling.still_pending);
  writer.array("preempted", scaling.preempted, [&](const Victim& each) { writer.value(each.pod); });
  if (!scaling.growth) {
    writer.key("addNodes").null();
    return;
  }
  writer.key("addNodes").object([&] {
    write_purchases(writer, *scaling.growth);
    write_stranded(writer, "stillPending", scaling.growth->still_pending);
  });
}

// Those that fall short come first.
Table scaling_table(const Scaling& scaling) {
  Table table{{"WORKLOAD", ">NOW", ">WANTED", ">WOULD RUN"}};
  for (const bool falls_short : {true, false}) {
    for (const Scaling::Row& row : scaling.rows) {
      if ((row.reached < row.wanted) != falls_short) continue;
      table.add({row.object,
                 std::to_string(row.before),
                 std::to_string(row.wanted),
                 {std::to_string(row.reached), falls_short ? Tone::kBad : Tone::kPlain}});
    }
  }
  return table;
}

void show_scaling(Page& page, const Scaling& scaling, bool wide) {
  page.gap();
  show_table(page, scaling_table(scaling), wide, "workloads");
  show_stranded(page, "would not run", scaling.still_pending, wide);
  std::vector<std::string> moved;
  for (const Victim& victim : scaling.preempted) {
    if (victim.has_moved) moved.push_back(victim.pod);
  }
  if (!moved.empty()) {
    page.gap();
    page.paragraph("Preempted, and placed elsewhere: " + list_some(moved, wide ? moved.size() : 5),
                   Tone::kWarning, 0, 2);
  }
  if (scaling.growth) show_purchases(page, *scaling.growth, wide);
}

// What it would take for the pods that do not run.
std::string remedy_for(const Scaling& scaling) {
  std::set<std::string_view> helped;
  if (scaling.growth) {
    for (const Growth::Placement& each : scaling.growth->placements) helped.insert(each.pod);
  }
  const std::int64_t left = std::ranges::count_if(
      scaling.still_pending, [&](const Stranded& each) { return !helped.contains(each.pod); });
  if (left == std::ssize(scaling.still_pending)) return "further nodes would not help";
  const std::int64_t others = std::ssize(helped) - (std::ssize(scaling.still_pending) - left);
  return fmt::format(
      "add {}{}{}", describe_purchases(*scaling.growth),
      others == 0 ? "" : fmt::format(", counting {}", counted(others, "other pending pod")),
      left == 0 ? "" : fmt::format(", and {} would still not run", counted(left, "pod")));
}

std::string summary_of(const Scaling& scaling) {
  const std::string victims = counted(std::ssize(scaling.preempted), "pod");
  if (scaling.first_stop) {
    const Scaling::Row& row = scaling.rows[*scaling.first_stop];
    const std::int64_t others =
        std::ranges::count_if(scaling.rows,
                              [](const Scaling::Row& each) { return each.reached < each.wanted; }) -
        1;
    return fmt::format(
        "{} stops{} at {} of {} replicas{}{}{}; {}.", row.object, others == 0 ? "" : " first,",
        row.reached, row.wanted, row.is_refused ? ", as no more are created" : "",
        others == 0 ? "" : fmt::format(", and {} too", counted(others, "other workload")),
        doubt_about(scaling.still_pending), remedy_for(scaling));
  }
  if (!scaling.still_pending.empty()) {
    return fmt::format("It fits only by taking the place of {}; {}.",
                       counted(std::ssize(scaling.still_pending), "pod"), remedy_for(scaling));
  }
  if (!scaling.unknown.empty()) {
    return fmt::format("berth cannot tell if it fits: the input lacks what {} would scale.",
                       list_some(scaling.unknown, 2));
  }
  std::int64_t wanted = 0;
  for (const Scaling::Row& row : scaling.rows) wanted += row.wanted;
  return fmt::format("It fits without a further node: {} can run {}{}{}.",
                     scaling.rows.size() == 1 ? scaling.rows.front().object
                                              : counted(std::ssize(scaling.rows), "workload"),
                     counted(wanted, "replica"), scaling.rows.size() == 1 ? "" : " in all",
                     scaling.preempted.empty() ? "" : ", by preempting " + victims);
}

}  // namespace

Report report_of(const Scaling& scaling) {
  std::vector<Unchecked> unchecked = scaling.unchecked;
  if (scaling.growth) std::ranges::copy(scaling.growth->unchecked, std::back_inserter(unchecked));
  return framed(summary_of(scaling), scaling.backlog,
                {.write = [&](Writer& writer) { write_scaling(writer, scaling); },
                 .show = [&](Page& page, bool wide) { show_scaling(page, scaling, wide); },
                 .tabulate = [&] { return scaling_table(scaling); },
                 .unchecked = std::move(unchecked)});
}

}  // namespace berth::kube::what_if
