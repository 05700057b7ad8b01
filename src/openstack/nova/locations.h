#pragma once

#include <set>
#include <string>
#include <vector>

#include "openstack/nova/supply.h"

// Where the servers are that a request names.
namespace berth::nova {

// The members of its group and the servers of its hints.
std::set<std::string> named_servers(const Request& request);
// Those of them that no host is known to hold.
std::vector<std::string> unlocated_servers(const Scenario& scenario);

// Counts each server on its nodes and, if it is a member, their hosts among the group's.
void count_servers(Trial& trial, const Locations& locations);

// The claims of the unlocated servers, and of all members of a group with a hard policy, since one
// may be on the move. It leaves out `own`, which are being placed.
Locations find_claims(const Scenario& scenario, Supply& supply,
                      const std::vector<std::string>& own = {});

}  // namespace berth::nova
