#pragma once

#include <string>

#include "openstack/nova/scheduler.h"

namespace berth::nova {

// The result of `select_destinations`, as JSON: for each server a list of Selection objects, its
// own node first. `filtered` is false if forcing or a rebuild skipped the filters.
std::string write_selections(const Scenario& scenario, const Plan& plan, bool filtered,
                             bool with_alternates);

}  // namespace berth::nova
