#include "openstack/placement/cloud/record_json.h"

#include <fmt/core.h>

namespace berth::placement {
namespace {

Amount read_amount(Value value, Amount absent, Amount least) {
  const Amount amount = value.integer(absent);
  if (amount < least || amount > Inventory::kLargest) {
    value.fail(fmt::format("expected {} to {}, found {}", least, Inventory::kLargest, amount));
  }
  return amount;
}

}  // namespace

void write_inventory_fields(Writer& out, const Inventory& inventory) {
  out.field("total", inventory.total)
      .field("reserved", inventory.reserved)
      .field("min_unit", inventory.min_unit)
      .field("max_unit", inventory.max_unit)
      .field("step_size", inventory.step_size)
      .field("allocation_ratio", inventory.allocation_ratio);
}

void write_inventories(Writer& out, const Inventories& inventories) {
  out.key("inventories").begin_object();
  for (const auto& [name, inventory] : inventories) {
    write_inventory_fields(out.key(name.str()).begin_object(), inventory);
    out.end_object();
  }
  out.end_object();
}

void write_resources(Writer& out, const Resources& resources) {
  out.key("resources").begin_object();
  for (const auto& [name, amount] : resources) out.field(name.str(), amount);
  out.end_object();
}

void write_allocations(Writer& out, const Allocations& allocations) {
  out.key("allocations").begin_object();
  for (const auto& [provider, resources] : allocations) {
    write_resources(out.key(provider.str()).begin_object(), resources);
    out.end_object();
  }
  out.end_object();
}

Uuid read_uuid(std::string_view key, Value value) {
  if (const std::optional<Uuid> uuid = Uuid::parse(key)) return *uuid;
  value.fail(fmt::format("'{}' is not a UUID", key));
}

Uuid read_uuid(Value value) { return read_uuid(value.string(), value); }

std::set<Uuid> read_uuids(Value list) {
  std::set<Uuid> uuids;
  for (const Value item : list.items()) uuids.insert(read_uuid(item));
  return uuids;
}

std::set<Symbol> read_names(Value list) {
  std::set<Symbol> names;
  for (const Value item : list.items()) names.emplace(item.string());
  return names;
}

Inventories read_inventories(Value inventories) {
  Inventories read;
  for (const auto& [name, record] : inventories.members()) {
    read[Symbol(name)] = {
        .total = read_amount(record.require("total"), 0, 1),
        .reserved = read_amount(record["reserved"], 0, 0),
        .min_unit = read_amount(record["min_unit"], 1, 1),
        .max_unit = read_amount(record["max_unit"], Inventory::kLargest, 1),
        .step_size = read_amount(record["step_size"], 1, 1),
        .allocation_ratio = record["allocation_ratio"].real(1),
    };
  }
  return read;
}

Resources read_resources(Value resources) {
  Resources read;
  for (const auto& [name, amount] : resources.members()) {
    read[Symbol(name)] = read_amount(amount, 0, 0);
  }
  return read;
}

Allocations read_allocations(Value allocations) {
  Allocations read;
  for (const auto& [provider, held] : allocations.members()) {
    read[read_uuid(provider, held)] = read_resources(held["resources"]);
  }
  return read;
}

}  // namespace berth::placement
