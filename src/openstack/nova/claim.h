#pragma once

#include <functional>
#include <string>
#include <vector>

#include "openstack/nova/scheduler.h"

namespace berth::nova {

// What one server holds in Placement before and after it is given a node.
struct Claim {
  placement::Uuid server;
  HostId node;
  placement::Allocations before;
  placement::Allocations after;
};

struct ClaimOptions {
  // As Nova claims: with no consumer type, and beside whatever the server holds, as one does that
  // is evacuated. Otherwise it must hold nothing.
  bool as_nova = false;
  // Of an attempt at the same request that was cut short. Somebody may have been told of them.
  std::vector<Claim> earlier;
  // Brings the group's members, and where the named servers are, up to date.
  std::function<void(Trial&)> find_servers = [](Trial&) {};
  // Hears of each claim before it is sent, since one that seems to fail may have been written.
  std::function<void(const Claim&)> on_claim = [](const Claim&) {};
};

// The last step of a plan that could not be claimed.
inline constexpr std::string_view kClaimStep = "the claim";

// Decides, and writes the allocations of all the servers in one request. If others were quicker, it
// decides again, by the hosts' numbers as they have changed since.
//
// Placement guards only capacity. So after a claim in a server group it looks at the other members'
// claims again, and withdraws its own if they break the policy together. Of two that race, the
// later to claim sees the other.
Plan decide_and_claim(Scenario& scenario, Supply& supply, placement::Client& client,
                      const ScheduleOptions& options, const ClaimOptions& claiming = {});

// What an earlier attempt at this request has claimed for these servers of a live cloud.
std::vector<Claim> find_earlier_claims(const Scenario& scenario, placement::Client& client,
                                       const std::vector<std::string>& servers);

// Gives the server what it held before, unless it no longer holds just what was claimed, or
// `is_unused` says no. That is asked after the allocation is read, so that any change since then
// stops the write. Returns whether it wrote.
bool withdraw(
    placement::Client& client, const Claim& claim,
    const std::function<bool()>& is_unused = [] { return true; });

}  // namespace berth::nova
