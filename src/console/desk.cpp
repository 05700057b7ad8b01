#include "console/desk.h"

#include "console/transcript.h"

namespace berth::console {
namespace {

kube::Cluster with_holds(kube::Inventory inventory, const Books& books) {
  kube::Cluster cluster(std::move(inventory));
  for (const auto& [name, hold] : books.holds) {
    if (const std::optional<HostId> host = cluster.find_node(name)) cluster.set_hold(*host, hold);
  }
  return cluster;
}

}  // namespace

Desk::Desk(const Books& books, kube::Input input, const Settings& settings)
    : cluster_(with_holds(std::move(input.inventory), books)),
      scenario_(cluster_, books.config ? *books.config : settings.config.under(cluster_.features()),
                settings.now ? settings.now : input.newest, std::move(input.unchecked)) {}

void Desk::write_report(Writer& writer, std::string_view key, kube::Report report) const {
  finished(std::move(report), cluster_.features(), scenario_.unchecked()).write(writer.key(key));
}

void Desk::write_answer(Writer& writer, kube::Report report, bool is_yes, bool wide,
                        std::span<const kube::Unchecked> unchecked) const {
  // A terminal gets three of a kind, and the rest on standard error. The page has only this.
  constexpr std::size_t kMostUnchecked = 50;
  const bool are_few = unchecked.size() + report.unchecked.size() <= kMostUnchecked;
  report.show = [show = std::move(report.show), wide](Page& page, bool) { show(page, wide); };
  const kube::Report whole = finished(std::move(report), cluster_.features(), unchecked);
  writer.key("answer").object([&] {
    writer.field("yes", is_yes);
    write_transcript(writer, "blocks", cluster_,
                     [&](Page& page) { whole.show(page, wide || are_few); });
  });
}

}  // namespace berth::console
