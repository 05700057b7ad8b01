// The answers about one pod, and about one group of pods.

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "console/answers.h"
#include "console/transcript.h"
#include "kube/analysis/lookup.h"
#include "kube/report/explain_parts.h"
#include "kube/report/reports.h"

namespace berth::console {
namespace {

using namespace kube;  // NOLINT(google-build-using-namespace): nearly every name here is of it.

// How many nodes each rule is the first to turn down.
void write_funnel(Writer& writer, const Cluster& cluster, const Examination& examination) {
  if (examination.profile == nullptr) {
    writer.key("funnel").null();
    return;
  }
  const Verdicts& verdicts = examination.verdicts;
  std::vector<std::size_t> removed(examination.profile->all().size());
  for (const HostId host : cluster.nodes() - verdicts.feasible) {
    const std::vector<Reason> reasons = verdicts.reasons_for(host);
    if (verdicts.refusal) {
      ++removed[verdicts.refusal->plugin->position];
    } else if (!reasons.empty()) {
      ++removed[reasons.front().plugin->position];
    }
  }
  writer.array("funnel", examination.profile->all(), [&](const Plugin& plugin) {
    if (removed[plugin.position] == 0) return;
    writer.object(
        [&] { writer.field("plugin", plugin.name()).field("removed", removed[plugin.position]); });
  });
}

// As `berth schedule` leaves them. Those without a node come first.
void show_members(Page& page, Scenario& scenario, const Name& group, bool wide) {
  const Cluster& cluster = scenario.cluster();
  std::map<PodId, Outcome> outcomes;
  for (Outcome& outcome : scenario.place_all()) outcomes[outcome.pod] = std::move(outcome);
  const std::span<const PodId> all = cluster.members_of(group);
  std::vector<PodId> members(all.begin(), all.end());
  std::ranges::stable_partition(members, [&](PodId id) { return !cluster.pod(id).holds_room(); });
  Table table{{"POD", "NODE", "STATUS"}};
  for (const PodId id : members) {
    const Pod& pod = cluster.pod(id);
    const auto found = outcomes.find(id);
    const bool is_settled = found == outcomes.end();
    table.add({pod.full_name(),
               pod.node.str(),
               {std::string(is_settled ? to_string(pod.phase) : to_string(found->second.status)),
                is_settled || found->second.runs() ? Tone::kPlain : Tone::kBad}});
  }
  show_table(page, std::move(table), wide, "members");
}

}  // namespace

void Answers::pod(Writer& writer, std::string_view name) {
  // Before the trial, which may leave pods placed.
  all_findings();
  Cluster& cluster = desk_.cluster();
  const Cluster::Trial trial(cluster);
  const Explanation explanation =
      explain(desk_.scenario(), resolve_pods(cluster, name, settings_.default_namespace));
  const Pod& pod = cluster.pod(explanation.pod);
  desk_.write_report(writer, "explanation", explain_report(desk_.scenario(), explanation));
  writer.field("yes", explanation.is_yes()).field("qosClass", to_string(pod.footprint().qos));
  writer.field("phase", to_string(pod.phase)).field("terminating", pod.is_terminating());
  writer.field("priority", static_cast<std::int32_t>(pod.priority));
  write_amounts(writer, "requests", pod.footprint().requests);
  write_amounts(writer, "limits", pod.footprint().limits);
  write_funnel(writer, cluster, explanation.examination);
  write_transcript(writer, "devices", cluster,
                   [&](Page& page) { show_devices(page, explanation, /*wide=*/false); });
  write_findings_of(writer, "pod/" + pod.full_name());
}

void Answers::group(Writer& writer, std::string_view name, bool wide) {
  Cluster& cluster = desk_.cluster();
  Name group;
  {
    const Cluster::Trial trial(cluster);
    const Explanation explanation =
        explain(desk_.scenario(), resolve_pods(cluster, name, settings_.default_namespace));
    if (!explanation.group) throw InputError(fmt::format("{} is no group of pods", name));
    group = cluster.pod(explanation.pod).group_id();
    desk_.write_answer(writer, explain_report(desk_.scenario(), explanation), explanation.is_yes(),
                       wide, desk_.scenario().unchecked());
  }
  const Cluster::Trial trial(cluster);
  write_transcript(writer, "members", cluster,
                   [&](Page& page) { show_members(page, desk_.scenario(), group, wide); });
}

}  // namespace berth::console
