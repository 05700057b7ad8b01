#pragma once

#include "kube/analysis/device_books.h"
#include "kube/analysis/what_if/growth/blueprints.h"
#include "kube/analysis/what_if/simulation.h"

namespace berth::kube::what_if {

struct Growth {
  struct Placement {
    std::string pod;
    Symbol node;
    // In the books that the question was asked of.
    PodId id{};
  };
  // One of the types that could be chosen from.
  struct Type {
    Symbol name;
    // Whether its name is that of the node that it copies, and whether that one is only a template.
    bool is_copy = false;
    bool is_template = false;
    // That of the node that it copies.
    Symbol zone;
    std::optional<double> price;
    std::int64_t count = 0;
    // What one of its nodes has left for the pending pods, and how many it runs from the start.
    Amounts room;
    DeviceCounts devices;
    std::int64_t daemons = 0;
    std::vector<Stranded> unfit_daemons;
    // Why it cannot be chosen. Empty if it can.
    std::string exclusion;
    // The `max` or the NodePool's limit that allows no more of it, in words. Empty if none does.
    std::string limit;

    bool is_used_up() const { return !limit.empty(); }
  };
  struct Purchase {
    // Its position among the types.
    std::size_t type = 0;
    Symbol zone;
    Symbol pool;
    std::int64_t count = 0;
  };

  std::vector<Type> types;
  std::vector<Purchase> purchases;
  std::int64_t nodes = 0;
  // See FoundMix for the last two.
  double price = 0;
  double lower_bound = 0;
  bool is_cheapest = true;
  // In the order decided.
  std::vector<Placement> placements;
  // The pods that no further node would help.
  std::vector<Stranded> still_pending;
  // The moves that would place those pods without a new node, in words. Empty if none were found.
  std::string instead;
  std::vector<Unchecked> unchecked;
  Backlog backlog;

  bool is_priced() const;
};

// The cheapest nodes that a search finds with which the scheduler places all waiting pods that new
// nodes can help. Throws InputError if a type copies a node that does not exist.
Growth add_nodes(Scenario& scenario, const NodeChoice& choice, const OnResult& on_result = {});
// The same for these waiting pods, in the order of the scheduler's queue, and as the books are.
Growth add_nodes(Simulation& simulation, const NodeChoice& choice, std::span<const PodId> pods,
                 const OnResult& on_result = {});

// For a question that names no type: a copy of each kind of worker that one of the pods may go to,
// the commonest kinds first.
NodeChoice kinds_in_cluster(const Cluster& cluster, std::span<const PodId> pods);

}  // namespace berth::kube::what_if
