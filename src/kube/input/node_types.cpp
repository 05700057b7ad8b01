#include "kube/input/node_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "document/stream.h"
#include "kube/input/allowed_keys.h"
#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

constexpr std::size_t kMostNodeTypes = 1000;
constexpr std::size_t kMostZonesOfAType = 32;

// YAML takes a bare 1 or true for something else than text, and people write them so.
Symbol scalar_text(Value scalar) {
  const bool is_bare = scalar.is(Value::Type::kInteger) || scalar.is(Value::Type::kBoolean);
  return is_bare ? Symbol(scalar.json()) : symbol(scalar);
}

double decode_price(Value price) {
  constexpr double kMostPrice = 1e12;
  const double amount = price.real();
  if (amount < 0 || amount > kMostPrice) price.fail("it must be a number from 0 to 10^12");
  return amount;
}

// As an object, or as `kubectl taint` takes it.
Taint decode_type_taint(Value taint) {
  if (taint.is(Value::Type::kString)) {
    const std::string_view text = taint.string();
    const std::string_view pair = text.substr(0, text.find(':'));
    const std::size_t sign = std::min(pair.find('='), pair.size());
    for (const Effect effect :
         {Effect::kNoSchedule, Effect::kPreferNoSchedule, Effect::kNoExecute}) {
      if (sign == 0 || text != fmt::format("{}:{}", pair, to_string(effect))) continue;
      return {Symbol(pair.substr(0, sign)), Symbol(pair.substr(std::min(sign + 1, pair.size()))),
              effect};
    }
    taint.fail("expected a taint such as dedicated=gpu:NoSchedule");
  }
  allow_only_keys(taint, {"key", "value", "effect"});
  const Value effect = taint.require("effect");
  decode_choice(effect, {"NoSchedule", "PreferNoSchedule", "NoExecute"});
  return {symbol(taint.require("key")), scalar_text(taint["value"]), decode_effect(effect)};
}

Amounts decode_type_allocatable(Value map) {
  constexpr auto kBuiltIn =
      std::to_array<std::string_view>({"cpu", "memory", "pods", "ephemeral-storage"});
  Amounts amounts;
  for (const auto& [name, value] : map.members()) {
    const ResourceName resource(name);
    if (!resource.is_built_in() && !is_huge_pages(resource) && name.find('/') == name.npos &&
        !name.starts_with("attachable-volumes-")) {
      const auto meant = nearest_word(name, kBuiltIn);
      value.fail(meant ? fmt::format("there is no such resource (did you mean {}?)", *meant)
                       : "there is no such resource. That of a device has a domain, as in "
                         "nvidia.com/gpu");
    }
    const Amount amount = to_amount(resource, decode_quantity(value));
    if (resource == kMemory && amount < (Amount{1} << 20)) {
      value.fail("that is less than 1Mi. Memory needs a unit, as in 16Gi");
    }
    amounts.at(resource) = amount;
  }
  return amounts;
}

NodeType decode_node_type(Value entry) {
  allow_only_keys(entry,
                  {"name", "price", "like", "allocatable", "zones", "labels", "taints", "max"});
  NodeType type{.name = scalar_text(entry.require("name")), .like = scalar_text(entry["like"])};
  if (type.name.empty()) entry["name"].fail("the name is empty");
  if (entry["price"]) type.price = decode_price(entry["price"]);
  if (type.like.empty()) entry.require("allocatable");
  type.allocatable = decode_type_allocatable(entry["allocatable"]);
  if (type.like.empty() && (type.allocatable[kCpu] == 0 || type.allocatable[kMemory] == 0)) {
    entry["allocatable"].fail("it needs both cpu and memory");
  }
  for (const auto& [key, value] : entry["labels"].members()) {
    type.labels.set(Symbol(key), scalar_text(value));
  }
  for (const Value each : entry["taints"].items()) type.taints.push_back(decode_type_taint(each));
  if (entry["zones"].size() > kMostZonesOfAType) {
    entry["zones"].fail(fmt::format("a type may have at most {} zones", kMostZonesOfAType));
  }
  for (const Value each : entry["zones"].items()) {
    const Symbol zone = scalar_text(each);
    if (zone.empty()) each.fail("the zone is empty");
    if (std::ranges::count(type.zones, zone) == 0) type.zones.push_back(zone);
  }
  if (entry["max"]) type.most = decode_int32(entry["max"], 0);
  return type;
}

}  // namespace

std::vector<NodeType> read_node_types(const std::string& path) {
  std::vector<NodeType> types;
  read_file(path, [&](Value document) {
    if (!document) return;
    if (!document.is(Value::Type::kObject) || !document.has("types")) {
      throw InputError("expected a list of node types under the key `types`");
    }
    for (const Value entry : document["types"].items()) {
      if (types.size() == kMostNodeTypes) {
        entry.fail(fmt::format("there may be at most {} types", kMostNodeTypes));
      }
      NodeType type = decode_node_type(entry);
      if (std::ranges::count(types, type.name, &NodeType::name) != 0) {
        entry["name"].fail("an earlier type has this name");
      }
      types.push_back(std::move(type));
    }
  });
  if (types.empty()) throw InputError(path + ": it lists no node type under the key `types`");
  return types;
}

}  // namespace berth::kube
