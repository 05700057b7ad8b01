#pragma once

#include "document/table.h"
#include "document/writer.h"
#include "openstack/nova/ranking.h"
#include "openstack/nova/scheduler.h"

namespace berth::nova {

// What the filters and weighers make of one server. What Placement offers is shown beside that, and
// takes no node out.
class Explanation {
 public:
  // The scenario must outlive it.
  Explanation(const Scenario& scenario, Supply& supply, bool strict);

  // Whether the filters leave a node that Placement offers.
  bool has_host() const { return best_offered().has_value(); }

  void write(Writer& out) const;
  // `wide` adds the filters that are not enabled.
  void show(Page& page, bool wide) const;

 private:
  std::optional<HostId> best_offered() const;
  std::string message() const;
  const std::string& name(HostId node) const { return scenario_.host(node).hypervisor_hostname; }
  Table ranking_table() const;
  Table verdict_table(const Host& host, bool wide) const;

  const Scenario& scenario_;
  Shortlist shortlist_;
  const Candidates candidates_;
  const Ranking ranking_;
  const std::vector<Ranking::Place> places_;
  std::string shortage_;  // Why the best node has no room, or why none has.
  // Why none is left of the nodes that do have room, if the filters leave only others.
  std::string last_filter_;
};

}  // namespace berth::nova
