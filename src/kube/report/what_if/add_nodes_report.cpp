#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/device_tables.h"
#include "kube/report/what_if/growth_parts.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_type_fields(Writer& writer, const Growth::Type& type) {
  write_amounts(writer, "room", type.room);
  write_device_counts(writer, "deviceModels", type.devices);
  writer.field("daemons", type.daemons);
  writer.key("unfitDaemonSets").object([&] {
    for (const Stranded& each : type.unfit_daemons) writer.field(each.owner, each.message.str());
  });
}

void write_growth(Writer& writer, const Growth& growth) {
  const Growth::Type& most = *std::ranges::max_element(growth.types, {}, &Growth::Type::count);
  writer.field_or_null("like", most.is_copy ? most.name.str() : "");
  write_purchases(writer, growth);
  write_type_fields(writer, most);
  writer.array("choices", growth.types, [&](const Growth::Type& type) {
    writer.object([&] {
      writer.field("name", type.name.str()).field("price", type.price);
      write_type_fields(writer, type);
      writer.field_or_null("excluded", type.exclusion).field("usedUp", type.is_used_up());
    });
  });
  writer.array("placements", growth.placements, [&](const Growth::Placement& each) {
    writer.object([&] { writer.field("pod", each.pod).field("node", each.node.str()); });
  });
  write_stranded(writer, "stillPending", growth.still_pending);
  writer.field_or_null("instead", growth.instead);
}

Table growth_table(const Growth& growth) {
  Table table{{"POD", "NODE"}};
  for (const Growth::Placement& each : growth.placements) table.add({each.pod, each.node.str()});
  return table;
}

void show_room(Page& page, const Growth& growth, const Growth::Type& type, bool wide) {
  const std::string node = growth.types.size() == 1 && type.is_copy
                               ? "a copy"
                               : (type.is_copy ? "a copy of " : "a node of ") + type.name.str();
  page.paragraph(fmt::format("After {}, {} has room for {}.",
                             counted(type.daemons, "DaemonSet or static pod"), node,
                             describe(type.room)));
  if (const std::string free = describe(type.devices, &DeviceCount::free); !free.empty()) {
    page.paragraph(fmt::format("Its free devices: {}.", free));
  }
  show_stranded(page, "no pod on " + node, type.unfit_daemons, wide);
}

void show_types(Page& page, const Growth& growth, bool wide) {
  page.gap();
  std::map<std::string, std::vector<std::string>> excluded;
  for (const Growth::Type& type : growth.types) {
    if (!type.exclusion.empty()) {
      excluded[type.exclusion].push_back(type.name.str());
    } else if (type.count != 0 || growth.types.size() == 1 || wide) {
      show_room(page, growth, type, wide);
    }
  }
  for (const Growth::Type& type : growth.types) {
    if (!type.is_template) continue;
    page.paragraph(
        fmt::format("{} is only a template, so it does not count as a node.", type.name.str()));
  }
  for (const auto& [why, names] : excluded) {
    page.paragraph(
        fmt::format("Left out, as {}: {}.", why, list_some(names, wide ? names.size() : 5)),
        Tone::kWarning);
  }
}

void show_growth(Page& page, const Growth& growth, bool wide) {
  if (!growth.instead.empty()) {
    page.paragraph(fmt::format("Or add none, and {}.", growth.instead), Tone::kGood);
  }
  show_purchases(page, growth, wide);
  show_types(page, growth, wide);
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
  const bool is_limited = std::ranges::any_of(growth.types, &Growth::Type::is_used_up);
  const Growth::Type& first = growth.types.front();
  const bool is_one_copy = growth.types.size() == 1 && first.is_copy && !is_limited;
  const std::string_view any = is_limited ? "node that the limits allow" : "node of these types";
  if (growth.nodes == 0 && left == 0) return "No node has to be added: every pod has a place.";
  if (growth.nodes == 0) {
    return fmt::format("No {} would help the {}{}.",
                       is_one_copy ? "number of nodes like " + first.name.str() : std::string(any),
                       counted(left, "pending pod"), doubt);
  }
  const std::string rest = left == 0
                               ? ""
                               : fmt::format("; no {} would help {} more{}",
                                             is_one_copy ? "number of them" : any, left, doubt);
  return fmt::format("Add {} to place {}{}.", describe_purchases(growth),
                     counted(std::ssize(growth.placements), "pending pod"), rest);
}

}  // namespace

Report report_of(const Growth& growth) {
  return framed(summary_of(growth), growth.backlog,
                {.write = [&](Writer& writer) { write_growth(writer, growth); },
                 .show = [&](Page& page, bool wide) { show_growth(page, growth, wide); },
                 .tabulate = [&] { return growth_csv(growth); },
                 .unchecked = growth.unchecked});
}

}  // namespace berth::kube::what_if
