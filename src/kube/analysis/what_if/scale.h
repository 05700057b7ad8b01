#pragma once

#include "kube/analysis/what_if/add_nodes.h"
#include "kube/analysis/what_if/copier.h"
#include "kube/analysis/what_if/update.h"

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

struct Scaling {
  struct Row {
    std::string object;
    // How many pods it had, how many it is to have, and how many of those run.
    std::int64_t before = 0;
    std::int64_t wanted = 0;
    std::int64_t reached = 0;
    // What stops the next one. Empty if it reaches its number.
    Symbol limited_by;
    // That is the API server or its controller, and no node would help.
    bool is_refused = false;
  };

  std::vector<Row> rows;
  // The row that is stopped first if all grow at an even rate.
  std::optional<std::size_t> first_stop;
  // Their own pods that do not run, and the pods that they preempt and that find no other node.
  std::vector<Stranded> still_pending;
  std::vector<Victim> preempted;
  // The nodes that all waiting pods then need, if any of those above waits for a node.
  std::optional<Growth> growth;
  // See ScalePlan::unknown().
  std::vector<std::string> unknown;
  std::vector<Unchecked> unchecked;
  Backlog backlog;

  bool fits() const { return still_pending.empty() && unknown.empty(); }
};

// Takes away the pods that are too many, and then adds and schedules those that are lacking. With
// no type in `choice`, further nodes are like the cluster's own. Throws InputError past
// kMostCopies.
Scaling scale(Scenario& scenario, const ScalePlan& plan, const NodeChoice& choice,
              const OnResult& on_result = {});

}  // namespace berth::kube::what_if
