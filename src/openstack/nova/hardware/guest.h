#pragma once

#include "openstack/nova/config.h"
#include "openstack/nova/hardware/topology.h"
#include "openstack/nova/request.h"

// What Nova's API works out from a flavor and an image before it asks the scheduler. Each throws
// InputError, naming the spec, where the API would refuse the server.
namespace berth::nova {

struct CpuPlan {
  CpuPolicy policy = CpuPolicy::kShared;
  ThreadPolicy thread_policy = ThreadPolicy::kPrefer;
  std::set<std::int64_t> dedicated;  // Of a mixed server's CPUs.
  bool isolates_emulator = false;
  // Whether the flavor says so in Placement's terms already, as with `resources:PCPU`.
  bool names_cpu_class = false;
  bool names_hyperthreading = false;
};

CpuPlan cpu_plan(const Request& request);

// Empty for a server that may float over the whole host.
std::vector<GuestCell> guest_cells(const Request& request);

// Those of `pci_passthrough:alias`.
std::vector<PciRequest> alias_requests(const Request& request, const Config& config);

}  // namespace berth::nova
