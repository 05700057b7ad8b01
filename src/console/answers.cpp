#include "console/answers.h"

#include <algorithm>
#include <map>

#include "console/transcript.h"
#include "kube/analysis/lookup.h"
#include "kube/report/device_tables.h"
#include "kube/report/reports.h"
#include "kube/report/what_if/reports.h"

namespace berth::console {
namespace {

using namespace kube;  // NOLINT(google-build-using-namespace): nearly every name here is of it.

// A page has no use for longer lists. Their lengths are still given.
constexpr std::size_t kMostFindingsOfAKind = 20;
constexpr std::size_t kMostOutcomes = 200;
constexpr std::size_t kMostMatches = 200;

// The shortest names are the nearest to what was typed.
void write_matches(Writer& writer, std::string_view key, std::vector<std::string> names,
                   std::size_t from, std::size_t most) {
  from = std::min(from, names.size());
  const auto shown =
      std::span(names).subspan(from, std::min({names.size() - from, most, kMostMatches}));
  std::partial_sort(names.data(), shown.data() + shown.size(), names.data() + names.size(),
                    [](const std::string& a, const std::string& b) {
                      return a.size() != b.size() ? a.size() < b.size() : a < b;
                    });
  writer.key(key).object([&] { writer.field("total", names.size()).array("names", shown); });
}

}  // namespace

const std::vector<Finding>& Answers::all_findings() {
  return findings_ ? *findings_ : findings_.emplace(audit(desk_.scenario()));
}

void Answers::write_findings(Writer& writer, std::span<const Finding> findings) {
  desk_.write_report(writer, "audit", audit_report(findings));
  const Linker linker(desk_.cluster());
  writer.array("linked", findings, [&](const Finding& finding) {
    writer.object([&] {
      linker.write(writer.key("object"), finding.object);
      linker.write(writer.key("message"), finding.message);
    });
  });
}

void Answers::write_findings_of(Writer& writer, const std::string& object) {
  std::vector<Finding> own;
  std::ranges::copy_if(all_findings(), std::back_inserter(own),
                       [&](const Finding& each) { return each.object == object; });
  write_findings(writer, own);
}

void Answers::findings(Writer& writer) {
  constexpr std::string_view kNode = "node/";
  std::map<FindingKind, std::size_t> counts;
  std::map<std::string_view, FindingKind> gravest;
  std::vector<Finding> shown;
  for (const Finding& finding : all_findings()) {
    if (++counts[finding.kind] <= kMostFindingsOfAKind) shown.push_back(finding);
    if (finding.object.starts_with(kNode) && severity_of(finding.kind) != Severity::kInfo) {
      gravest.try_emplace(std::string_view(finding.object).substr(kNode.size()), finding.kind);
    }
  }
  write_findings(writer, shown);
  writer.key("counts").object([&] {
    for (const auto& [kind, count] : counts) writer.field(to_string(kind), count);
  });
  writer.array("flagged", gravest, [&](const auto& each) {
    writer.object([&] { writer.field("node", each.first).field("kind", to_string(each.second)); });
  });
}

// Pods that do not run come first, so that they stay in a list that is cut short.
void Answers::pending(Writer& writer) {
  const Cluster::Trial trial(desk_.cluster());
  std::vector<Outcome> outcomes = desk_.scenario().place_all();
  const std::vector<Holdup> holdups = triage(desk_.scenario(), outcomes);
  const auto placed =
      std::ranges::stable_partition(outcomes, [](const Outcome& each) { return !each.runs(); });
  writer.field("total", outcomes.size()).field("placed", placed.size());
  std::size_t victims = 0;
  for (const Outcome& outcome : outcomes) victims += outcome.victims.size();
  writer.field("victims", victims);
  const std::span shown = std::span(outcomes).first(std::min(outcomes.size(), kMostOutcomes));
  desk_.write_report(writer, "schedule", schedule_report(desk_.cluster(), shown, holdups));
}

void Answers::node(Writer& writer, std::string_view name) {
  const Cluster& cluster = desk_.cluster();
  const HostId host = resolve_node(cluster, name);
  desk_.write_report(writer, "books", node_report(cluster, host, desk_.scenario().now()));
  write_amounts(writer, "held", cluster.hold_on(host));
  write_transcript(writer, "devices", cluster, [&](Page& page) {
    DeviceIndex index(cluster);
    show_device_list(page, cluster, list_devices(cluster, index, {&host, 1}), /*wide=*/true);
  });
  write_findings_of(writer, "node/" + cluster.node(host).name.str());
}

void Answers::drain(Writer& writer, std::string_view name, const what_if::DrainFlags& flags,
                    bool wide) {
  const HostId host = resolve_node(desk_.cluster(), name);
  const what_if::Drain answer = what_if::drain(desk_.scenario(), {&host, 1}, flags);
  const Report report = what_if::report_of(answer);
  desk_.write_report(writer, "report", report);
  desk_.write_answer(writer, report, answer.succeeds(), wide, desk_.scenario().unchecked());
}

void Answers::search(Writer& writer, std::string_view text, std::size_t from, std::size_t most) {
  const Cluster& cluster = desk_.cluster();
  std::vector<std::string> nodes;
  std::vector<std::string> pods;
  const auto consider = [text](std::string name, std::vector<std::string>& matches) {
    if (name.find(text) != std::string::npos) matches.push_back(std::move(name));
  };
  for (const HostId host : cluster.nodes()) consider(cluster.node(host).name.str(), nodes);
  cluster.pods().for_each([&](PodId, const Pod& pod) { consider(pod.full_name(), pods); });
  write_matches(writer, "nodes", std::move(nodes), from, most);
  write_matches(writer, "pods", std::move(pods), from, most);
}

}  // namespace berth::console
