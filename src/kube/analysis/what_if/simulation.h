#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kube/admission/replicator.h"
#include "kube/analysis/scenario.h"
#include "kube/scheduler/driver.h"

// Questions that are answered by trying. Each leaves the scenario as it was, and its answer holds
// names rather than ids, so that it outlives the pods and nodes that were only supposed.

namespace berth::kube::what_if {

// The pods that had no node before the question was asked.
struct Backlog {
  std::int64_t placed = 0;
  std::int64_t pending = 0;
};

inline const Symbol kNamesItsNode{"its template sets nodeName, so it can run on no other node"};

// A pod that is left without a node, or cannot start on the one that it gets.
struct Stranded {
  std::string pod;
  // As owner_reference() gives it.
  std::string owner;
  Symbol message;
  // berth cannot evaluate it, so the real scheduler may well find it one.
  bool unsupported = false;
};

struct Submission {
  // nullopt if it was turned away.
  std::optional<PodId> pod;
  Symbol refusal;
  // Those that a kubelet stops for it.
  std::vector<PodId> victims;
};

// A question calls this once, if it is set, while the books are as the change leaves them.
using OnResult = std::function<void()>;

// How many pods each node has, by name.
using PodsPerNode = std::map<Symbol, std::int64_t>;

// Changes to a scenario's books, all of which are undone by the destructor. Only the engine
// decides whether and where a pod fits.
class Simulation {
 public:
  explicit Simulation(Scenario& scenario) : scenario_(scenario), trial_(scenario.cluster()) {}

  Cluster& cluster() { return scenario_.cluster(); }
  Engine& engine() { return scenario_.engine(); }

  std::optional<Timestamp> now() const { return scenario_.now(); }

  // Schedules the pods that were waiting already, and starts those that get a node. Those that a
  // queue holds take no room until it lets them go, so they are left out unless asked for.
  Backlog settle(bool with_queued = false);
  // The pods that wait now, in the order of the scheduler's queue.
  std::vector<PodId> waiting(bool with_queued = false);
  // Of the pods that settle() has dealt with, the ones that no further room would help: refused,
  // rejected or unable to start.
  const std::vector<Outcome>& hopeless() const { return hopeless_; }
  // Takes a pod past the API server and, if it names its node, the kubelet. One that is a copy of
  // an admitted pod has only the quotas to pass.
  Submission submit(ApiServer& server, Pod pod);
  // These two call the driver's functions of the same names, and count the pods as progress.
  std::vector<Outcome> schedule(std::vector<PodId> waiting, const Ask& ask = {}) {
    scenario_.note_progress(waiting.size());
    return kube::schedule(cluster(), engine(), std::move(waiting), ask);
  }
  std::optional<HostId> place(PodId id, const Ask& ask = {}) {
    scenario_.note_progress(1);
    return kube::place(cluster(), engine(), id, ask);
  }
  // Why a pod that place() has just given a node does not run there. Empty if it does.
  Symbol trouble_on_node(PodId id);
  // Lets a pod that has been evicted pass admission as its replacement would. Returns the refusal,
  // and the pod then no longer waits.
  Symbol readmit(ApiServer& server, PodId id);
  // Why place() finds no node, in the scheduler's words.
  Outcome obstacle(PodId id);
  // Lets a pod that has a node run and become ready.
  void start(PodId id);
  void cordon(HostId host);

  // Keeps the changes that `change` makes if it returns true, and undoes them otherwise.
  template <typename Change>
  bool attempt(Change change) {
    Cluster::Trial trial(cluster());
    if (!change()) return false;
    trial.keep();
    return true;
  }

  Stranded stranded(const Outcome& outcome);

 private:
  Scenario& scenario_;
  Cluster::Trial trial_;
  std::vector<Outcome> hopeless_;
};

bool is_control_plane(const Node& node);
// The pods that hold room there, in order of id.
std::vector<PodId> sorted_pods_on(const Cluster& cluster, HostId host);
// Of pods that are on these hosts, one each.
PodsPerNode count_per_node(const Cluster& cluster, std::span<const HostId> hosts);
// Adds the taint, unless the node has it.
void taint(Node& node, const Taint& added);

}  // namespace berth::kube::what_if
