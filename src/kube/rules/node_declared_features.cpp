#include "kube/rules/rule.h"

namespace berth::kube {
namespace {

std::string name_missing(const Obstacle& obstacle) {
  return name_features(
      missing_features(*obstacle.pod.spec, obstacle.node(), obstacle.view.cluster().features()));
}

constexpr Cause kUndeclared({"node(s) didn't match Pod's required features", name_missing},
                            Cause::Eviction::kIsUseless, kNodesChanged, no_cure);
constexpr Cause kUnsatisfied({"node declared features check failed - unsatisfied requirements: {}"},
                             Cause::Eviction::kIsUseless, kNodesChanged, no_cure);

// Keeps a pod off nodes whose kubelet does not declare a feature that the pod uses.
class NodeDeclaredFeatures final : public Rule {
 public:
  explicit NodeDeclaredFeatures(const Features& features) : features_(features) {}

  Traits traits(const Pod&) const override { return {}; }

  void filter(const Pod& pod, View& view, Candidates& candidates) const override {
    if (pod.spec->needs == 0) return;
    Reason reason{&kUndeclared};
    // The release that names them knows only one.
    if (features_.names_missing_features) {
      reason = {.cause = &kUnsatisfied,
                .subject = Symbol(name_features(missing_features(*pod.spec, {}, features_)))};
    }
    candidates.reject_if(reason, [&](HostId host) {
      return missing_features(*pod.spec, view.cluster().node(host), features_) != 0;
    });
  }

 private:
  Features features_;
};

}  // namespace

extern const RuleInfo kNodeDeclaredFeatures("NodeDeclaredFeatures", "", kPreFilter | kFilter, 1,
                                            Depends::kOnObjects, make_rule<NodeDeclaredFeatures>,
                                            &Features::declared_features);

}  // namespace berth::kube
