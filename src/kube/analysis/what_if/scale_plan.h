#pragma once

#include <map>
#include <span>

#include "kube/admission/ownership.h"
#include "kube/analysis/what_if/copier.h"
#include "kube/model/unchecked.h"

namespace berth::kube::what_if {

// The workloads whose numbers of replicas are to change.
class ScalePlan {
 public:
  struct Target {
    // As in deployment/shop/web.
    std::string object;
    Subject subject;
    // The pods that it has, and how many it is to have.
    std::vector<PodId> pods;
    std::int64_t replicas = 0;
  };

  explicit ScalePlan(const Cluster& cluster);

  // Each workload that has an autoscaler, at that one's maximum. Throws InputError if there is no
  // autoscaler.
  void add_autoscaled();
  // In place of an earlier target for the same workload. Throws InputError unless the text names
  // something that can be scaled.
  void add(std::string_view text, const Symbol& ns, std::int64_t replicas);

  std::span<const Target> targets() const { return targets_; }
  // The autoscalers whose workloads the input may well have left out.
  std::span<const std::string> unknown() const { return unknown_; }
  std::span<const Unchecked> unchecked() const { return unchecked_; }

 private:
  void add(Target target);

  const Cluster& cluster_;
  OwnedPods owned_;
  std::vector<Target> targets_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::string> unknown_;
  std::vector<Unchecked> unchecked_;
};

}  // namespace berth::kube::what_if
