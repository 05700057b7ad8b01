#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/analysis/situation.h"

// Questions that are answered by trying. Each leaves the situation as it was, and its answer holds
// names rather than ids, so that it outlives the pods and nodes that were only supposed.

namespace berth::kube::what_if {

// The pods that had no node before the question was asked.
struct Backlog {
  std::int64_t placed = 0;
  std::int64_t pending = 0;
};

inline const Symbol kNotRecreated{"no controller would recreate it"};
inline const Symbol kNamesItsNode{"its template sets nodeName, so it can run on no other node"};

// A pod that is left without a node.
struct Stranded {
  std::string pod;
  // As owner_reference() gives it.
  std::string owner;
  Symbol message;
  // berth cannot evaluate it, so the real scheduler may well find it one.
  bool unsupported = false;
};

struct Submission {
  // Nothing if it was turned away.
  std::optional<PodId> pod;
  Symbol refusal;
};

// How many pods each node has, by name.
using PodsPerNode = std::map<Symbol, std::int64_t>;

// Changes to a situation's books, all of which are undone when this goes. Whether and where a pod
// fits is always the engine's to say.
class Rehearsal {
 public:
  explicit Rehearsal(Situation& situation);

  Cluster& cluster() { return situation_.cluster(); }
  Engine& engine() { return situation_.engine(); }

  // Schedules the pods that were waiting already, and starts those that get a node.
  Backlog settle();
  // Takes a pod past the API server and, if it names its node, the kubelet. One that is a copy of
  // an admitted pod has only the quotas to pass.
  Submission submit(ApiServer& server, Pod pod);
  // As the scheduler would, with preemption.
  std::vector<Outcome> schedule(std::vector<PodId> waiting);
  // Gives a waiting pod its best node, if it fits one without preemption.
  std::optional<HostId> place(PodId id);
  // The same with the first node that it fits, which saves the scoring.
  std::optional<HostId> place_anywhere(PodId id);
  // Why place() finds no node, in the scheduler's words.
  Outcome obstacle(PodId id);
  // Lets a pod that has a node run and become ready.
  void start(PodId id);
  void cordon(HostId host);

  // Keeps the changes that `change` makes if it returns true, and undoes them otherwise.
  template <typename Change>
  bool attempt(Change change) {
    const std::size_t open = trials_.size();
    trials_.emplace_back(cluster());
    if (change()) return true;
    while (trials_.size() > open) trials_.pop_back();
    return false;
  }

  Stranded stranded(const Outcome& outcome);

 private:
  std::optional<HostId> bind(PodId id, std::optional<HostId> host);

  Situation& situation_;
  // One for the whole, and one for each attempt that was kept.
  std::deque<Cluster::Trial> trials_;
};

// A DaemonSet's pod or a static pod: it never goes to another node.
bool belongs_to_node(const Pod& pod);
// Its replacement would pass the scheduler by, and go to the node that its template names.
bool is_forced(const Catalog& catalog, const Pod& pod);
// The pods that hold room there, in order of id.
std::vector<PodId> sorted_pods_on(const Cluster& cluster, HostId host);
// Of pods that are on these hosts, one each.
PodsPerNode count_per_node(const Cluster& cluster, std::span<const HostId> hosts);
// Adds the taint, unless the node has it.
void taint(Node& node, const Taint& added);

}  // namespace berth::kube::what_if
