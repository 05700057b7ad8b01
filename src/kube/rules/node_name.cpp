#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// Keeps a pod that names its node off the others.
class NodeName final : public Rule {
 public:
  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.node.empty()) return;
    HostSet& named = view.sets().empty();
    if (const std::optional<HostId> host = view.cluster().find_node(pod.node)) named.insert(*host);
    candidates.keep(named, {Cause::kOtherNodeNamed});
  }
};

}  // namespace

std::unique_ptr<Rule> node_name() { return std::make_unique<NodeName>(); }

}  // namespace berth::kube
