// Device claims and their templates, in every version of their API, and how pods name them.

#include <fmt/core.h>

#include <algorithm>

#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

constexpr std::size_t kMostEntries = 32;

void expect_at_most(Value list, std::size_t most) {
  if (list.size() > most) list.fail(fmt::format("it may have at most {} entries", most));
}

Symbol decode_request_name(Value holder) {
  constexpr std::size_t kLongest = 63;
  const Value field = holder.require("name");
  const std::string_view name = field.string();
  if (name.empty() || name.size() > kLongest || name.starts_with('-') || name.ends_with('-') ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos) {
    field.fail("it must be at most 63 lower-case letters, digits and inner hyphens");
  }
  return Symbol(name);
}

void expect_requests(Value names, const DeviceClaimSpec& spec) {
  for (const Value each : names.items()) {
    if (spec.option_named(symbol(each)) == nullptr &&
        std::ranges::count(spec.requests, symbol(each), &DeviceRequest::name) == 0) {
      each.fail(fmt::format("the claim has no request \"{}\"", each.string()));
    }
  }
}

std::optional<std::int64_t> decode_device_count(Value option) {
  const Value count = option["count"];
  if (decode_choice(option["allocationMode"], {"All", "ExactCount", ""}) == 0) {
    if (count.integer() != 0) count.fail("it must not be set when allocationMode is All");
    return std::nullopt;
  }
  // The API server takes 0 for no count at all.
  if (count.integer() < 0) count.fail("it must be greater than zero");
  return std::max<std::int64_t>(count.integer(), 1);
}

DeviceOption decode_option(Value option, Symbol name) {
  for (const Value each : option["tolerations"].items()) {
    expect_fields(each, {"key", "operator", "value", "effect", "tolerationSeconds"});
    decode_choice(each["operator"], {"Exists", "Equal", ""});
  }
  DeviceOption result{.name = std::move(name),
                      .device_class = symbol(option.require("deviceClassName")),
                      .selectors = decode_device_selectors(option["selectors"]),
                      .count = decode_device_count(option),
                      .is_admin = option["adminAccess"].boolean(),
                      .tolerations = intern(decode_tolerations(option["tolerations"]))};
  expect_fields(option["capacity"], {"requests"});
  for (const auto& [capacity, amount] : option["capacity"]["requests"].members()) {
    result.capacity.push_back({Symbol(capacity), decode_quantity(amount)});
  }
  return result;
}

// Before v1beta2, a request has the fields of `exactly` itself.
DeviceRequest decode_request(Value request, bool is_flat) {
  if (is_flat) {
    expect_fields(request, {"name", "deviceClassName", "selectors", "allocationMode", "count",
                            "adminAccess", "tolerations", "capacity", "firstAvailable"});
  } else {
    expect_fields(request, {"name", "exactly", "firstAvailable"});
    expect_fields(request["exactly"], {"deviceClassName", "selectors", "allocationMode", "count",
                                       "adminAccess", "tolerations", "capacity"});
  }
  DeviceRequest result{decode_request_name(request)};
  const Value alternatives = request["firstAvailable"];
  if (alternatives.size() == 0) {
    result.options = {decode_option(is_flat ? request : request.require("exactly"), result.name)};
    return result;
  }
  if (request["exactly"]) request.fail("only one of exactly and firstAvailable may be set");
  expect_at_most(alternatives, kMostRequestOptions);
  for (const Value each : alternatives.items()) {
    expect_fields(each, {"name", "deviceClassName", "selectors", "allocationMode", "count",
                         "tolerations", "capacity"});
    const Symbol name(fmt::format("{}/{}", result.name.str(), decode_request_name(each).str()));
    if (std::ranges::count(result.options, name, &DeviceOption::name) != 0) {
      each["name"].fail("an earlier alternative has this name");
    }
    result.options.push_back(decode_option(each, name));
  }
  return result;
}

