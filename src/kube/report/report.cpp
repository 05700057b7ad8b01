#include "kube/report/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/report/markdown.h"

namespace berth::kube {
namespace {

void show_unchecked(Page& page, std::span<const Unchecked> unchecked, bool wide) {
  constexpr std::int64_t kMostOfAKind = 3;
  if (unchecked.empty()) return;
  page.heading("Not checked");
  std::map<std::string_view, std::int64_t> counts;
  for (const Unchecked& gap : unchecked) {
    if (++counts[gap.kind_name()] > kMostOfAKind && !wide) continue;
    page.paragraph(fmt::format("{}: {}", gap.kind_name(), gap.message), Tone::kWarning, 2, 2);
  }
  for (const auto& [kind, count] : counts) {
    if (wide || count <= kMostOfAKind) continue;
    page.paragraph(fmt::format("{}: {} more; -o wide shows all", kind, count - kMostOfAKind),
                   Tone::kFaint, 2);
  }
}

// In the first row of a last column, so that the rows and the other columns stay what they are.
Table with_unchecked(Table table, std::span<const Unchecked> unchecked) {
  if (unchecked.empty()) return table;
  std::vector<std::string> lines;
  for (const Unchecked& gap : unchecked) {
    lines.push_back(fmt::format("{}: {}", gap.kind_name(), gap.message));
  }
  table.headings.emplace_back("UNCHECKED");
  if (table.rows.empty()) table.rows.emplace_back();
  for (std::vector<Cell>& row : table.rows) row.resize(table.headings.size(), "");
  table.rows.front().back() = join(lines, "; ");
  return table;
}

std::string unchecked_in_markdown(std::span<const Unchecked> unchecked) {
  std::string text = unchecked.empty() ? "" : "\n**Not checked**\n\n";
  for (const Unchecked& gap : unchecked) {
    text += fmt::format("- {}: {}\n", gap.kind_name(), code_span(gap.message));
  }
  return text;
}

}  // namespace

Report finished(Report report, const Features& features, std::span<const Unchecked> of_all) {
  std::vector<Unchecked> unchecked = std::move(report.unchecked);
  unchecked.insert(unchecked.end(), of_all.begin(), of_all.end());
  std::set<Unchecked> said;
  std::erase_if(unchecked, [&](const Unchecked& gap) { return !said.insert(gap).second; });
  return {
      .write =
          [fields = std::move(report.write), features, unchecked](Writer& writer) {
            writer.object([&] {
              fields(writer);
              writer.field("kubernetesVersion", features.followed.str());
              writer.array("unchecked", unchecked, [&](const Unchecked& gap) {
                writer.object([&] {
                  writer.field("kind", gap.kind_name()).field("object", gap.object);
                  writer.field("message", gap.message);
                });
              });
            });
          },
      .show =
          [rest = std::move(report.show), features, unchecked](Page& page, bool wide) {
            rest(page, wide);
            show_unchecked(page, unchecked, wide);
            page.gap();
            page.paragraph("Rules: " + features.describe(), Tone::kFaint);
          },
      .tabulate = [rows = std::move(report.tabulate),
                   unchecked] { return with_unchecked(rows(), unchecked); },
      .markdown =
          [text = std::move(report.markdown), features, unchecked] {
            return fmt::format("{}{}\nRules: {}\n", text(), unchecked_in_markdown(unchecked),
                               features.describe());
          },
  };
}

Report narrowed(Report whole, Report part, std::string left_out) {
  whole.show = [show = std::move(part.show), left_out = std::move(left_out)](Page& page,
                                                                             bool wide) {
    show(page, wide);
    if (left_out.empty()) return;
    page.gap();
    page.paragraph(left_out, Tone::kWarning);
  };
  return whole;
}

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

bool is_gpu(const ResourceName& resource) {
  const std::string& name = resource.str();
  return is_extended(resource) &&
         (name.find("gpu") != std::string::npos || name.starts_with("nvidia.com/mig-"));
}

std::vector<ResourceName> extended_resources(const Amounts& amounts) {
  std::vector<ResourceName> resources;
  for (const auto& [resource, amount] : amounts) {
    if (amount > 0 && is_extended(resource)) resources.push_back(resource);
  }
  std::ranges::stable_partition(resources, is_gpu);
  return resources;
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

void show_left_out(Page& page, std::size_t rows) {
  if (rows == 0) return;
  page.paragraph(fmt::format("and {} more; -o wide shows all", rows), Tone::kFaint);
}

}  // namespace berth::kube
