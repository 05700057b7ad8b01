#include "kube/report/group_report.h"

#include <fmt/core.h>

#include "base/text.h"

namespace berth::kube {
namespace {

void write_fate(Writer& writer, const GroupFate& fate) {
  writer.field("name", fate.reference).field("status", to_string(fate.status));
  writer.field("minCount", fate.min_count).field("placed", fate.placed);
  writer.field_or_null("domain", fate.domain ? fate.domain->second.str() : "");
  writer.field("message", fate.message);
}

std::string domain_in(const GroupFate& fate) {
  return fate.domain ? fmt::format("{}={}", fate.domain->first.str(), fate.domain->second.str())
                     : "";
}

std::string verdict_on(const GroupAccount& account) {
  const GroupFate& fate = account.fate;
  if (fate.message.empty()) {
    return fmt::format("{} {} {}{}. It needs {}.", fate.reference,
                       account.waiting == 0 ? "has nodes for" : "gets nodes for",
                       counted(fate.placed, "pod"), fate.domain ? " in " + domain_in(fate) : "",
                       fate.min_count.value_or(0));
  }
  // What follows is about one pod, and has its place further down.
  const std::string first = fate.message.substr(0, fate.message.find(" For the "));
  return first.ends_with('.') ? first : first + ".";
}

}  // namespace

void write_groups(Writer& writer, std::span<const GroupFate> groups) {
  writer.array("groups", groups,
               [&](const GroupFate& fate) { writer.object([&] { write_fate(writer, fate); }); });
}

void show_groups(Page& page, std::span<const GroupFate> groups, bool wide) {
  if (groups.empty()) return;
  Table table{{"GROUP", "STATUS", ">NEEDS", ">PLACED", "DOMAIN"}};
  for (const bool has_started : {false, true}) {
    for (const GroupFate& fate : groups) {
      if (fate.message.empty() != has_started) continue;
      table.add({fate.reference,
                 {std::string(to_string(fate.status)), has_started ? Tone::kGood : Tone::kBad},
                 fate.min_count ? std::to_string(*fate.min_count) : "?",
                 std::to_string(fate.placed),
                 domain_in(fate)});
    }
  }
  page.gap();
  show_table(page, std::move(table), wide, "groups");
}

void write_group(Writer& writer, const GroupAccount& account) {
  writer.key("group").object([&] {
    write_fate(writer, account.fate);
    writer.field("waiting", account.waiting).field("fit", account.fitting);
    writer.field_or_null("because", account.shortage).field_or_null("level", account.level.str());
    writer.array("domains", account.domains, [&](const GroupAccount::Domain& domain) {
      writer.object([&] { writer.field("name", domain.name).field("fit", domain.fitting); });
    });
  });
}

void show_group(Page& page, const GroupAccount& account, bool wide) {
  constexpr std::size_t kMostDomains = 10;
  page.paragraph(verdict_on(account), account.fate.message.empty() ? Tone::kStrong : Tone::kBad);
  if (!account.shortage.empty()) page.paragraph(account.shortage, Tone::kWarning);
  Table table{{account.level.str(), fmt::format(">FIT, OF {}", account.waiting)}};
  for (const auto& [name, fitting] : account.domains) {
    if (wide || table.rows.size() < kMostDomains) table.add({name, std::to_string(fitting)});
  }
  if (!table.rows.empty()) {
    page.gap();
    page.table(table);
  }
  show_left_out(page, account.domains.size() - table.rows.size());
  page.gap();
}

}  // namespace berth::kube