DeviceConstraint decode_constraint(Value constraint, const DeviceClaimSpec& spec) {
  expect_fields(constraint, {"requests", "matchAttribute", "distinctAttribute"});
  const Value distinct = constraint["distinctAttribute"];
  if (distinct && constraint["matchAttribute"]) {
    constraint.fail("only one of matchAttribute and distinctAttribute may be set");
  }
  const Value attribute = distinct ? distinct : constraint.require("matchAttribute");
  const std::string_view name = attribute.string();
  const std::size_t slash = name.find('/');
  if (slash == std::string_view::npos) {
    attribute.fail(fmt::format("it must include a domain, as in gpu.example.com/{}", name));
  }
  expect_requests(constraint["requests"], spec);
  return {QualifiedName(name.substr(0, slash), name.substr(slash + 1)), static_cast<bool>(distinct),
          decode_symbols(constraint["requests"])};
}

DeviceClaimSpec decode_device_needs(Value spec, bool is_flat) {
  expect_fields(spec, {"devices"});
  const Value devices = spec["devices"];
  expect_fields(devices, {"requests", "constraints", "config"});
  expect_at_most(devices["requests"], kMostEntries);
  expect_at_most(devices["constraints"], kMostEntries);
  DeviceClaimSpec result{.config = decode_device_config(devices["config"])};
  for (const Value each : devices["requests"].items()) {
    if (std::ranges::count(result.requests, symbol(each["name"]), &DeviceRequest::name) != 0) {
      each["name"].fail("an earlier request has this name");
    }
    result.requests.push_back(decode_request(each, is_flat));
  }
  for (const Value each : devices["config"].items()) expect_requests(each["requests"], result);
  for (const Value each : devices["constraints"].items()) {
    result.constraints.push_back(decode_constraint(each, result));
  }
  return result;
}

// A claim whose spec is beyond berth still holds its devices.
Interned<DeviceClaimSpec> decode_device_claim_spec(Value spec, Decoding& context) {
  const std::string_view version = context.current["apiVersion"].string();
  bool is_flat = version.ends_with("/v1beta1") || version.find("alpha") != std::string_view::npos;
  // The items of a list that a server sends have no version.
  if (version.empty()) {
    for (const Value each : spec["devices"]["requests"].items()) {
      is_flat |= each.has("deviceClassName");
    }
  }
  Interned<DeviceClaimSpec> result;
  const bool is_known = context.attempt([&] {
    result = context.known_device_claims.get(
        spec, is_flat ? "flat" : "", [&] { return intern(decode_device_needs(spec, is_flat)); });
  });
  return is_known ? result : intern(DeviceClaimSpec{.unsupported = Symbol(context.unknown.back())});
}

DeviceId decode_device_id(Value entry) {
  return {symbol(entry.require("driver")), symbol(entry.require("pool")),
          symbol(entry.require("device"))};
}

AllocatedDevice decode_allocated_device(Value result) {
  Portions consumed;
  for (const auto& [name, amount] : result["consumedCapacity"].members()) {
    consumed.push_back({Symbol(name), decode_quantity(amount)});
  }
  std::ranges::sort(consumed, {}, &Portion::name);
  return {.request = symbol(result["request"]),
          .id = decode_device_id(result),
          .is_admin = result["adminAccess"].boolean(),
          .is_share = static_cast<bool>(result["shareID"]),
          .consumed = intern(std::move(consumed)),
          .binding = decode_binding_conditions(result)};
}

ResourceClaim::Readiness decode_readiness(Value reports, const DeviceAllocation& allocation) {
  using enum ResourceClaim::Readiness;
  ResourceClaim::Readiness readiness = kReady;
  for (const AllocatedDevice& device : allocation.devices) {
    if (device.binding->needed.empty()) continue;
    std::vector<Symbol> holding;
    for (const Value report : reports.items()) {
      if (decode_device_id(report) != device.id) continue;
      for (const Value condition : report["conditions"].items()) {
        if (condition["status"].string() == "True") holding.push_back(symbol(condition["type"]));
      }
    }
    const auto holds = [&](const Symbol& type) { return std::ranges::count(holding, type) != 0; };
    if (std::ranges::any_of(device.binding->failures, holds)) return kFailed;
    if (!std::ranges::all_of(device.binding->needed, holds)) readiness = kWaiting;
  }
  return readiness;
}

