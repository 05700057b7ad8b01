#include "kube/analysis/collision.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/rules/device_shortage.h"
#include "kube/rules/node_state.h"

namespace berth::kube {
namespace {

// A constraint that no eviction satisfies, and the nodes that it rules out.
struct Barrier {
  std::string text;
  HostSet hosts;
};

std::string name_in_general(const Obstacle& obstacle) {
  const std::string_view name = obstacle.reason.cause->wording.in_general;
  if (!name.empty()) return std::string(name);
  const std::string detail = detail_of(obstacle);
  return detail.empty() ? fmt::format("\"{}\"", obstacle.reason.text()) : "its " + detail;
}

std::vector<Barrier> barriers(const Verdicts& verdicts, const Pod& pod, View& view) {
  const Cluster& cluster = view.cluster();
  std::vector<Barrier> found;
  HostSet without_devices(cluster.ledger().width());
  for (const auto& [reason, hosts] : verdicts.rejections) {
    if (reason.lacks_resource()) {
      HostSet large_enough = cluster.nodes();
      cluster.ledger().keep_large_enough(reason.resource, reason.amount, large_enough);
      // Devices stand in for the resource on those that are not turned down.
      large_enough |= cluster.nodes() - hosts;
      std::string text = fmt::format("its request of {} {}", reason.resource.str(),
                                     describe_amount(reason.resource, reason.amount));
      if (large_enough.empty()) {
        const Amount largest = cluster.ledger().largest_capacity(reason.resource);
        text += largest == 0 ? " (no node offers any)"
                             : fmt::format(" (above every node's allocatable: the largest is {})",
                                           describe_amount(reason.resource, largest));
      }
      found.push_back({text, cluster.nodes() - large_enough});
    } else if (lacks_devices(reason)) {
      for (const HostId host : hosts) {
        if (!find_shortage({reason, pod, host, view}).is_passing) without_devices.insert(host);
      }
    } else if (!reason.eviction_may_help() && !reason.is_from_prefilter &&
               !is_about_devices(reason)) {
      found.push_back({name_in_general({reason, pod, *hosts.begin(), view}), hosts});
    }
  }
  if (!without_devices.empty()) found.push_back({"the devices that it asks for", without_devices});
  return found;
}

bool any_in_passing_state(const Cluster& cluster) {
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    const auto passes = [](const Taint& taint) { return state_marked_by(taint).has_value(); };
    if (node.unschedulable || std::ranges::any_of(*node.taints, passes)) return true;
  }
  return false;
}

}  // namespace

std::optional<std::string> find_collision(const Verdicts& verdicts, const Pod& pod, View& view) {
  if (verdicts.refusal) {
    return fmt::format("No node can take it as things are: {}.", verdicts.refusal->text);
  }
  const HostSet& nodes = view.cluster().nodes();
  const std::vector<Barrier> all = barriers(verdicts, pod, view);
  // For each barrier, the nodes that those after it leave open.
  std::vector<HostSet> open_after(all.size());
  HostSet open = nodes;
  for (std::size_t i = all.size(); i-- > 0;) {
    open_after[i] = open;
    open -= all[i].hosts;
  }
  if (all.empty() || !open.empty()) return std::nullopt;
  // Cordons and taints come first, so they are the first to be left out if the rest will do.
  std::vector<std::string> texts;
  open = nodes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (!open.intersects(open_after[i])) continue;
    texts.push_back(all[i].text);
    open -= all[i].hosts;
  }
  return fmt::format(
      "No node {}, however empty: every one is ruled out by {}.",
      any_in_passing_state(view.cluster()) ? "can fit it as it is now" : "can ever fit it",
      join(texts, " or by "));
}

}  // namespace berth::kube
