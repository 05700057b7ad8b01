#pragma once

#include <optional>
#include <string_view>

#include "kube/model/pod.h"

// What other parties say about a node or a pod.

namespace berth::kube {

struct NodeMetrics {
  Name name;
  Amounts usage;

  bool operator==(const NodeMetrics&) const = default;
};

struct PodMetrics {
  Name name;
  Amounts usage;
  std::vector<std::pair<Symbol, Amounts>> containers;
  std::optional<Timestamp> time;

  bool operator==(const PodMetrics&) const = default;
};

// The kubelet's own count, as it gives it when it fails a pod with OutOf....
struct KubeletCount {
  ResourceName resource;
  Amount requested = 0;
  Amount used = 0;
  Amount capacity = 0;

  // Finds it in a pod's or an event's message, in any wording since Kubernetes 1.5.
  static std::optional<KubeletCount> find_in(std::string_view message);
  // As the kubelet of 1.34 words it.
  Verdict verdict() const;

  bool operator==(const KubeletCount&) const = default;
};

// An Event in which a component says why a pod was not made, placed, admitted or started.
struct WarningEvent {
  Name name;
  // The kind and name of what it is about.
  Symbol kind;
  Name about;
  Verdict says;
  // Empty if the event does not say.
  Symbol node;
  std::optional<Timestamp> time;

  // No other Event is kept.
  static bool is_evidence(std::string_view reason, std::string_view message);

  bool operator==(const WarningEvent&) const = default;
};

}  // namespace berth::kube
