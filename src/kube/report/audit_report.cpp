#include <fmt/core.h>

#include <array>
#include <map>

#include "base/text.h"
#include "kube/report/reports.h"
#include "kube/report/triage_report.h"

namespace berth::kube {
namespace {

void write_finding(Writer& writer, const Finding& finding) {
  writer.field("kind", to_string(finding.kind))
      .field("severity", to_string(severity_of(finding.kind)));
  writer.field("object", finding.object)
      .field("message", finding.message)
      .field("advice", finding.advice);
  writer.key("amounts").object([&] {
    for (const auto& [name, amount] : finding.amounts) writer.field(name, amount);
  });
  if (finding.time) writer.field("time", to_string(*finding.time));
  if (finding.is_past) writer.field("past", true);
}

std::string headline(std::span<const Finding> findings, const std::string& among) {
  if (findings.empty()) {
    return among.empty() ? "The books agree: no findings." : fmt::format("No findings {}.", among);
  }
  std::array<std::int64_t, 3> counts{};
  for (const Finding& finding : findings) {
    ++counts[static_cast<std::size_t>(severity_of(finding.kind))];
  }
  return fmt::format("{}, {} and {}.", counts[0] == 0 ? "No errors" : counted(counts[0], "error"),
                     counted(counts[1], "warning"), counted(counts[2], "note"));
}

void show_alike(Page& page, const std::vector<const Finding*>& alike, bool wide) {
  constexpr std::size_t kMostShown = 3;
  constexpr std::array kTones{Tone::kBad, Tone::kWarning, Tone::kStrong};
  const Finding& first = *alike.front();
  const Severity severity = severity_of(first.kind);
  page.gap();
  page.paragraph(fmt::format("{}: {}{}", to_string(severity), to_string(first.kind),
                             alike.size() == 1 ? "" : fmt::format(", {} times", alike.size())),
                 kTones[static_cast<std::size_t>(severity)]);
  std::vector<std::string> others;
  for (std::size_t i = 0; i < alike.size(); ++i) {
    if (wide || i == 0 || alike.size() <= kMostShown) {
      page.paragraph(alike[i]->object + ": " + alike[i]->message, Tone::kPlain, 2, 2);
    } else {
      others.push_back(alike[i]->object);
    }
  }
  if (!others.empty()) {
    page.paragraph(fmt::format("Likewise {}; -o wide shows each.", list_some(others, 2)),
                   Tone::kPlain, 2, 2);
  }
  page.paragraph("What to do: " + first.advice, Tone::kFaint, 2, 2);
}

void show(Page& page, std::span<const Finding> findings, std::span<const Holdup> holdups,
          const std::string& among, bool wide) {
  if (!holdups.empty()) {
    page.paragraph(fmt::format("{}{}{} cannot run.", holdups.front().may_be_more ? "At least " : "",
                               counted(pods_in(holdups), "pod"), among.empty() ? "" : " " + among),
                   Tone::kStrong);
    show_holdups(page, holdups, wide);
    page.gap();
  }
  page.paragraph(headline(findings, among), Tone::kStrong);
  std::map<std::pair<FindingKind, std::string_view>, std::vector<const Finding*>> groups;
  for (const Finding& finding : findings) {
    groups[{finding.kind, finding.advice}].push_back(&finding);
  }
  for (const auto& [key, alike] : groups) show_alike(page, alike, wide);
}

}  // namespace

Report audit_report(std::span<const Finding> findings, std::span<const Holdup> holdups,
                    std::string among) {
  return {
      .write =
          [findings, holdups](Writer& writer) {
            writer.array("findings", findings, [&](const Finding& finding) {
              writer.object([&] { write_finding(writer, finding); });
            });
            write_holdups(writer, holdups);
          },
      .show = [findings, holdups, among = std::move(among)](
                  Page& page, bool wide) { show(page, findings, holdups, among, wide); },
      .tabulate =
          [findings] {
            Table table{{"SEVERITY", "KIND", "OBJECT", "MESSAGE", "ADVICE"}};
            for (const Finding& each : findings) {
              table.add({std::string(to_string(severity_of(each.kind))),
                         std::string(to_string(each.kind)), each.object, each.message,
                         each.advice});
            }
            return table;
          },
  };
}

}  // namespace berth::kube
