#include <fmt/core.h>

#include "base/text.h"
#include "kube/report/what_if/parts.h"
#include "kube/report/what_if/reports.h"

namespace berth::kube::what_if {
namespace {

void write_capacity(Writer& writer, const Capacity& capacity) {
  writer.array("subjects", capacity.subjects)
      .field("replicas", capacity.replicas)
      .field("limitedBy", capacity.limited_by.str())
      .field_or_null("stopped", capacity.stopped);
  writer.field("unsupported", capacity.unsupported).array("wouldPreempt", capacity.victims);
  write_per_node(writer, capacity.nodes);
}

void show_capacity(Page& page, const Capacity& capacity, bool wide) {
  page.gap();
  if (!capacity.stopped.empty()) {
    page.paragraph(capacity.subjects.size() == 1 ? "What stops the next one:"
                                                 : "What stops the next " + capacity.stopped + ":");
  }
  page.paragraph(capacity.limited_by.str(), Tone::kWarning, 2);
  if (!capacity.victims.empty()) {
    page.paragraph(fmt::format("It would get a node by preempting {}.",
                               list_some(capacity.victims, wide ? capacity.victims.size() : 3)),
                   Tone::kWarning, 2);
  }
  if (capacity.nodes.empty()) return;
  page.gap();
  show_table(page, per_node_table(capacity.nodes, ">NEW PODS"), wide, "nodes");
}

std::string summary_of(const Capacity& capacity) {
  const bool is_set = capacity.subjects.size() > 1;
  const std::string_view noun = is_set ? "more set" : "more replica";
  const std::string subjects = join(capacity.subjects, " + ");
  if (capacity.unsupported) return fmt::format("berth cannot evaluate {}.", capacity.stopped);
  if (capacity.replicas == 0) return fmt::format("Not one {} of {} fits.", noun, subjects);
  return fmt::format("There is room for {}{} of {}, on {}.",
                     capacity.stopped.empty() ? "at least " : "", counted(capacity.replicas, noun),
                     subjects, counted(std::ssize(capacity.nodes), "node"));
}

}  // namespace

Report report_of(const Capacity& capacity) {
  return framed(summary_of(capacity), capacity.backlog,
                {.write = [&](Writer& writer) { write_capacity(writer, capacity); },
                 .show = [&](Page& page, bool wide) { show_capacity(page, capacity, wide); },
                 .tabulate = [&] { return per_node_table(capacity.nodes, ">NEW PODS"); }});
}

}  // namespace berth::kube::what_if
