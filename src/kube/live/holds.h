#pragma once

#include <map>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// Room that a kubelet counts as taken although no pod explains it. Unless that is held back, each
// replacement of a rejected pod is sent to the same node. A kubelet that gives no numbers leaves
// nothing to hold, so its node is closed to the kind of pod that it keeps rejecting.
class Holds {
 public:
  // A hold lasts so many seconds. With 0 there are none.
  Holds(Cluster& cluster, std::int64_t seconds) : cluster_(cluster), seconds_(seconds) {}

  // The pod has just been seen to fail, and the books no longer count it.
  void learn(const Pod& failed, Timestamp now);
  // Returns whether any has ended.
  bool expire(Timestamp now);

  std::size_t size() const { return ends_.size(); }
  std::optional<Timestamp> end_of(HostId host) const;
  // A sentence to put after the message of a pod that has no node.
  std::string note() const;
  // For the length of a Cluster::Trial.
  void lift();

  // While it lasts, the nodes that are closed to the pod or its group count as full.
  class Closure {
   public:
    Closure(Holds& holds, PodId id, Timestamp now);
    Closure(const Closure&) = delete;
    Closure& operator=(const Closure&) = delete;
    ~Closure();

   private:
    Holds& holds_;
    std::vector<std::pair<HostId, Amounts>> before_;
  };
  // As note(), of the Closure that lasts. It may be empty.
  const std::string& closure_note() const { return closure_note_; }
  std::size_t closed_nodes(Timestamp now) const;

 private:
  // A kubelet's rejections of pods of one shape.
  struct Streak {
    Symbol node;
    Amounts requests;
    QosClass qos;
    std::string reason;
    std::int64_t pods = 0;
    Timestamp end{};

    bool closes(Timestamp now) const { return pods > 1 && now < end; }
    bool is_of(const Pod& pod) const {
      return pod.footprint().requests == requests && pod.footprint().qos == qos;
    }
  };

  void extend_streak(const Pod& failed, Timestamp end);

  Cluster& cluster_;
  std::int64_t seconds_;
  std::map<Symbol, Timestamp> ends_;
  std::vector<Streak> streaks_;
  std::string closure_note_;
  Timestamp expired_until_{};
};

}  // namespace berth::kube
