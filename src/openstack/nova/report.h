#pragma once

#include "document/table.h"
#include "document/writer.h"
#include "openstack/nova/scheduler.h"

namespace berth::nova {

// Writes `servers` and `claimed` into an object that the caller has begun.
void write_plan_fields(Writer& out, const Scenario& scenario, const Plan& plan);
void show_plan(Page& page, const Scenario& scenario, const Plan& plan);

// For a request that forces a host: the ways to name it that skip no filter.
std::string safe_ways_to_ask(const Scenario& scenario);

// The filters and the zone that a forced node fails, in words. Empty if it fails none.
std::string describe_skipped(const std::vector<Objection>& skipped,
                             const std::optional<Objection>& wrong_zone);

}  // namespace berth::nova
