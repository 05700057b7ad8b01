#include "kube/rules/rules.h"

namespace berth::kube {
namespace {

// Keeps a pod off cordoned nodes, unless it tolerates the taint that a cordon stands for.
class NodeUnschedulable final : public Rule {
 public:
  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (view.nodes().any_cordoned() && !tolerates(*pod.spec->tolerations, kUnschedulableTaint)) {
      candidates.reject(view.nodes().cordoned(), {Cause::kCordoned});
    }
  }
};

}  // namespace

std::unique_ptr<Rule> node_unschedulable() { return std::make_unique<NodeUnschedulable>(); }

}  // namespace berth::kube