void decode_claim_status(Value status, Decoding& context, ResourceClaim& claim) {
  for (const Value each : status["reservedFor"].items()) {
    claim.consumers.push_back(
        {std::string(each["name"].string()), std::string(each["uid"].string()),
         each["resource"].string() == "pods" && each["apiGroup"].string().empty()});
  }
  const Value stated = status["allocation"];
  if (!stated) return;
  DeviceAllocation& allocation = claim.allocation.emplace();
  for (const Value each : stated["devices"]["results"].items()) {
    allocation.devices.push_back(decode_allocated_device(each));
  }
  // An empty term matches no node.
  const NodeSelector nowhere(1);
  const bool is_known = context.attempt([&] {
    const std::optional<NodeSelector> nodes = decode_node_selector(stated["nodeSelector"]);
    if (nodes) allocation.nodes = intern(nodes->empty() ? nowhere : *nodes);
  });
  if (!is_known) allocation.nodes = intern(nowhere);
  allocation.made = context.time(stated["allocationTimestamp"]);
  claim.readiness = decode_readiness(status["devices"], allocation);
}

}  // namespace

Decoded decode_resource_claim(Value object, Decoding& context) {
  const Value metadata = object.require("metadata");
  ResourceClaim claim{
      .name = context.name(object, true),
      .uid = std::string(metadata["uid"].string()),
      .spec = decode_device_claim_spec(object["spec"], context),
      .deleting = static_cast<bool>(metadata["deletionTimestamp"]),
      .is_of_extended_resources =
          metadata["annotations"]["resource.kubernetes.io/extended-resource-claim"].string() ==
          "true",
      .is_new = !context.is_stored && object["status"].size() == 0};
  for (const Value each : metadata["finalizers"].items()) {
    claim.is_protected |= each.string() == "resource.kubernetes.io/delete-protection";
  }
  for (const Value each : metadata["ownerReferences"].items()) {
    if (!each["controller"].boolean()) continue;
    claim.owner = {std::string(each["name"].string()), std::string(each["uid"].string()),
                   each["kind"].string() == "Pod"};
  }
  decode_claim_status(object["status"], context, claim);
  return claim;
}

Decoded decode_claim_template(Value object, Decoding& context) {
  const Value spec = object.require("spec");
  context.attempt([&] { expect_fields(spec, {"metadata", "spec"}); });
  return ResourceClaimTemplate{context.name(object, true),
                               decode_device_claim_spec(spec["spec"], context), !context.is_stored};
}

Interned<std::vector<PodClaim>> decode_pod_claims(Value list) {
  std::vector<PodClaim> entries;
  for (const Value each : list.items()) {
    // Before 1.31, the two names are one level down.
    const Value source = each["source"] ? each["source"] : each;
    entries.push_back({symbol(each["name"]), symbol(source["resourceClaimName"]),
                       symbol(source["resourceClaimTemplateName"])});
  }
  return intern(std::move(entries));
}

Interned<std::vector<PodClaim>> decode_made_claims(Value status) {
  std::vector<PodClaim> made;
  for (const auto& [key, value] : status.members()) {
    if (key == "extendedResourceClaimStatus" && value) {
      made.push_back({.claim = symbol(value["resourceClaimName"])});
    } else if (key == "resourceClaimStatuses") {
      for (const Value each : value.items()) {
        made.push_back({symbol(each["name"]), symbol(each["resourceClaimName"])});
      }
    }
  }
  return intern(std::move(made));
}

}  // namespace berth::kube
