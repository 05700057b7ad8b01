#pragma once

#include <map>
#include <string>

#include "kube/scheduler/filtering.h"

namespace berth::kube {

// How many nodes gave each reason.
class ReasonCounts {
 public:
  void add(const std::string& text, std::size_t nodes) {
    if (nodes != 0) counts_[text] += nodes;
  }
  // "0/5 nodes are available: 2 Insufficient cpu, 3 node(s) had untolerated taint(s)."
  std::string sentence(std::size_t nodes) const;

 private:
  std::map<std::string, std::size_t> counts_;
};

// What kube-scheduler makes of the verdicts, when no node fits: it knows only each node's first.
struct Diagnosis {
  Diagnosis(const Verdicts& verdicts, View& view);

  std::string sentence;
  // The nodes whose first reason an eviction might cure.
  HostSet curable;
};

// The whole message for a pod that stays without a node. `preemption` is why that did not help.
std::string failure_message(const Profile& profile, const Verdicts& verdicts,
                            const Diagnosis& diagnosis, const std::string& preemption);

}  // namespace berth::kube
