#include <algorithm>

#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// The names that a term confines the pod to. Nothing if it leaves them open.
std::optional<std::vector<Symbol>> names_in(const NodeTerm& term) {
  std::optional<std::vector<Symbol>> names;
  for (const Requirement& requirement : term.names.requirements) {
    if (requirement.op != Operator::kIn) continue;
    if (!names) names = requirement.values;
    std::erase_if(*names, [&](const Symbol& name) { return !requirement.accepts(&name); });
  }
  return names;
}

// The pod's nodeSelector and node affinity, and the affinity that the profile adds to every pod.
class NodeAffinityRule final : public Rule {
 public:
  explicit NodeAffinityRule(NodeAffinity added) : added_(std::move(added)) {}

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
    if (!any_name) return candidates.refuse(Plugin::kNodeAffinity, "pod affinity terms conflict");
    candidates.keep(listed, {Cause::kNotListedByName});
  }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (added_.required) {
      candidates.narrow({Cause::kEnforcedAffinity},
                        [&](HostSet& hosts) { view.nodes().keep_matching(added_, hosts); });
    }
    if (pod.spec->node_affinity.empty()) return;
    candidates.narrow({Cause::kNodeAffinity}, [&](HostSet& hosts) {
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
  NodeAffinity added_;
};

}  // namespace

std::unique_ptr<Rule> node_affinity(NodeAffinity added) {
  return std::make_unique<NodeAffinityRule>(std::move(added));
}

}  // namespace berth::kube
