#include "kube/analysis/node_kinds.h"

#include <algorithm>
#include <map>

namespace berth::kube {
namespace {

double shortfall(const Cluster& cluster, const std::vector<Reason>& reasons, HostId host) {
  double sum = 0;
  for (const Reason& reason : reasons) {
    if (!reason.lacks_room()) continue;
    sum += 1 - static_cast<double>(cluster.ledger().free(reason.resource, host)) /
                   static_cast<double>(reason.amount);
  }
  return sum;
}

}  // namespace

std::vector<NodeKind> kinds_of_node(const Verdicts& verdicts, const Pod& pod, View& view,
                                    std::size_t stuck) {
  constexpr std::size_t kMostKinds = 24;
  // A longer list of changes is no advice, and each change takes time in proportion to the pod.
  constexpr std::size_t kMostChanges = 32;
  const Cluster& cluster = view.cluster();
  const bool is_daemon = !daemon_node(pod).empty();
  using Key = std::vector<std::tuple<const Cause*, std::size_t, ResourceName, std::string>>;
  std::map<Key, std::size_t> positions;
  std::vector<NodeKind> kinds;
  for (const HostId host : cluster.nodes()) {
    const std::vector<Reason> reasons = verdicts.reasons_for(host);
    const bool is_elsewhere = is_daemon && std::ranges::any_of(reasons, &Reason::is_from_prefilter);
    if (is_elsewhere || reasons.size() > kMostChanges) continue;
    Key key;
    for (const Reason& reason : reasons) {
      key.emplace_back(reason.cause, reason.which, reason.resource,
                       detail_of({reason, pod, host, view}));
    }
    const auto [entry, added] = positions.try_emplace(std::move(key), kinds.size());
    if (added) kinds.push_back({reasons});
    kinds[entry->second].hosts.emplace_back(shortfall(cluster, reasons, host), host);
  }
  for (NodeKind& kind : kinds) std::ranges::sort(kind.hosts);
  std::ranges::stable_sort(kinds, {}, [&](const NodeKind& kind) {
    const std::size_t unserved = stuck - std::min(stuck, kind.hosts.size());
    return std::tuple(kind.reasons.size(), unserved, kind.hosts.front());
  });
  kinds.resize(std::min(kinds.size(), kMostKinds));
  return kinds;
}

}  // namespace berth::kube
