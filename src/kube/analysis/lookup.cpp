#include "kube/analysis/lookup.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kube/cluster/group_standing.h"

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

Replicas look_up_group(const Cluster& cluster, const Name& name) {
  Replicas members = members_named(cluster, name);
  if (!members.kind.empty()) return members;
  for (const auto& [key, group] : cluster.catalog().in<PodGroup>(name.ns)) {
    if (group.name == name) {
      throw InputError(fmt::format("no pod of the input is in {}", members.name.str()));
    }
  }
  std::vector<std::string> close;
  for (const auto& [group, pods] : cluster.groups()) {
    const Pod& pod = cluster.pod(pods.front());
    if (pod.spec->group->name.str().find(name.name.str()) != std::string::npos) {
      close.push_back(group_reference(pod));
    }
  }
  fail_to_find("PodGroup " + name.str(), close);
}

// KIND/NAME or KIND/NAMESPACE/NAME, of any kind, by the references of its pods.
std::optional<Replicas> look_up_owner(const Cluster& cluster, std::string_view text,
                                      const Symbol& ns) {
  const std::vector<std::string_view> parts = split(text, "/");
  if (parts.size() < 2 || parts.size() > 3) return std::nullopt;
  const Name name{parts.size() == 3 ? Symbol(parts[1]) : ns, Symbol(parts.back())};
  if (spells_kind(parts.front(), Symbol("PodGroup")) ||
      spells_kind(parts.front(), Symbol("Workload"))) {
    return look_up_group(cluster, name);
  }
  Replicas replicas = replicas_owned_by(cluster, parts.front(), name);
  if (replicas.kind.empty()) return std::nullopt;
  if (const auto* known =
          cluster.catalog().find<Workload>(workload_key(replicas.kind.str(), name))) {
    return replicas_of(cluster, *known);
  }
  return replicas;
}

PodId find_pod(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  if (const std::optional<PodId> id = look_up_pod(cluster, text, ns)) return *id;
  for (const std::string_view prefix : {"pod/", "pods/", "po/"}) {
    if (text.starts_with(prefix)) text.remove_prefix(prefix.size());
  }
  if (const std::optional<PodId> id = look_up_pod(cluster, text, ns)) return *id;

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
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    const Symbol& kind = workload.custom_kind;
    if (!kind.empty() && spells_kind(text, kind)) return workload.kind_name();
  }
  return {};
}

// To end a sentence with. Empty unless it is a DaemonSet.
std::string why_idle(const Cluster& cluster, const Workload& workload) {
  if (workload.kind != WorkloadKind::kDaemonSet) return "";
  const NodeAffinity& wanted = *workload.pod.spec->node_affinity;
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    if (!wanted.allows(node)) continue;
    for (const Taint& taint : *node.taints) {
      if (may_schedule(*workload.pod.spec->tolerations, {taint})) continue;
      return fmt::format(
          ": it does not tolerate the taints of the nodes that it selects, such as {} of {}",
          taint.str(), node.name.str());
    }
  }
  const std::string terms = wanted.required ? describe(*wanted.required) : "";
  return fmt::format(": no node matches {}{}{}", wanted.selector.str(),
                     wanted.selector.empty() || terms.empty() ? "" : " and ", terms);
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
    const bool is_its_role = workload.role->job == name.name;
    if (is_its_role && key.ns == name.ns && workload.kind_name() == kind) return &workload;
    const bool is_close = workload.name.name == name.name || is_its_role;
    if (is_close && std::ranges::count(close, workload.reference()) == 0) {
      close.push_back(workload.reference());
    }
  }
  fail_to_find(fmt::format("{} {}", kind, name.str()), close);
}

const Workload* resolve_workload(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  if (look_up_pod(cluster, text, ns)) return nullptr;
  const std::optional<Replicas> owned = look_up_owner(cluster, text, ns);
  return owned ? owned->workload : resolve_workload(cluster.catalog(), text, ns);
}

PodOrReplicas resolve_pods(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  if (const std::optional<PodId> id = look_up_pod(cluster, text, ns)) return *id;
  if (std::optional<Replicas> owned = look_up_owner(cluster, text, ns)) return std::move(*owned);
  const Workload* workload = resolve_workload(cluster.catalog(), text, ns);
  if (workload == nullptr) return find_pod(cluster, text, ns);
  Replicas replicas = replicas_of(cluster, *workload);
  if (replicas.pods.empty() && replicas.past.empty()) {
    throw InputError(workload->reference() + " has no pods, and wants none" +
                     why_idle(cluster, *workload));
  }
  return replicas;
}

PodId resolve_pod(const Cluster& cluster, std::string_view text, const Symbol& ns) {
  const PodOrReplicas named = resolve_pods(cluster, text, ns);
  const auto* replicas = std::get_if<Replicas>(&named);
  return replicas != nullptr ? replicas->first(cluster) : std::get<PodId>(named);
}

}  // namespace berth::kube
