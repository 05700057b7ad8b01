#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace berth::kube {

// Something that an answer could not take into account.
struct Unchecked {
  enum class Kind : std::uint8_t {
    kIncompleteInput,  // Objects were withheld, left out of a dump, or passed over.
    kVolumes,          // The input has no storage objects.
    kCustomResource,   // An object of an unknown kind may make pods.
    kApproximate,      // An operator makes the pods, and berth knows only roughly how.
    kField,            // A field bears on the pod, and berth does not evaluate it.
    kOtherScheduler,   // The default rules stand in for a scheduler that berth does not know.
    kInjection,        // A webhook adds containers, and no running pod shows which.
    kQuota,            // A quota counts objects that the input does not have.
    kReplicas,         // Not all of a workload's pods were made.
    kAdmission,        // Admission may refuse the pods, by rules that berth does not have.
    kQueue,            // A queue decides when a Job starts.
    kUnsupported,      // berth cannot tell where the pods go.
    kMetrics,          // Usage could not be read.
    kFinalizer,        // A pod goes only when some controller lets it.
    kVersion,          // The cluster's release is not one that berth supports.
    kUnknownField,     // An object has a field or a value that no supported release has.
    kExtender,         // An extender has a say, and is not called.
    kGroup,            // A group of pods has a rule that berth lacks, or its PodGroup is missing.
    kTwoMoments,       // The input shows the cluster at more than one moment.
    kNodeType,         // Something about a node that is to be added had to be supposed.
    kAutoscaler,       // An autoscaler has a say in a number of replicas.
    kQuantity,         // An amount is so small that its unit was probably mistyped.
  };
  static constexpr auto kNames =
      std::to_array<std::string_view>({"incomplete-input", "volumes",   "custom-resource",
                                       "approximate",      "field",     "other-scheduler",
                                       "injection",        "quota",     "replicas",
                                       "admission",        "queue",     "unsupported",
                                       "metrics",          "finalizer", "version",
                                       "unknown-field",    "extender",  "group",
                                       "two-moments",      "node-type", "autoscaler",
                                       "quantity"});

  Kind kind = Kind::kIncompleteInput;
  // As in deployment/shop/web. Empty if it is about the input as a whole.
  std::string object;
  // It makes sense without the object.
  std::string message;

  std::string_view kind_name() const { return kNames[static_cast<std::size_t>(kind)]; }
  auto operator<=>(const Unchecked&) const = default;
};

}  // namespace berth::kube
