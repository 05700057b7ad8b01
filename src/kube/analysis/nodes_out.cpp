#include "kube/analysis/nodes_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"

namespace berth::kube {
namespace {

struct OutOfService {
  std::string_view taint;
  std::string_view words;
  bool is_down = false;
};

// The gravest first.
constexpr auto kOutOfService = std::to_array<OutOfService>({
    {"node.kubernetes.io/unreachable", "unreachable", true},
    {"node.kubernetes.io/not-ready", "not ready", true},
    {"node.kubernetes.io/out-of-service", "out of service", true},
    {"node.cloudprovider.kubernetes.io/shutdown", "shut down", true},
    {"node.kubernetes.io/network-unavailable", "without a network"},
    {"node.kubernetes.io/disk-pressure", "under disk pressure"},
    {"node.kubernetes.io/memory-pressure", "under memory pressure"},
    {"node.kubernetes.io/pid-pressure", "short of process ids"},
    {"ToBeDeletedByClusterAutoscaler", "being removed by the Cluster Autoscaler"},
    {"karpenter.sh/disrupted", "being removed by Karpenter"},
    {"node.cloudprovider.kubernetes.io/uninitialized", "waiting for the cloud controller"},
    {"node.kubernetes.io/unschedulable", "cordoned"},
});

bool is_in_state(const Node& node, const OutOfService& state) {
  if (node.unschedulable && kUnschedulableTaint.key == state.taint) return true;
  return std::ranges::any_of(*node.taints, [&](const Taint& taint) {
    return taint.key == state.taint && taint.effect != Effect::kPreferNoSchedule;
  });
}

}  // namespace

NodesOut::NodesOut(View& view)
    : view_(view), all_(view.cluster().ledger().width()), down_(all_), in_lost_zones_(all_) {
  const Cluster& cluster = view.cluster();
  by_state_.assign(kOutOfService.size(), all_);
  for (const HostId host : cluster.nodes()) {
    for (std::size_t state = 0; state < kOutOfService.size(); ++state) {
      if (!is_in_state(cluster.node(host), kOutOfService[state])) continue;
      by_state_[state].insert(host);
      all_.insert(host);
      down_.set(host, kOutOfService[state].is_down);
      break;
    }
  }
  zones().for_each([&](GroupId zone, const Symbol&) {
    const auto is_out = [&](HostId host) { return all_.contains(host); };
    if (std::ranges::all_of(zones().members(zone), is_out)) {
      zones().add_members(zone, in_lost_zones_);
    }
  });
}

const Topology& NodesOut::zones() const {
  const Topology& current = view_.nodes().topology(kZoneLabel);
  return current.size() != 0 ? current : view_.nodes().topology(kBetaZoneLabel);
}

HostSet NodesOut::closed_to(const Tolerations& tolerations) const {
  Tolerations patient = tolerations;
  for (const OutOfService& state : kOutOfService) patient.push_back({Symbol(state.taint)});
  HostSet closed = all_;
  view_.nodes().keep_tolerated(patient, closed);
  HostSet open = closed;
  view_.nodes().keep_tolerated(tolerations, open);
  if (!tolerates(tolerations, kUnschedulableTaint)) open -= view_.nodes().cordoned();
  return closed - open;
}

std::string NodesOut::describe(const HostSet& hosts) const {
  const HostSet in_zones = hosts & in_lost_zones_;
  const HostSet& meant = in_zones.empty() ? hosts : in_zones;
  const auto commonest = std::ranges::max_element(
      by_state_, {}, [&](const HostSet& in_state) { return (in_state & meant).size(); });
  const std::string_view words = kOutOfService[commonest - by_state_.begin()].words;
  const Cluster& cluster = view_.cluster();
  if (commonest->size() == 1 && (in_zones.empty() || zones().size() == 1)) {
    return fmt::format("node {} is {}", cluster.node(*commonest->begin()).name.str(), words);
  }
  if (*commonest == cluster.nodes()) return fmt::format("every node is {}", words);
  if (in_zones.empty()) return fmt::format("{} nodes are {}", commonest->size(), words);
  std::set<std::string> names;
  for (const HostId host : in_zones&* commonest) {
    names.insert(zones().key_of(zones().group_of(host)).str());
  }
  if (names.size() == 1) return fmt::format("zone {} is {}", *names.begin(), words);
  return fmt::format("zones {} are {}", list_some(std::vector(names.begin(), names.end()), 3),
                     words);
}

}  // namespace berth::kube
