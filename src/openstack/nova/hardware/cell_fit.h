#pragma once

#include "openstack/nova/hardware/topology.h"
#include "openstack/nova/remarks.h"

// One cell of a server in one cell of a host.
namespace berth::nova {

struct CellRules {
  std::optional<NumaLimits> limits;
  std::int64_t release = 0;
};

// A page size of `small`, `large` or `any` becomes the one that was found, even if the CPUs then do
// not fit. That is so in Nova, where it then holds for every other cell that is tried.
bool fits_cell(GuestCell& guest, const NumaCell& cell, const CellRules& rules, Remarks why);

// The guest must have passed fits_cell.
void occupy_cell(NumaCell& cell, const GuestCell& guest);

}  // namespace berth::nova
