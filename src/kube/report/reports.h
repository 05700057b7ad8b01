#pragma once

#include "kube/analysis/audit.h"
#include "kube/analysis/explanation.h"
#include "kube/analysis/node_books.h"
#include "kube/analysis/stranded_gpus.h"
#include "kube/analysis/triage.h"
#include "kube/report/report.h"

namespace berth::kube {

struct Difference;

// `among` says which pods the outcomes are of, if not of all: "in the namespace shop".
Report schedule_report(const Cluster& cluster, std::span<const Outcome> outcomes,
                       std::span<const Holdup> holdups = {}, std::string among = "");
Report explain_report(Scenario& scenario, const Explanation& explanation);
Report quotas_report(const Cluster& cluster, const std::vector<const QuotaAccount*>& accounts);
Report audit_report(std::span<const Finding> findings, std::span<const Holdup> holdups = {},
                    std::string among = "");
Report diff_report(const Difference& difference);

// `grouping` is what the rows are totals by, or empty if they are nodes. `total` is of all nodes
// that the rows take in.
Report nodes_report(std::span<const NamedBooks> rows, const NodeBooks& total, std::string grouping,
                    const StrandedGpus& gpus);
Report node_report(const Cluster& cluster, HostId host, std::optional<Timestamp> now);

// What the last two share.
void write_books(Writer& writer, const NamedBooks& row);
// A row for each resource.
Table resources_table(const NodeBooks& books, bool with_bars);
// Terminating, scoring and usage, where they say something.
void show_other_counts(Page& page, const NodeBooks& books);

}  // namespace berth::kube
