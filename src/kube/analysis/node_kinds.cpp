#include "kube/analysis/node_kinds.h"

#include <algorithm>
#include <map>

#include "kube/analysis/device_books.h"
#include "kube/rules/device_shortage.h"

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

// Nodes with other devices call for other fixes. Returns their models, and adds to the shortfall.
std::string weigh_devices(const Obstacle& obstacle, double& lack) {
  const DeviceShortage shortage = find_shortage(obstacle);
  const DeviceCounts counts = count_by_model(
      list_devices(obstacle.view.cluster(), obstacle.view.devices(), {&obstacle.host, 1}));
  std::int64_t free = 0;
  for (const auto& [model, count] : counts) free += count.free;
  // Where none match, a wider selector would draw on whatever is free.
  const auto at_hand = static_cast<double>(shortage.matching != 0 ? shortage.usable : free);
  lack += 1 - std::min(at_hand / std::max(static_cast<double>(shortage.wanted), 1.0), 1.0);
  return describe(counts, &DeviceCount::total);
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
    double lack = shortfall(cluster, reasons, host);
    for (const Reason& reason : reasons) {
      const Obstacle obstacle{reason, pod, host, view};
      std::string detail = detail_of(obstacle);
      if (lacks_devices(reason)) detail += weigh_devices(obstacle, lack);
      key.emplace_back(reason.cause, reason.which, reason.resource, std::move(detail));
    }
    const auto [entry, added] = positions.try_emplace(std::move(key), kinds.size());
    if (added) kinds.push_back({reasons});
    kinds[entry->second].hosts.emplace_back(lack, host);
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
