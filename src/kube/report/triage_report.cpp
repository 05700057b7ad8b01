#include "kube/report/triage_report.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {
namespace {

std::string list_details(const Holdup& holdup, std::size_t most) {
  const std::vector<std::string>& details = holdup.cause.details;
  const std::span shown = std::span(details).first(std::min(details.size(), most));
  const std::size_t more = details.size() - shown.size() + holdup.more_details;
  return join(shown, "; ") + (more == 0 ? "" : fmt::format("; and {} more", more));
}

std::string list_owners(const Holdup& holdup, std::size_t most) {
  std::vector<std::string> owners;
  owners.reserve(holdup.owners.size());
  for (const auto& [reference, pods] : holdup.owners) {
    owners.push_back(pods == 1 ? reference : fmt::format("{} x{}", reference, pods));
  }
  return list_some(owners, most);
}

}  // namespace

void write_holdups(Writer& writer, std::span<const Holdup> holdups) {
  writer.array("rootCauses", holdups, [&](const Holdup& holdup) {
    writer.object([&] {
      writer.field("kind", holdup.cause.kind_name()).field("message", holdup.cause.message);
      writer.field("pods", holdup.pods).array("details", holdup.cause.details);
      if (holdup.may_be_more) writer.field("mayBeMore", true);
      writer.key("owners").object([&] {
        for (const auto& [reference, pods] : holdup.owners) writer.field(reference, pods);
      });
    });
  });
}

void show_holdups(Page& page, std::span<const Holdup> holdups, bool wide) {
  constexpr std::size_t kMostCauses = 8;
  if (holdups.empty()) return;
  const std::size_t shown = wide ? holdups.size() : std::min(holdups.size(), kMostCauses);
  Table table{{">PODS", "ROOT CAUSE"}};
  for (const Holdup& holdup : holdups.first(shown)) {
    table.add({std::to_string(holdup.pods), {holdup.cause.message, Tone::kBad}});
    if (!holdup.cause.details.empty()) {
      table.add({"", list_details(holdup, wide ? holdup.cause.details.size() : 2)});
    }
    table.add({"", {list_owners(holdup, wide ? holdup.owners.size() : 3), Tone::kFaint}});
  }
  if (const std::span rest = holdups.subspan(shown); !rest.empty()) {
    table.add({std::to_string(pods_in(rest)),
               {fmt::format("{}; -o wide shows all", counted(std::ssize(rest), "other cause")),
                Tone::kFaint}});
  }
  page.gap();
  page.table(table);
}

}  // namespace berth::kube
