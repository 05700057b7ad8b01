#pragma once

#include <functional>
#include <map>
#include <vector>

#include "kube/scheduler/profile.h"

namespace berth::kube {

// Every rule's verdict on every node.
struct Verdicts {
  std::optional<Refusal> refusal;
  // In the order in which the rules run.
  std::vector<Rejection> rejections;
  // kube-scheduler's words for some of those, where they differ from node to node.
  std::vector<Rejection> wordings;
  // Nodes that fail once the pods nominated to them are counted. These reasons replace the others.
  std::map<HostId, std::vector<Reason>> with_nominees;
  HostSet feasible;

  std::vector<Reason> reasons_for(HostId host) const;
};

// Whether kube-scheduler reports the later of a node's reasons beside the earlier.
inline bool is_reported_with(const Reason& earlier, const Reason& later) {
  return earlier.plugin == later.plugin && earlier.plugin->rule->gives_every_reason();
}
// Those of a node's reasons that kube-scheduler would report.
std::vector<Reason> reported(const std::vector<Reason>& reasons);

// Runs one profile's filters for one pod.
class Filtering {
 public:
  enum class Rules : std::uint8_t {
    kAll,
    // Those that a column of the ShapeCache has not settled.
    kUncached,
    // Those whose verdict an overlay can change.
    kFollowingPods,
  };

  Filtering(const Profile& profile, const Pod& pod, View& view, Way way = Way::kQuick)
      : profile_(profile), pod_(pod), view_(view), way_(way) {}

  const Profile& profile() const { return profile_; }
  const Pod& pod() const { return pod_; }
  bool is_plain() const { return way_ == Way::kPlain; }

  // Takes out the hosts that the pod cannot have.
  void narrow(HostSet& hosts, Rules rules) const;
  // The same by only some of the filters, and as if no room were promised.
  void narrow_by(HostSet& hosts, const std::function<bool(const Plugin&)>& is_chosen) const;
  // The same for all nodes, with the reasons.
  Verdicts judge() const;
  // Takes out the hosts that its tolerations alone keep it off.
  void keep_tolerated(HostSet& hosts) const;

  // On the overlay's host. These may only follow narrow() or judge().
  bool passes(View::Overlay& overlay, Rules rules) const;
  std::vector<Reason> objections(View::Overlay& overlay) const;

 private:
  void run(Candidates& candidates, Rules rules) const;
  // The waiting pods that were promised room on the host, and that this one may not push aside.
  std::vector<PodId> rivals_on(HostId host) const;
  std::vector<Reason> reasons_on(HostId host) const;

  const Profile& profile_;
  const Pod& pod_;
  View& view_;
  Way way_;
};

}  // namespace berth::kube
