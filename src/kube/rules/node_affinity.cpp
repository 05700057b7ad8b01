#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "kube/model/decode.h"
#include "kube/rules/cure.h"
#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

// The names that a term confines the pod to. nullopt if it leaves them open.
std::optional<std::vector<Symbol>> names_in(const NodeTerm& term) {
  std::optional<std::vector<Symbol>> names;
  for (const Requirement& requirement : term.names.requirements) {
    if (requirement.op != Operator::kIn) continue;
    if (!names) names = requirement.values;
    std::erase_if(*names, [&](const Symbol& name) { return !requirement.accepts(&name); });
  }
  return names;
}

// "nodeSelector disk=ssd".
std::string name_selectors(const Obstacle& obstacle) {
  const NodeAffinity& affinity = *obstacle.pod.spec->node_affinity;
  std::vector<std::string> parts;
  if (!affinity.selector.empty()) parts.push_back("nodeSelector " + affinity.selector.str());
  if (affinity.required) parts.push_back("node affinity " + describe(*affinity.required));
  return join(parts, " with ");
}

// Lets in the node's value where that can be said, and else drops the requirement.
void loosen(Selector& selector, const std::function<const Symbol*(const Symbol&)>& value_of,
            Cure& cure) {
  std::erase_if(selector.requirements, [&](Requirement& requirement) {
    const Symbol* value = value_of(requirement.key);
    if (requirement.accepts(value)) return false;
    const std::string before = requirement.str();
    if (value == nullptr || requirement.op != Operator::kIn || requirement.key == "metadata.name") {
      cure.add("drop " + before + " from the node affinity", distance::kConsiderable);
      return true;
    }
    requirement.values.push_back(*value);
    cure.add(fmt::format("widen the node affinity {} to {}", before, requirement.str()),
             distance::kModerate);
    return false;
  });
}

bool widen_selectors(const Obstacle& obstacle, Cure& cure) {
  const Node& node = obstacle.node();
  if (const Symbol own = daemon_node(cure.pod); !own.empty() && own != node.name) return false;
  cure.edit(&PodSpec::node_affinity, [&](NodeAffinity& affinity) {
    std::erase_if(affinity.selector.requirements, [&](const Requirement& requirement) {
      if (requirement.matches(node.labels)) return false;
      cure.add("drop " + requirement.str() + " from the nodeSelector", distance::kNotable);
      return true;
    });
    if (!affinity.required || matches(*affinity.required, node)) return;
    const auto nearest =
        std::ranges::min_element(*affinity.required, {}, [&](const NodeTerm& term) {
          return std::ranges::count_if(term.labels.requirements,
                                       [&](auto& each) { return !each.matches(node.labels); }) +
                 std::ranges::count_if(term.names.requirements,
                                       [&](auto& each) { return !each.accepts(&node.name); });
        });
    const std::size_t steps = cure.steps.size();
    const std::string stated = "node affinity " + describe(*affinity.required);
    if (nearest != affinity.required->end()) {
      loosen(nearest->labels, [&](const Symbol& key) { return node.labels.find(key); }, cure);
      loosen(nearest->names, [&](const Symbol&) { return &node.name; }, cure);
    }
    if (matches(*affinity.required, node)) return;
    // An empty term matches nothing, so the whole of it must go.
    cure.steps.resize(steps);
    cure.add("drop the required " + stated, distance::kTrifling);
    affinity.required.reset();
  });
  return true;
}

constexpr Cause kNotListedByName({"node(s) didn't satisfy plugin(s) [NodeAffinity]",
                                  name_selectors},
                                 Cause::Eviction::kIsUseless, kNodesChanged, widen_selectors);
constexpr Cause kSilentlyUnlisted({.text = "node(s) didn't satisfy plugin(s) [NodeAffinity]",
                                   .detail = name_selectors,
                                   .is_untold = true},
                                  Cause::Eviction::kIsUseless, kNodesChanged, widen_selectors);
constexpr Cause kEnforcedAffinity({"node(s) didn't match scheduler-enforced node affinity"},
                                  Cause::Eviction::kIsUseless, kNodesChanged, no_cure);
constexpr Cause kNotSelected({"node(s) didn't match Pod's node affinity/selector", name_selectors},
                             Cause::Eviction::kIsUseless, kNodesChanged, widen_selectors);

// The pod's nodeSelector and node affinity, and the affinity that the profile adds to every pod.
class NodeAffinityRule final : public Rule {
 public:
  NodeAffinityRule(Value args, const Features& features)
      : unlisted_(features.counts_unlisted_nodes ? &kNotListedByName : &kSilentlyUnlisted) {
    expect_arguments(args, {"addedAffinity"});
    added_ = decode_node_affinity(args["addedAffinity"]);
  }

  Traits traits(const Pod&) const override { return {}; }

  // Where every term lists nodes by name, kube-scheduler looks at no other node.
  void prefilter(const Pod& pod, View& view, Candidates& candidates) const override {
    const std::optional<NodeSelector>& required = pod.spec->node_affinity->required;
    if (!required || required->empty()) return;
    HostSet& listed = view.sets().empty();
    bool any_name = false;
    for (const NodeTerm& term : *required) {
      const std::optional<std::vector<Symbol>> names = names_in(term);
      if (!names) return;
      for (const Symbol& name : *names) {
        any_name = true;
        if (const std::optional<HostId> host = view.cluster().find_node(name)) listed.insert(*host);
      }
    }
    if (!any_name) return candidates.refuse("pod affinity terms conflict", kNodesChanged);
    candidates.keep(listed, {unlisted_});
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (added_.required) {
      candidates.narrow({&kEnforcedAffinity},
                        [&](HostSet& hosts) { view.nodes().keep_matching(added_, hosts); });
    }
    if (pod.spec->node_affinity.empty()) return;
    candidates.narrow({&kNotSelected}, [&](HostSet& hosts) {
      view.nodes().keep_matching(*pod.spec->node_affinity, hosts);
    });
  }

  bool score(const Pod& pod, View& view, const HostSet& feasible, Tally& tally) const override {
    const std::vector<NodePreference>& own = pod.spec->node_affinity->preferred;
    for (const auto* preferences : {&added_.preferred, &own}) {
      for (const auto& [weight, term] : *preferences) {
        HostSet& preferred = view.sets().copy(feasible);
        view.nodes().keep_matching(term, preferred);
        tally.add(preferred, weight);
      }
    }
    return !added_.preferred.empty() || !own.empty();
  }

  Score normalise(const Pod&, double points, PointRange range) const override {
    return share_of_most(points, range);
  }

 private:
  const Cause* unlisted_;
  NodeAffinity added_;
};

}  // namespace

extern const RuleInfo kNodeAffinity("NodeAffinity", "NODE-AFF",
                                    kPreFilter | kFilter | kPreScore | kScore, 2,
                                    Depends::kOnObjects, make_rule<NodeAffinityRule>);

}  // namespace berth::kube
