#pragma once

#include <span>

#include "kube/analysis/what_if/eviction.h"
#include "kube/analysis/what_if/simulation.h"
#include "kube/analysis/what_if/stopped_groups.h"
#include "kube/report/report.h"

// What the reports of several questions have in common.

namespace berth::kube::what_if {

// "a, b, c and 4 more".
std::string list_names(std::span<const Symbol> names, std::size_t most);
void write_names(Writer& writer, std::string_view key, std::span<const Symbol> names);

// A report whose page and JSON both open with the summary, and end with the backlog.
Report framed(std::string summary, Backlog backlog, Report body);

void write_moves(Writer& writer, std::span<const Relocation> moves);
Table moves_table(std::span<const Relocation> moves);

void write_stopped_groups(Writer& writer, std::span<const StoppedGroup> groups);
// " The drain stops podgroup/ml/llama (4 pods) until the lost pods are back." Empty without groups.
std::string about_stopped(std::string_view subject, std::span<const StoppedGroup> groups);

// Under "nodes".
void write_per_node(Writer& writer, const PodsPerNode& nodes);
Table per_node_table(const PodsPerNode& nodes, std::string heading);

// " (berth cannot evaluate 2 of them)". Empty if it can evaluate them all.
std::string doubt_about(std::span<const Stranded> pods);
// The names under `key`, and each pod's message under "reasons".
void write_stranded(Writer& writer, std::string_view key, std::span<const Stranded> pods);
// Each message once, under the pods that it is about.
void show_stranded(Page& page, std::string_view label, std::span<const Stranded> pods, bool wide);

}  // namespace berth::kube::what_if
