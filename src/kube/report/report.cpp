#include "kube/report/report.h"

#include <fmt/core.h>

namespace berth::kube {

void write_amounts(Writer& writer, std::string_view key, const Amounts& amounts) {
  writer.key(key).object([&] {
    for (const auto& [resource, amount] : amounts) writer.field(resource.str(), amount);
  });
}

void write_usage(Writer& writer, const Amounts* usage) {
  if (usage != nullptr) return write_amounts(writer, "usage", *usage);
  writer.key("usage").null();
}

void write_pods(Writer& writer, std::string_view key, const Cluster& cluster,
                std::span<const PodId> pods) {
  writer.array(key, pods, [&](PodId id) { writer.value(cluster.pod(id).full_name()); });
}

void write_node(Writer& writer, std::string_view key, const Cluster& cluster,
                std::optional<HostId> host) {
  writer.field_or_null(key, host ? std::string_view(cluster.node(*host).name.str()) : "");
}

std::string percent(Amount part, Amount whole) {
  if (whole == 0) return "-";
  __extension__ using Wide = __int128;
  return fmt::format("{}%", static_cast<std::int64_t>(Wide{part} * 100 / whole));
}

void show_table(Page& page, Table table, bool wide, std::string_view noun) {
  constexpr std::size_t kMostRows = 40;
  const std::size_t left_out =
      wide || table.rows.size() <= kMostRows + 1 ? 0 : table.rows.size() - kMostRows;
  table.rows.resize(table.rows.size() - left_out);
  page.table(table);
  if (left_out != 0) {
    page.paragraph(fmt::format("and {} more {}; -o wide shows all", left_out, noun), Tone::kFaint);
  }
}

}  // namespace berth::kube
