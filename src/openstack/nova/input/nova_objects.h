#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "document/value.h"
#include "openstack/nova/config.h"
#include "openstack/nova/request.h"

// Nova's own JSON, from its database and its messages. An object may also be given as its bare
// fields, and a column as the text that holds the JSON. Null reads as nothing. These throw
// FieldError.
namespace berth::nova {

// The fields of a versioned object.
Value object_data(Value object);

// The columns `numa_topology`, `pci_stats` and `metrics` of compute_nodes.
std::vector<NumaCell> read_numa_cells(Value topology);
std::vector<PciPool> read_pci_pools(Value stats);
std::map<std::string, std::int64_t, std::less<>> read_metrics(Value metrics);

std::optional<Networks> read_networks(Value metadata);

// Of a RequestSpec: the image, the cells, the devices and networks, the hints, the groups and
// traits for Placement, and the aggregates and home cell of the destination.
void read_spec_details(Value spec, const Config& config, Request& request);

}  // namespace berth::nova
