#pragma once

#include "document/value.h"
#include "document/writer.h"
#include "openstack/placement/cloud/records.h"

// The parts of records in the API's JSON. The readers take what a service or a file gives, and
// throw FieldError; api/bodies.h checks what a client sends.
namespace berth::placement {

// The fields alone, without braces.
void write_inventory_fields(Writer& out, const Inventory& inventory);
void write_inventories(Writer& out, const Inventories& inventories);
void write_resources(Writer& out, const Resources& resources);
void write_allocations(Writer& out, const Allocations& allocations);

// A list of names or of UUIDs.
template <typename Names>
void write_names(Writer& out, std::string_view key, const Names& names) {
  out.array(key, names, [&](const auto& name) { out.value(name.str()); });
}

Uuid read_uuid(Value value);
// The key of `value`.
Uuid read_uuid(std::string_view key, Value value);
std::set<Uuid> read_uuids(Value list);
std::set<Symbol> read_names(Value list);
Inventories read_inventories(Value inventories);
Resources read_resources(Value resources);
Allocations read_allocations(Value allocations);

}  // namespace berth::placement
