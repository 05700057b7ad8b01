#pragma once

#include <variant>

#include "kube/admission/replicator.h"

namespace berth::kube::what_if {

// A question makes at most this many new pods.
inline constexpr std::int64_t kMostCopies = 1'000'000;

// What there are to be more of: a workload's replicas, or copies of a pod as it was admitted.
using Subject = std::variant<const Workload*, PodId>;

// Throws InputError if there is none, or if it has one pod for each node.
Subject find_subject(const Cluster& cluster, std::string_view text, const Symbol& ns);

// Makes the further pods of one subject.
class Copier {
 public:
  // Those of a workload are of the same revision as the youngest of its `pods`.
  Copier(Cluster& cluster, const Subject& subject, std::span<const PodId> pods);

  const std::string& reference() const { return reference_; }
  Pod next();

 private:
  const Cluster& cluster_;
  std::string reference_;
  std::optional<Replicator> replicator_;
  Pod model_;
  std::int64_t serial_ = 0;
};

}  // namespace berth::kube::what_if
