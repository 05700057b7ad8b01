#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "kube/rules/cure.h"
#include "kube/rules/node_state.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

Taints untolerated(const Pod& pod, Taints taints) {
  std::erase_if(taints,
                [&](const Taint& taint) { return may_schedule(*pod.spec->tolerations, {taint}); });
  return taints;
}

std::string list_taints(const Obstacle& obstacle) {
  std::vector<std::string> texts;
  for (const Taint& taint : untolerated(obstacle.pod, *obstacle.node().taints)) {
    texts.push_back(taint.str());
  }
  return join(texts, ", ");
}

// Such nodes are kept for the cluster's own pods.
bool guards_the_system(const Taint& taint) {
  return taint.key == "node-role.kubernetes.io/control-plane" ||
         taint.key == "node-role.kubernetes.io/master" || taint.key == "CriticalAddonsOnly";
}

bool tolerate_or_await(const Obstacle& obstacle, Cure& cure) {
  const auto changed = cure.nodes.find(obstacle.host);
  const Node& node = changed != cure.nodes.end() ? changed->second : obstacle.node();
  for (const Taint& taint : untolerated(cure.pod, *node.taints)) {
    const std::optional<NodeState> state = state_marked_by(taint);
    if (!state) {
      cure.add("add a toleration for " + taint.str(),
               guards_the_system(taint) ? distance::kUnwise : distance::kModest);
      cure.edit(&PodSpec::tolerations, [&](Tolerations& tolerations) {
        tolerations.push_back({taint.key, taint.value, taint.effect});
      });
    } else if (state->stage == NodeState::Stage::kStarting) {
      cure.add(fmt::format("wait for {} to finish starting and lose the taint {}", node.name.str(),
                           taint.key.str()),
               0);
      Node& started = cure.edit(obstacle.host, node);
      started.taints = edited(started.taints, [&](Taints& taints) { std::erase(taints, taint); });
    } else {
      // A toleration would get the pod a node, but not one that works and lasts.
      return false;
    }
  }
  return true;
}

constexpr Cause kTaint({"node(s) had untolerated taint(s)", list_taints,
                        "taints that it does not tolerate"},
                       Cause::Eviction::kIsUseless, kNodesChanged, tolerate_or_await);

constexpr Cause kNamedTaint({"node(s) had untolerated taint {}", list_taints,
                             "taints that it does not tolerate"},
                            Cause::Eviction::kIsUseless, kNodesChanged, tolerate_or_await);

// Each node's reason names the first of its taints that keeps the pod off.
void name_taints(const Pod& pod, View& view, Candidates& candidates) {
  const Grouping<Interned<Taints>>& groups = view.nodes().taints();
  std::map<std::string, HostSet> spared;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto group = static_cast<GroupId>(i);
    if (groups.members(group).empty()) continue;
    const Taints taints = untolerated(pod, *groups.key_of(group));
    if (taints.empty()) continue;
    const std::string name = fmt::format("{{{}: {}}}", taints[0].key.str(), taints[0].value.str());
    groups.remove_members(group, spared.try_emplace(name, candidates.judged()).first->second);
  }
  for (const auto& [name, others] : spared) {
    candidates.reword(candidates.judged() - others,
                      {.cause = &kNamedTaint, .subject = Symbol(name)});
  }
}

// Keeps a pod off nodes with a taint that it does not tolerate, and steers it away from those that
// merely prefer it gone.
class TaintToleration final : public Rule {
 public:
  explicit TaintToleration(const Features& features) : names_taints_(features.names_taints) {}

  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    candidates.narrow({&kTaint}, [&](HostSet& hosts) {
      view.nodes().keep_tolerated(pod.spec->tolerations, hosts);
    });
    if (names_taints_ && candidates.is_recording()) name_taints(pod, view, candidates);
  }

  bool score(const Pod& pod, View& view, const HostSet&, Tally& tally) const override {
    if (view.nodes().taints().size() == 0) return true;
    for (const auto& [taints, hosts] : view.nodes().tolerance(pod.spec->tolerations).disliked) {
      tally.add(hosts, taints);
    }
    return true;
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    return kMaxScore - share_of_most(points, range);
  }

 private:
  bool names_taints_;
};

}  // namespace

extern const RuleInfo kTaintToleration("TaintToleration", "TAINTS", kFilter | kPreScore | kScore, 3,
                                       Depends::kOnTolerations, make_rule<TaintToleration>);

}  // namespace berth::kube
