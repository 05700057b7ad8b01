#pragma once

#include <functional>
#include <span>

#include "document/table.h"
#include "document/writer.h"
#include "kube/analysis/listing.h"
#include "kube/analysis/percent.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// One answer in each of its forms. It refers to what it was made from, which must outlive it.
struct Report {
  // For JSON and YAML: the fields of its object.
  std::function<void(Writer&)> write;
  // For a person. `wide` leaves nothing out.
  std::function<void(Page&, bool wide)> show;
  // For CSV.
  std::function<Table()> tabulate;
  // Only some answers have this form.
  std::function<std::string()> markdown;
  // What this answer could not take into account, besides what no answer could.
  std::vector<Unchecked> unchecked;
};

// The report with the release that it follows and what it could not take into account. Every answer
// goes through this on its way out, and `write` then gives the whole object.
Report finished(Report report, const Features& features, std::span<const Unchecked> of_all);

// For a person it shows the part, and then `left_out`. Its other forms are those of the whole.
Report narrowed(Report whole, Report part, std::string left_out);

// As a map from a resource's name to an integer.
void write_amounts(Writer& writer, std::string_view key, const Amounts& amounts);
// The field `usage`, which is null without metrics.
void write_usage(Writer& writer, const Amounts* usage);
// As a list of namespace/name.
void write_pods(Writer& writer, std::string_view key, const Cluster& cluster,
                std::span<const PodId> pods);
// The node's name, or null.
void write_node(Writer& writer, std::string_view key, const Cluster& cluster,
                std::optional<HostId> host);

// The extended resources among the amounts that are above 0, GPUs first.
std::vector<ResourceName> extended_resources(const Amounts& amounts);
bool is_gpu(const ResourceName& resource);
// How many of them get a column in a table that is not wide.
inline constexpr std::size_t kMostExtendedColumns = 3;

// Shows the first rows of a long table, and says how to see the rest.
void show_table(Page& page, Table table, bool wide, std::string_view noun);
// For a table that the caller has cut short by so many rows. Shows nothing for 0.
void show_left_out(Page& page, std::size_t rows);

}  // namespace berth::kube
