#include "kube/analysis/lookup.h"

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

PodId pod_of(const Cluster& cluster, const Workload& workload) {
  std::vector<PodId> pods = std::move(pods_by_workload(cluster)[&workload]);
  if (pods.empty()) {
    // It may be a ReplicaSet whose pods count as its Deployment's.
    cluster.pods().for_each([&](PodId id, const Pod& pod) {
      if (cluster.catalog().find(pod.ns, *pod.controller) == &workload) pods.push_back(id);
    });
  }
  if (pods.empty()) throw InputError(workload.reference() + " has no pods, and wants none");
  return *std::ranges::min_element(pods, {}, [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    return std::pair(pod.origin == Origin::kCluster && (pod.is_finished() || pod.is_terminating()),
                     pod.holds_room());
  });
}

}  // namespace

HostId find_node(const Cluster& cluster, std::string_view name) {
  if (name.starts_with("node/")) name.remove_prefix(5);
  if (const std::optional<HostId> host = cluster.find_node(Symbol(name))) return *host;
  std::vector<std::string> close;
  for (const HostId host : cluster.nodes()) {
    if (cluster.node(host).name.str().starts_with(name))
      close.push_back(cluster.node(host).name.str());
  }
  fail_to_find(fmt::format("node {}", name), close);
}

const Workload* find_workload(const Catalog& catalog, std::string_view text, const Symbol& ns) {
  const std::vector<std::string_view> parts = split(text, "/");
  const std::optional<WorkloadKind> kind = parse_workload_kind(parts.front());
  if (!kind || parts.size() < 2 || parts.size() > 3) return nullptr;
  const Name name{parts.size() == 3 ? Symbol(parts[1]) : ns, Symbol(parts.back())};
  if (const auto* found = catalog.find<Workload>(workload_key(*kind, name))) return found;
  std::vector<std::string> close;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (workload.name.name == name.name) close.push_back(workload.reference());
  }
  fail_to_find(fmt::format("{} {}", to_string(*kind), name.str()), close);
}

PodId find_pod(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  const auto find = [&](std::string_view name) {
    const std::size_t slash = name.find('/');
    return cluster.pods().find(slash == std::string_view::npos ? ns : Symbol(name.substr(0, slash)),
                               name.substr(slash + 1));
  };
  // A namespace may be called "jobs".
  if (const std::optional<PodId> id = find(text)) return *id;
  if (const Workload* workload = find_workload(cluster.catalog(), text, ns))
    return pod_of(cluster, *workload);
  for (const std::string_view prefix : {"pod/", "pods/", "po/"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  if (const std::optional<PodId> id = find(text)) return *id;

  const std::string_view name = text.substr(text.rfind('/') + 1);
  std::vector<std::string> close;
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (pod.name.starts_with(name)) close.push_back(pod.full_name());
  });
  fail_to_find(
      name == text ? fmt::format("pod {}/{}", ns.str(), name) : fmt::format("pod {}", text), close);
}

}  // namespace berth::kube
