#include "console/answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/error.h"
#include "kube/analysis/lookup.h"
#include "kube/report/reports.h"
#include "kube/report/what_if/reports.h"

namespace berth::console {
namespace {

using namespace kube;  // NOLINT(google-build-using-namespace): nearly every name here is of it.

// A page has no use for longer lists. Their lengths are still given.
constexpr std::size_t kMostFindingsOfAKind = 20;
constexpr std::size_t kMostOutcomes = 200;
constexpr std::size_t kMostMatches = 8;
// Other requests wait while a manifest is tried.
constexpr std::int64_t kMostPastedReplicas = 50'000;

// The node labels that are worth grouping by: those that do not just name each node.
std::vector<std::string> shared_labels(const Cluster& cluster) {
  std::set<Symbol> keys;
  for (const HostId host : cluster.nodes()) {
    for (const auto& [key, value] : cluster.node(host).labels) {
      if (key != kHostnameLabel && value != cluster.node(host).name) keys.insert(key);
    }
  }
  std::vector<std::string> names;
  std::ranges::transform(keys, std::back_inserter(names), &Symbol::str);
  return names;
}

void write_tile(Writer& writer, const Node& node, const NodeBooks& books) {
  const bool is_down = std::ranges::any_of(node.conditions, [](const NodeCondition& each) {
    return each.type == "Ready" && each.status != "True";
  });
  writer.field("name", node.name.str()).field("pods", books.pods);
  write_amounts(writer, "allocatable", books.allocatable);
  write_amounts(writer, "requested", books.requested);
  write_usage(writer, books.usage ? &*books.usage : nullptr);
  writer.field("unschedulable", node.unschedulable).field("notReady", is_down);
}

void write_report(Writer& writer, std::string_view key, Report report, const Scenario& scenario) {
  finished(std::move(report), scenario.cluster().features(), scenario.unchecked())
      .write(writer.key(key));
}

void write_warnings(Writer& writer, std::span<const Unchecked> unchecked) {
  writer.array("warnings", unchecked, [&](const Unchecked& gap) { writer.value(gap.message); });
}

// Those that do not run come first, so that the cut spares them.
void write_outcomes(Writer& writer, Scenario& scenario, std::vector<Outcome>& outcomes) {
  const std::vector<Holdup> holdups = triage(scenario, outcomes);
  const auto placed =
      std::ranges::stable_partition(outcomes, [](const Outcome& each) { return !each.runs(); });
  writer.field("total", outcomes.size()).field("placed", placed.size());
  const std::span shown = std::span(outcomes).first(std::min(outcomes.size(), kMostOutcomes));
  write_report(writer, "schedule", schedule_report(scenario.cluster(), shown, holdups), scenario);
}

// How many nodes each rule is the first to turn down.
std::vector<std::size_t> funnel_of(const Cluster& cluster, const Examination& examination) {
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
  return removed;
}

void write_explained(Writer& writer, Scenario& scenario, const Explanation& explanation) {
  const Pod& pod = scenario.cluster().pod(explanation.pod);
  write_report(writer, "explanation", explain_report(scenario, explanation), scenario);
  writer.field("qosClass", to_string(pod.footprint().qos))
      .field("priority", static_cast<std::int32_t>(pod.priority));
  write_amounts(writer, "requests", pod.footprint().requests);
  write_amounts(writer, "limits", pod.footprint().limits);
  const Examination& examination = explanation.examination;
  if (examination.profile == nullptr) return void(writer.key("funnel").null());
  const std::vector<std::size_t> removed = funnel_of(scenario.cluster(), examination);
  writer.array("funnel", examination.profile->all(), [&](const Plugin& plugin) {
    if (removed[plugin.position] == 0) return;
    writer.object(
        [&] { writer.field("plugin", plugin.name()).field("removed", removed[plugin.position]); });
  });
}

void write_findings_of(Writer& writer, const Scenario& scenario, const std::vector<Finding>& all,
                       const std::string& object) {
  std::vector<Finding> own;
  std::ranges::copy_if(all, std::back_inserter(own),
                       [&](const Finding& each) { return each.object == object; });
  write_report(writer, "audit", audit_report(own), scenario);
}

// The shortest names are the nearest to what was typed.
void write_matches(Writer& writer, std::string_view key, std::vector<std::string> names) {
  const auto shown = std::span(names).first(std::min(names.size(), kMostMatches));
  std::partial_sort(shown.data(), shown.data() + shown.size(), names.data() + names.size(),
                    [](const std::string& a, const std::string& b) {
                      return a.size() != b.size() ? a.size() < b.size() : a < b;
                    });
  writer.key(key).object([&] { writer.field("total", names.size()).array("names", shown); });
}

std::int64_t replicas_in(const Input& input) {
  std::int64_t replicas = 0;
  for (const auto& [name, workload] : input.inventory.catalog.all<Workload>()) {
    replicas += workload.kind == WorkloadKind::kDaemonSet ? std::ssize(input.inventory.nodes)
                                                          : workload.replicas;
  }
  return replicas;
}

Input with_manifest(Input input, std::string_view manifest, const Settings& settings) {
  const std::int64_t before = replicas_in(input);
  Loader loader(settings.default_namespace, std::move(input));
  loader.custom_resources().use(settings.custom_kinds);
  read_text("manifest", manifest, loader);
  Input all = std::move(loader).finish();
  if (const std::int64_t added = replicas_in(all) - before; added > kMostPastedReplicas) {
    throw InputError(fmt::format(
        "the manifest adds {} replicas, and the console tries at most {}. `berth schedule` takes "
        "more",
        added, kMostPastedReplicas));
  }
  return all;
}

// Whether the other scenario has this very pod to place as well.
bool also_waits_in(const Scenario& other, const std::set<PodId>& unplaced, const Pod& pod) {
  const std::optional<PodId> id = other.cluster().pods().find(pod.ns, pod.name);
  return id && unplaced.contains(*id) && other.cluster().pod(*id).spec == pod.spec;
}

}  // namespace

Answers::Answers(Input input, const Settings& settings)
    : settings_(settings),
      newest_(input.newest),
      gaps_(std::move(input.unchecked)),
      books_(std::move(input.inventory)),
      config_(settings.config.under(books_.features())) {
  open();
}

void Answers::open() {
  trial_.emplace(books_);
  scenario_.emplace(books_, config_, settings_.now ? settings_.now : newest_, gaps_);
}

const std::vector<Finding>& Answers::all_findings() {
  return findings_ ? *findings_ : findings_.emplace(audit(*scenario_));
}

void Answers::map(Writer& writer, const std::optional<std::string>& label) const {
  const Cluster& cluster = scenario_->cluster();
  const std::vector<std::string> labels = shared_labels(cluster);
  const std::string& zone = kZoneLabel.str();
  const Symbol key(label.value_or(std::ranges::count(labels, zone) != 0 ? zone : ""));
  std::map<std::string, std::vector<HostId>> members;
  for (const HostId host : cluster.nodes_by_name()) {
    members[group_by_label(cluster.node(host), key)].push_back(host);
  }
  writer.field("by", key.str()).array("labels", labels);
  write_warnings(writer, scenario_->unchecked());
  NodeBooks total;
  writer.array("groups", members, [&](const auto& group) {
    writer.object([&] {
      writer.field("name", group.first).array("nodes", group.second, [&](HostId host) {
        const NodeBooks books = books_of(cluster, host);
        total += books;
        writer.object([&] { write_tile(writer, cluster.node(host), books); });
      });
    });
  });
  writer.key("total").object([&] { write_books(writer, {"", total}); });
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
  const std::vector<Holdup> holdups = triage_waiting(*scenario_);
  write_report(writer, "audit", audit_report(shown, holdups), *scenario_);
  writer.key("counts").object([&] {
    for (const auto& [kind, count] : counts) writer.field(to_string(kind), count);
  });
  writer.array("flagged", gravest, [&](const auto& each) {
    writer.object([&] { writer.field("node", each.first).field("kind", to_string(each.second)); });
  });
}

void Answers::pending(Writer& writer) {
  const Cluster::Trial trial(scenario_->cluster());
  std::vector<Outcome> outcomes = scenario_->place_all();
  write_outcomes(writer, *scenario_, outcomes);
}

void Answers::node(Writer& writer, std::string_view name) {
  const Cluster& cluster = scenario_->cluster();
  const HostId host = resolve_node(cluster, name);
  write_report(writer, "books", node_report(cluster, host, scenario_->now()), *scenario_);
  write_findings_of(writer, *scenario_, all_findings(), "node/" + cluster.node(host).name.str());
}

void Answers::drain(Writer& writer, std::string_view name) {
  const HostId host = resolve_node(scenario_->cluster(), name);
  const what_if::Drain answer = what_if::drain(*scenario_, {&host, 1});
  write_report(writer, "drain", what_if::report_of(answer), *scenario_);
}

void Answers::pod(Writer& writer, std::string_view name) {
  const std::vector<Finding>& findings = all_findings();
  Cluster& cluster = scenario_->cluster();
  const Cluster::Trial trial(cluster);
  const Explanation explanation =
      explain(*scenario_, resolve_pods(cluster, name, settings_.default_namespace));
  write_explained(writer, *scenario_, explanation);
  write_findings_of(writer, *scenario_, findings,
                    "pod/" + cluster.pod(explanation.pod).full_name());
}

void Answers::search(Writer& writer, std::string_view text) const {
  const Cluster& cluster = scenario_->cluster();
  std::vector<std::string> nodes;
  std::vector<std::string> pods;
  const auto consider = [text](std::string name, std::vector<std::string>& matches) {
    if (name.find(text) != std::string::npos) matches.push_back(std::move(name));
  };
  for (const HostId host : cluster.nodes()) consider(cluster.node(host).name.str(), nodes);
  cluster.pods().for_each([&](PodId, const Pod& pod) { consider(pod.full_name(), pods); });
  write_matches(writer, "nodes", std::move(nodes));
  write_matches(writer, "pods", std::move(pods));
}

void Answers::fit(Writer& writer, std::string_view manifest) {
  // A manifest may replace any object, and its pods are told from those that the books have without
  // it. So it gets books of its own.
  scenario_.reset();
  trial_.reset();
  Inventory as_read = books_.inventory();
  open();
  Input input = with_manifest({std::move(as_read), newest_}, manifest, settings_);
  Cluster books(std::move(input.inventory));
  Scenario after(books, config_, settings_.now ? settings_.now : input.newest,
                 std::move(input.unchecked));
  const Cluster& cluster = after.cluster();
  const Arrivals& arrivals = scenario_->arrivals();
  std::set<PodId> unplaced(arrivals.waiting.begin(), arrivals.waiting.end());
  for (const Outcome& outcome : arrivals.settled) unplaced.insert(outcome.pod);

  std::vector<Outcome> outcomes = after.place_all();
  writer.field("otherPending", std::erase_if(outcomes, [&](const Outcome& each) {
                 return also_waits_in(*scenario_, unplaced, cluster.pod(each.pod));
               }));
  write_outcomes(writer, after, outcomes);
  std::vector<Unchecked> added = after.unchecked();
  std::erase_if(added, [&](const Unchecked& each) {
    return std::ranges::count(scenario_->unchecked(), each) != 0;
  });
  write_warnings(writer, added);
  writer.key("firstUnplaced");
  if (outcomes.empty() || outcomes.front().host) return void(writer.null());
  writer.object([&] { write_explained(writer, after, explain(after, outcomes.front().pod)); });
}

}  // namespace berth::console
