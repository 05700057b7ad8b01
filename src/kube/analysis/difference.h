#pragma once

#include <map>
#include <set>

#include "kube/analysis/audit.h"

namespace berth::kube {

// What `berth diff` compares of a cluster. It holds names, and so outlives the books.
struct Portrait {
  struct NodeEntry {
    Node node;
    std::int64_t pods = 0;
    Amounts requested;
    Amounts free;
    // It runs nothing but its daemons.
    bool is_empty = false;
    // Of those that serve only this node.
    std::int64_t devices = 0;
    std::int64_t free_devices = 0;
  };
  struct WorkloadEntry {
    // How many of its pods have a node, and how many have none.
    std::int64_t placed = 0;
    std::int64_t pending = 0;
    // Of all of those together.
    Amounts requests;
    std::map<Symbol, std::int64_t> nodes;
    std::set<Symbol> images;

    bool operator==(const WorkloadEntry&) const = default;
  };

  std::map<Symbol, NodeEntry> nodes;
  // By owner_reference().
  std::map<std::string, WorkloadEntry> workloads;
  std::set<std::string> pending;
  std::vector<Finding> findings;
  // The mean of cpu and memory over the pods that do not belong to a node.
  Amounts usual_pod;
  // In thousandths.
  std::int64_t stranded_gpus = 0;
};

// Of the books as they are: no pod that waits is scheduled.
Portrait portray(Scenario& scenario);

// It refers to the portraits, which must outlive it.
struct Difference {
  // Each has a null for what one side lacks.
  struct OfNode {
    Symbol name;
    const Portrait::NodeEntry* before = nullptr;
    const Portrait::NodeEntry* after = nullptr;
    // Of its labels, taints, cordon, conditions and allocatable, in words.
    std::vector<std::string> changes;
  };
  struct OfWorkload {
    std::string object;
    const Portrait::WorkloadEntry* before = nullptr;
    const Portrait::WorkloadEntry* after = nullptr;
    // The fewest pods that must have changed their node.
    std::int64_t moved = 0;
  };
  struct OfFinding {
    const Finding* finding = nullptr;
    bool is_new = false;
  };
  struct Totals {
    std::int64_t nodes = 0;
    std::int64_t empty_nodes = 0;
    std::int64_t pods = 0;
    std::int64_t pending = 0;
    Amounts allocatable;
    Amounts requested;
    // These leave out the nodes that are cordoned. `largest` has the most that any one has free.
    Amounts free;
    Amounts largest;
    // How many more usual pods fit, and the cpu and memory that is then left in small pieces.
    std::int64_t usual_pods = 0;
    Amounts fragments;
    std::int64_t stranded_gpus = 0;
  };

  std::vector<OfNode> nodes;
  std::vector<OfWorkload> workloads;
  std::vector<OfFinding> findings;
  // The pods that have no node on one side only.
  std::vector<std::string> now_pending;
  std::vector<std::string> no_longer_pending;
  // Both sides are measured with the same one.
  Amounts usual_pod;
  Totals before;
  Totals after;

  bool empty() const { return nodes.empty() && workloads.empty() && findings.empty(); }
};

Difference compare(const Portrait& before, const Portrait& after);

}  // namespace berth::kube
