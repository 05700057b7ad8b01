#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "kube/model/labels.h"
#include "kube/model/resources.h"

namespace berth::kube {

// kAny is for tolerations only.
enum class Effect : std::uint8_t { kAny, kNoSchedule, kPreferNoSchedule, kNoExecute };

std::string_view to_string(Effect effect);

struct Taint {
  Symbol key;
  Symbol value;
  Effect effect = Effect::kNoSchedule;

  // As kubectl taint takes it.
  std::string str() const;

  BERTH_VALUE(Taint, key, value, effect)
};
using Taints = std::vector<Taint>;

// What a cordon stands for.
inline const Taint kUnschedulableTaint{.key = Symbol("node.kubernetes.io/unschedulable")};

struct Toleration {
  // How a taint's value must compare with `value`.
  enum class Comparison : std::uint8_t { kEqual, kLess, kGreater };

  // Empty for any key.
  Symbol key;
  // If unset, any value will do.
  std::optional<Symbol> value;
  Effect effect = Effect::kAny;
  // It has tolerationSeconds.
  bool expires = false;
  std::int64_t seconds = 0;
  Comparison comparison = Comparison::kEqual;

  bool is_numeric() const { return comparison != Comparison::kEqual; }
  std::string_view numeric_operator() const {
    return comparison == Comparison::kLess ? "Lt" : "Gt";
  }
  BERTH_VALUE(Toleration, key, value, effect, seconds)
};
using Tolerations = std::vector<Toleration>;

// How long a new pod bears a node that is not ready or is unreachable, unless it says otherwise.
inline constexpr std::int64_t kDefaultTolerationSeconds = 300;

// What a numeric toleration compares: no sign but a minus, and no leading zero.
std::optional<std::int64_t> parse_taint_number(const Symbol& value);
bool tolerates(const Tolerations& tolerations, const Taint& taint);
// Whether no NoSchedule or NoExecute taint keeps the pod off.
bool may_schedule(const Tolerations& tolerations, const Taints& taints);

// The object that a pod's ownerReferences name as its controller.
struct Controller {
  Symbol kind;
  Symbol name;
  Symbol uid;

  BERTH_VALUE(Controller, kind, name, uid)
};

struct Image {
  Symbol name;
  std::int64_t bytes = 0;

  BERTH_VALUE(Image, name, bytes)
};

struct NodeCondition {
  Symbol type;
  Symbol status;

  bool operator==(const NodeCondition&) const = default;
};

// An annotation by which a pod or a node tells the node autoscalers to leave it alone, or not to.
enum class ScaleDownMark : std::uint8_t {
  kNone,
  kSafeToEvict,
  kNotSafeToEvict,
  kScaleDownDisabled,
  kDoNotDisrupt,
  kDoNotEvict,
  kDoNotConsolidate,
};
// Key and value, in the order of the marks.
inline constexpr auto kScaleDownMarks =
    std::to_array<std::pair<std::string_view, std::string_view>>({
        {"", ""},
        {"cluster-autoscaler.kubernetes.io/safe-to-evict", "true"},
        {"cluster-autoscaler.kubernetes.io/safe-to-evict", "false"},
        {"cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"},
        {"karpenter.sh/do-not-disrupt", "true"},
        {"karpenter.sh/do-not-evict", "true"},
        {"karpenter.sh/do-not-consolidate", "true"},
    });

inline constexpr std::string_view kAvoidPodsAnnotation =
    "scheduler.alpha.kubernetes.io/preferAvoidPods";

// What a kubelet may declare, and a pod may need of it. A bit each.
enum NodeFeature : std::uint8_t {
  kRestartAllContainers = 1,
  kHostNetworkUsers = 2,
  kBindMountOptions = 4,
};
using NodeFeatures = std::uint8_t;
// In the order of the bits.
inline constexpr auto kNodeFeatureNames =
    std::to_array<std::string_view>({"RestartAllContainersOnContainerExits",
                                     "UserNamespacesHostNetworkSupport", "VolumeBindMountOptions"});
// Their names, between commas.
std::string name_features(NodeFeatures features);

// Heartbeats leave it equal, so a watch can tell them from changes.
struct Node {
  Symbol name;
  Labels labels;
  Interned<Taints> taints;
  bool unschedulable = false;
  ScaleDownMark mark = ScaleDownMark::kNone;
  NodeFeatures declared = 0;
  Amounts capacity;
  Amounts allocatable;
  // Resources that the node lists with an amount of 0. The kubelet ignores those it does not list.
  std::vector<ResourceName> exhausted;
  std::vector<NodeCondition> conditions;
  Interned<std::vector<Image>> images;
  // From the annotation scheduler.alpha.kubernetes.io/preferAvoidPods, if the node has it.
  std::optional<std::vector<Controller>> avoided;

  bool operator==(const Node&) const = default;
};

// Its two parts must both hold. An empty one matches no node.
struct NodeTerm {
  Selector labels;
  // On metadata.name.
  Selector names;

  bool matches(const Node& node) const;
  std::string str() const;

  BERTH_VALUE(NodeTerm, labels, names)
};

// Any one of the terms must hold.
using NodeSelector = std::vector<NodeTerm>;

// "zone=a or zone=b".
std::string describe(const NodeSelector& selector);
bool matches(const NodeSelector& selector, const Node& node);

}  // namespace berth::kube
