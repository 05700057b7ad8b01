#include "kube/analysis/nodes_out.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/intern.h"
#include "base/text.h"
#include "kube/rules/node_state.h"

namespace berth::kube {
namespace {

bool has_taint(const Node& node, std::string_view key) {
  return std::ranges::any_of(*node.taints, [&](const Taint& taint) { return taint.key == key; });
}

bool puts_node_out(const Taint& taint) {
  return taint.effect != Effect::kPreferNoSchedule && state_marked_by(taint);
}

struct StateInWords {
  // To follow "is". Empty for a node in service.
  std::string words;
  bool is_down = false;
};

StateInWords gravest_state(const Node& node) {
  if (has_taint(node, "node.kubernetes.io/unreachable")) return {"unreachable", true};
  if (has_taint(node, "node.kubernetes.io/not-ready")) return {"not ready", true};
  for (const Taint& taint : *node.taints) {
    if (!puts_node_out(taint) || taint.key == kUnschedulableTaint.key) continue;
    constexpr auto kStages = std::to_array<std::string_view>({"starting", "unhealthy", "leaving"});
    const auto stage = static_cast<std::size_t>(state_marked_by(taint)->stage);
    return {fmt::format("{} ({})", kStages[stage], taint.key.str())};
  }
  if (node.unschedulable || has_taint(node, kUnschedulableTaint.key.str())) return {"cordoned"};
  return {};
}

}  // namespace

NodesOut::NodesOut(View& view)
    : view_(view), all_(view.cluster().ledger().width()), down_(all_), in_lost_zones_(all_) {
  const Cluster& cluster = view.cluster();
  std::set<Symbol> keys;
  for (const HostId host : cluster.nodes()) {
    const StateInWords state = gravest_state(cluster.node(host));
    if (state.words.empty()) continue;
    by_state_.try_emplace(state.words, cluster.ledger().width()).first->second.insert(host);
    all_.insert(host);
    down_.set(host, state.is_down);
    for (const Taint& taint : *cluster.node(host).taints) {
      if (puts_node_out(taint) && keys.insert(taint.key).second) patience_.push_back({taint.key});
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
  patient.insert(patient.end(), patience_.begin(), patience_.end());
  HostSet closed = all_;
  view_.nodes().keep_tolerated(intern(std::move(patient)), closed);
  HostSet open = closed;
  view_.nodes().keep_tolerated(intern(tolerations), open);
  if (!tolerates(tolerations, kUnschedulableTaint)) open -= view_.nodes().cordoned();
  return closed - open;
}

std::string NodesOut::describe(const HostSet& hosts) const {
  const HostSet in_zones = hosts & in_lost_zones_;
  const HostSet& meant = in_zones.empty() ? hosts : in_zones;
  const auto& [words, commonest] = *std::ranges::max_element(
      by_state_, {}, [&](const auto& state) { return (state.second & meant).size(); });
  const Cluster& cluster = view_.cluster();
  if (commonest.size() == 1 && (in_zones.empty() || zones().size() == 1)) {
    return fmt::format("node {} is {}", cluster.node(*commonest.begin()).name.str(), words);
  }
  if (commonest == cluster.nodes()) return fmt::format("every node is {}", words);
  if (in_zones.empty()) return fmt::format("{} nodes are {}", commonest.size(), words);
  std::set<std::string> names;
  for (const HostId host : (in_zones & commonest)) {
    names.insert(zones().key_of(zones().group_of(host)).str());
  }
  if (names.size() == 1) return fmt::format("zone {} is {}", *names.begin(), words);
  return fmt::format("zones {} are {}", list_some(std::vector(names.begin(), names.end()), 3),
                     words);
}

}  // namespace berth::kube
