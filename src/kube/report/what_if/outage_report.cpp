#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_outage(Writer& writer, const Outage& outage) {
  writer.field("by", outage.label.str()).field("unlabelled", outage.unlabelled);
  writer.array("domains", outage.domains, [&](const Loss& loss) {
    writer.object([&] {
      writer.field("value", loss.value.str())
          .field("nodes", loss.nodes)
          .field("displaced", loss.displaced)
          .field("preempted", loss.preempted);
      write_stranded(writer, "stranded", loss.stranded);
      write_stopped_groups(writer, loss.stopped_groups);
    });
  });
}

Table outage_table(const Outage& outage) {
  Table table{{"LOST", ">NODES", ">PODS", ">PREEMPTED", ">STRANDED"}};
  for (const Loss& loss : outage.domains) {
    table.add(
        {loss.value.str(),
         std::to_string(loss.nodes),
         std::to_string(loss.displaced),
         {std::to_string(loss.preempted), loss.preempted == 0 ? Tone::kPlain : Tone::kWarning},
         {std::to_string(loss.stranded.size()), loss.stranded.empty() ? Tone::kGood : Tone::kBad}});
  }
  return table;
}

void show_outage(Page& page, const Outage& outage, bool wide) {
  constexpr std::size_t kMostDetailed = 3;
  page.gap();
  show_table(page, outage_table(outage), wide, "domains");
  for (std::size_t i = 0; i < outage.domains.size() && !outage.domains[i].stranded.empty(); ++i) {
    if (i == kMostDetailed && !wide) {
      page.gap();
      page.paragraph("-o wide names the stranded pods of every domain.", Tone::kFaint);
      break;
    }
    const Loss& loss = outage.domains[i];
    show_stranded(page, "without " + loss.value.str(), loss.stranded, wide);
  }
  if (outage.unlabelled == 0) return;
  page.gap();
  page.paragraph(
      fmt::format("Never lost: {} without that label.", counted(outage.unlabelled, "node")),
      Tone::kFaint);
}

std::string summary_of(const Outage& outage) {
  const std::string noun = outage.label == kHostnameLabel ? "node"
                           : outage.label == kZoneLabel   ? "zone"
                                                          : outage.label.str() + " value";
  const Loss& worst = outage.domains.front();
  if (outage.is_survived()) {
    return fmt::format("Any one {} can be lost: every pod finds a new node{}.", noun,
                       worst.preempted == 0 ? ""
                                            : fmt::format(", at worst after {}",
                                                          counted(worst.preempted, "preemption")));
  }
  const std::int64_t fatal = std::ranges::count_if(
      outage.domains, [](const Loss& loss) { return !loss.stranded.empty(); });
  return fmt::format("Losing {} would strand {}{}. Pods are stranded for {} of the {}.",
                     worst.value.str(), counted(std::ssize(worst.stranded), "pod"),
                     doubt_about(worst.stranded), fatal, counted(std::ssize(outage.domains), noun));
}

}  // namespace

Report report_of(const Outage& outage) {
  const auto stopping = std::ranges::find_if(
      outage.domains, [](const Loss& loss) { return !loss.stopped_groups.empty(); });
  const std::string stops =
      stopping == outage.domains.end()
          ? ""
          : about_stopped("Losing " + stopping->value.str(), stopping->stopped_groups);
  return framed(summary_of(outage) + stops, outage.backlog,
                {.write = [&](Writer& writer) { write_outage(writer, outage); },
                 .show = [&](Page& page, bool wide) { show_outage(page, outage, wide); },
                 .tabulate = [&] { return outage_table(outage); }});
}

}  // namespace berth::kube::what_if
