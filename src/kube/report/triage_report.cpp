#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/report/reports.h"

namespace berth::kube {
namespace {

std::string list_details(const Backlog& backlog, std::size_t most) {
  const std::vector<std::string>& details = backlog.cause.details;
  const std::span shown = std::span(details).first(std::min(details.size(), most));
  const std::size_t more = details.size() - shown.size() + backlog.more_details;
  return join(shown, "; ") + (more == 0 ? "" : fmt::format("; and {} more", more));
}

std::string list_owners(const Backlog& backlog, std::size_t most) {
  std::vector<std::string> owners;
  owners.reserve(backlog.owners.size());
  for (const auto& [reference, pods] : backlog.owners) {
    owners.push_back(pods == 1 ? reference : fmt::format("{} x{}", reference, pods));
  }
  return list_some(owners, most);
}

}  // namespace

void write_backlogs(Writer& writer, std::span<const Backlog> backlogs) {
  writer.array("rootCauses", backlogs, [&](const Backlog& backlog) {
    writer.object([&] {
      writer.field("kind", backlog.cause.kind_name()).field("message", backlog.cause.message);
      writer.field("pods", backlog.pods).array("details", backlog.cause.details);
      if (backlog.may_be_more) writer.field("mayBeMore", true);
      writer.key("owners").object([&] {
        for (const auto& [reference, pods] : backlog.owners) writer.field(reference, pods);
      });
    });
  });
}

void show_backlogs(Page& page, std::span<const Backlog> backlogs, bool wide) {
  constexpr std::size_t kMostCauses = 8;
  if (backlogs.empty()) return;
  const std::size_t shown = wide ? backlogs.size() : std::min(backlogs.size(), kMostCauses);
  Table table{{">PODS", "ROOT CAUSE"}};
  for (const Backlog& backlog : backlogs.first(shown)) {
    table.add({std::to_string(backlog.pods), {backlog.cause.message, Tone::kBad}});
    if (!backlog.cause.details.empty()) {
      table.add({"", list_details(backlog, wide ? backlog.cause.details.size() : 2)});
    }
    table.add({"", {list_owners(backlog, wide ? backlog.owners.size() : 3), Tone::kFaint}});
  }
  if (const std::span rest = backlogs.subspan(shown); !rest.empty()) {
    table.add({std::to_string(pods_in(rest)),
               {fmt::format("{}; -o wide shows all", counted(std::ssize(rest), "other cause")),
                Tone::kFaint}});
  }
  page.gap();
  page.table(table);
}

}  // namespace berth::kube
