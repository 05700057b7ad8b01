#include "kube/analysis/lookup.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kube/admission/ownership.h"

namespace berth::kube {
namespace {

[[noreturn]] void fail_to_find(std::string_view what, const std::vector<std::string>& close) {
  throw InputError(
      fmt::format("there is no {}{}", what,
                  close.empty() ? "" : fmt::format(" (did you mean {}?)", list_some(close, 3))));
}

std::optional<PodId> look_up_pod(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  const std::size_t slash = text.find('/');
  return cluster.pods().find(slash == std::string_view::npos ? ns : Symbol(text.substr(0, slash)),
                             text.substr(slash + 1));
}

// Those that wait first, and those that are on their way out last.
std::vector<PodId> pods_named_by(const Cluster& cluster, const Workload& workload) {
  std::vector<PodId> pods = std::move(pods_by_workload(cluster)[&workload]);
  if (pods.empty()) {
    // It may be a ReplicaSet whose pods count as its Deployment's.
    cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (cluster.catalog().find(pod.ns, *pod.controller) == &workload) pods.push_back(id);
    });
  }
  if (pods.empty()) throw InputError(workload.reference() + " has no pods, and wants none");
  std::ranges::stable_sort(pods, {}, [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    return std::pair(pod.origin == Origin::kCluster && (pod.is_finished() || pod.is_terminating()),
                     pod.holds_room());
  });
  return pods;
}

std::vector<PodId> pods_named_by(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  if (const Workload* workload = resolve_workload(cluster, text, ns)) {
    return pods_named_by(cluster, *workload);
  }
  if (const std::optional<PodId> id = look_up_pod(cluster, text, ns)) return {*id};
  for (const std::string_view prefix : {"pod/", "pods/", "po/"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  if (const std::optional<PodId> id = look_up_pod(cluster, text, ns)) return {*id};

  const std::string_view name = text.substr(text.rfind('/') + 1);
  std::vector<std::string> close;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.name.starts_with(name)) close.push_back(pod.full_name());
  });
  fail_to_find(
      name == text ? fmt::format("pod {}/{}", ns.str(), name) : fmt::format("pod {}", text), close);
}

// The kind of a custom resource in the catalog, from `rollout`, `rollouts` or
// `rollouts.argoproj.io`.
std::string_view custom_kind_named(const Catalog& catalog, std::string_view text) {
  const std::string given = absl::AsciiStrToLower(std::string(text.substr(0, text.find('.'))));
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (workload.custom_kind.empty()) continue;
    const std::string kind = absl::AsciiStrToLower(workload.custom_kind.str());
    if (given == kind || given == kind + "s" || given == kind + "es") return workload.kind_name();
  }
  return {};
}

}  // namespace

HostId resolve_node(const Cluster& cluster, std::string_view name) {
  if (name.starts_with("node/")) name.remove_prefix(5);
  if (const std::optional<HostId> host = cluster.find_node(Symbol(name))) return *host;
  std::vector<std::string> close;
  for (const HostId host : cluster.nodes()) {
    if (cluster.node(host).name.str().starts_with(name)) {
      close.push_back(cluster.node(host).name.str());
    }
  }
  fail_to_find(fmt::format("node {}", name), close);
}

const Workload* resolve_workload(const Catalog& catalog, std::string_view text, const Symbol& ns) {
  const std::vector<std::string_view> parts = split(text, "/");
  if (parts.size() < 2 || parts.size() > 3) return nullptr;
  const std::optional<WorkloadKind> built_in = parse_workload_kind(parts.front());
  const std::string_view kind =
      built_in ? to_string(*built_in) : custom_kind_named(catalog, parts.front());
  if (kind.empty()) return nullptr;
  const Name name{parts.size() == 3 ? Symbol(parts[1]) : ns, Symbol(parts.back())};
  if (const auto* found = catalog.find<Workload>(workload_key(kind, name))) return found;
  std::vector<std::string> close;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (workload.name.name == name.name) close.push_back(workload.reference());
  }
  fail_to_find(fmt::format("{} {}", kind, name.str()), close);
}

const Workload* resolve_workload(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  return look_up_pod(cluster, text, ns) ? nullptr : resolve_workload(cluster.catalog(), text, ns);
}

PodId resolve_pod(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  return pods_named_by(cluster, text, ns).front();
}

PodId resolve_neediest_pod(Scenario& scenario, std::string_view text, const Symbol& ns) {
  const std::vector<PodId> pods = pods_named_by(scenario.cluster(), text, ns);
  if (pods.size() == 1) return pods.front();
  const auto stuck = std::ranges::find_if(pods, [&](PodId id) {
    const Pod& pod = scenario.cluster().pod(id);
    // Only a pod that the API server has refused is still new.
    if (pod.phase == Phase::kNew) return true;
    return !pod.holds_room() && !pod.is_finished() &&
           !scenario.engine().decide(id, kIfItFitsNow).fits_now();
  });
  return stuck == pods.end() ? pods.front() : *stuck;
}

}  // namespace berth::kube
