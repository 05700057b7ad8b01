// What the real scheduler and the controllers have said, against the books.

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <set>

#include "base/text.h"
#include "kube/analysis/checks.h"
#include "kube/analysis/owners.h"
#include "kube/analysis/pod_evidence.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/groups/gang_decision.h"
#include "kube/scheduler/likeness.h"

namespace berth::kube {
namespace {

std::map<Name, const WarningEvent*> latest_failed_scheduling(const Catalog& catalog) {
  std::map<Name, const WarningEvent*> latest;
  for (const auto& [name, event] : catalog.all<WarningEvent>()) {
    if (event.says.reason != "FailedScheduling") continue;
    const WarningEvent*& known = latest[event.about];
    if (known == nullptr || event.time > known->time) known = &event;
  }
  return latest;
}

// The 5 of "0/5 nodes are available". nullopt if the message is about something else, such as a
// binding that failed.
std::optional<std::int64_t> nodes_seen(std::string_view message) {
  if (message.starts_with("no nodes available")) return 0;
  if (!message.starts_with("0/")) return std::nullopt;
  message.remove_prefix(2);
  return parse_integer(message.substr(0, message.find(' ')));
}

// The workloads that lack pods, for which berth has made some.
std::set<std::string> short_of_pods(const Cluster& cluster) {
  std::set<std::string> found;
  Owners owners(cluster.catalog());
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.origin == Origin::kWorkload) found.insert(owners.of(pod));
  });
  return found;
}

// For an input without workloads, in which nothing shows whether a controller has succeeded since.
std::map<std::string, std::string> latest_failed_creations(const Catalog& catalog) {
  std::map<std::string, std::string> messages;
  std::map<std::string, std::optional<Timestamp>> times;
  for (const auto& [name, event] : catalog.all<WarningEvent>()) {
    if (event.says.reason != "FailedCreate") continue;
    const std::string object = reference_to(event.kind.str(), event.about);
    if (event.time < times[object]) continue;
    times[object] = event.time;
    messages[object] = event.says.message;
  }
  return messages;
}

}  // namespace

void check_scheduler(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  // A manifest has taken pods out of the books that the scheduler saw.
  if (!scenario.arrivals().revisions.empty()) return;
  const std::map<Name, const WarningEvent*> events = latest_failed_scheduling(cluster.catalog());
  const auto word_on = [&](const Pod& pod) -> const Verdict* {
    if (!pod.unscheduled.empty()) {
      return pod.unscheduled->reason == "Unschedulable" ? &*pod.unscheduled : nullptr;
    }
    const auto event = events.find({pod.ns, Symbol(pod.name)});
    if (event == events.end() || !is_current(*event->second, pod, scenario.now())) return nullptr;
    return nodes_seen(event->second->says.message) ? &event->second->says : nullptr;
  };
  struct Room {
    std::int64_t nodes = 0;
    HostId first{};
  };
  absl::flat_hash_map<Likeness, Room> known;
  std::map<Name, bool> starting;
  const auto group_starts = [&](const Pod& pod) {
    const auto [entry, is_new] = starting.try_emplace(pod.group_id());
    if (is_new) {
      const Gang gang = gather_gang(scenario.engine(), pod.group_id());
      const GangDecision decision =
          decide_gang(scenario.cluster(), scenario.engine(), gang, kIfItFitsNow);
      entry->second = decision.fits_now() && gang.standing.rules->queue.empty();
    }
    return entry->second;
  };
  for (const PodId id : scenario.arrivals().waiting) {
    const Pod& pod = cluster.pod(id);
    // A nominated pod has been waiting for the very room that it now finds.
    if (pod.origin != Origin::kCluster || !pod.nominated_node.empty()) continue;
    const Verdict* word = word_on(pod);
    if (word == nullptr || (depends_on_group(cluster, pod) && !group_starts(pod))) continue;
    const auto [entry, added] = known.try_emplace(Likeness(pod));
    Room& room = entry->second;
    if (added || !pod.spec->mounts.empty() || asks_for_devices(cluster, pod)) {
      HostSet hosts = cluster.nodes();
      scenario.engine().keep_feasible(pod, hosts);
      room = hosts.empty() ? Room() : Room{static_cast<std::int64_t>(hosts.size()), *hosts.begin()};
    }
    // The nodes that have joined since may be all that it fits.
    const auto nodes = static_cast<std::int64_t>(cluster.node_count());
    const std::int64_t joined = nodes - std::min(nodes_seen(word->message).value_or(nodes), nodes);
    if (room.nodes <= joined) continue;
    findings.push_back(
        {FindingKind::kSchedulerDisagrees, "pod/" + pod.full_name(),
         fmt::format("The scheduler said {}, but by the books it fits {}{}.",
                     in_quotes(word->message), cluster.node(room.first).name.str(),
                     room.nodes > 1 ? " and " + counted(room.nodes - 1, "other node") : ""),
         "If the pod is still pending, believe the scheduler. The input may lack pods or volumes "
         "(`berth snapshot` saves all), the scheduler may have another configuration (--config), "
         "or its cache may be stale, which a restart cures."});
  }
}

void check_controllers(const Scenario& scenario, Findings& findings) {
  const Catalog& catalog = scenario.cluster().catalog();
  std::map<std::string, std::string> refusals = scenario.arrivals().create_failures;
  if (catalog.all<Workload>().empty()) {
    refusals = latest_failed_creations(catalog);
  } else if (!refusals.empty()) {
    const std::set<std::string> lacking = short_of_pods(scenario.cluster());
    std::erase_if(refusals, [&](const auto& each) { return !lacking.contains(each.first); });
  }
  for (const auto& [object, message] : refusals) {
    findings.push_back(
        {FindingKind::kPodsNotCreated, object,
         fmt::format("Its controller cannot create its pods: {}.", in_quotes(message)),
         "Such pods never show as Pending. Put right what the API server's message names, and the "
         "controller will try again by itself."});
  }
}

}  // namespace berth::kube
