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

// An Event that carries such a count. No other Event is kept.
struct RejectionEvent {
  Name name;
  Name pod;
  // Empty if the event does not say.
  Symbol node;
  std::optional<Timestamp> time;
  KubeletCount count;

  bool operator==(const RejectionEvent&) const = default;
};

}  // namespace berth::kube
