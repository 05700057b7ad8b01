// A claim's spec and its allocation are immutable, and the API server compares the drivers'
// parameters in them byte for byte. It writes those bytes anew for each answer in JSON and for each
// patch, and then refuses the result. So a write that must leave parameters as they are reads the
// claim as protobuf, and puts it back.

#include "kube/live/claim_writes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <random>

#include "kube/live/wire_message.h"

namespace berth::kube {
namespace {

constexpr const char* kClaimFinalizer = "resource.kubernetes.io/delete-protection";
constexpr const char* kProtobuf = "application/vnd.kubernetes.protobuf";

// The numbers of fields in protobuf, which are the same in every version of the API.
namespace wire {
constexpr std::string_view kMagic{"k8s\0", 4};
constexpr std::uint64_t kEnvelopeObject = 2;
constexpr std::uint64_t kMetadata = 1;
constexpr std::uint64_t kStatus = 3;
constexpr std::uint64_t kUid = 5;
constexpr std::uint64_t kResourceVersion = 6;
constexpr std::uint64_t kFinalizers = 14;
constexpr std::uint64_t kReservedFor = 2;
constexpr std::uint64_t kConsumerResource = 3;
constexpr std::uint64_t kConsumerName = 4;
constexpr std::uint64_t kConsumerUid = 5;
}  // namespace wire

std::string device_claim_path(std::string_view api, const Name& name) {
  Kind kind = *find_kind("ResourceClaim", "");
  if (!api.empty()) kind.api_version = api;
  return path_of(kind, name);
}

void write_guard(Writer& body, const StoredClaim& stored) {
  body.field("uid", stored.claim.uid).field("resourceVersion", stored.version);
}

// `part` is the claim's metadata or its status.
ClaimWrite edit_claim(std::string_view api, const StoredClaim& stored, std::uint64_t part,
                      std::function<void(WireMessage&)> edit) {
  const std::string path = device_claim_path(api, stored.claim.name);
  const auto sequel = [=, change = std::move(edit)](std::string_view read) -> Call {
    if (!read.starts_with(wire::kMagic)) throw InputError("the answer is not in protobuf");
    WireMessage envelope(read.substr(wire::kMagic.size()));
    WireMessage object(envelope.get(wire::kEnvelopeObject));
    WireMessage metadata(object.get(wire::kMetadata));
    metadata.set(wire::kUid, stored.claim.uid).set(wire::kResourceVersion, stored.version);
    object.set(wire::kMetadata, metadata.bytes());
    WireMessage edited(object.get(part));
    change(edited);
    envelope.set(wire::kEnvelopeObject, object.set(part, edited.bytes()).bytes());
    return {"PUT", part == wire::kStatus ? path + "/status" : path,
            std::string(wire::kMagic) + envelope.bytes(), kProtobuf};
  };
  return {{.path = path, .accept = kProtobuf}, sequel};
}

// The other kinds of patch would act on nulls and directives among the parameters.
ClaimWrite replace_claim_status(std::string_view api, const StoredClaim& stored,
                                std::string_view status) {
  Writer body;
  const auto set = [&](std::string_view path) -> Writer& {
    return body.field("op", "add").field("path", path).key("value");
  };
  body.begin_array();
  body.object([&] { set("/metadata/uid").value(stored.claim.uid); });
  body.object([&] { set("/metadata/resourceVersion").value(stored.version); });
  body.object([&] { set("/status").json(status); });
  return {{"PATCH", device_claim_path(api, stored.claim.name) + "/status", body.end_array().take(),
           "application/json-patch+json"}};
}

void write_symbols(Writer& body, std::string_view key, const std::vector<Symbol>& symbols) {
  if (!symbols.empty()) {
    body.array(key, symbols, [&](const Symbol& each) { body.value(each.str()); });
  }
}

void write_requirements(Writer& body, std::string_view key, const Selector& selector) {
  constexpr std::array kOperators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  if (selector.empty()) return;
  body.array(key, selector.requirements, [&](const Requirement& each) {
    body.object([&] {
      body.field("key", each.key.str());
      body.field("operator", kOperators[static_cast<std::size_t>(each.op)]);
      write_symbols(body, "values", each.values);
    });
  });
}

void write_device_toleration(Writer& body, const Toleration& toleration) {
  body.field("key", toleration.key.str()).field("operator", toleration.value ? "Equal" : "Exists");
  if (toleration.value) body.field("value", toleration.value->str());
  if (toleration.effect != Effect::kAny) body.field("effect", to_string(toleration.effect));
  if (toleration.expires) body.field("tolerationSeconds", toleration.seconds);
}

// A UUID of version 4.
std::string new_share_id() {
  thread_local std::random_device random;
  const auto bits = [](unsigned mask) { return random() & mask; };
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", random(), bits(0xFFFF),
                     bits(0xFFF), bits(0x3FFF) | 0x8000, bits(0xFFFF), random());
}

void write_allocated_device(Writer& body, const AllocatedDevice& device, const DeviceOption& option,
                            const Features& features) {
  body.field("request", device.request.str()).field("driver", device.id.driver.str());
  body.field("pool", device.id.pool.str()).field("device", device.id.device.str());
  if (device.is_admin) body.field("adminAccess", true);
  if (features.records_device_tolerations && !option.tolerations.empty()) {
    body.array("tolerations", *option.tolerations, [&](const Toleration& each) {
      body.object([&] { write_device_toleration(body, each); });
    });
  }
  write_symbols(body, "bindingConditions", device.binding->needed);
  write_symbols(body, "bindingFailureConditions", device.binding->failures);
  if (device.is_share) body.field("shareID", new_share_id());
  if (device.consumed.empty()) return;
  body.key("consumedCapacity").object([&] {
    for (const auto& [name, amount] : *device.consumed) body.field(name.str(), amount.str());
  });
}

// Those of the classes come first, so that the claim's own prevail. Each has its source.
std::vector<std::pair<const char*, DeviceConfig>> config_of(const ResourceClaim& claim,
                                                            const Catalog& catalog) {
  std::vector<Symbol> met;
  std::vector<std::pair<Symbol, std::vector<Symbol>>> options_by_class;
  for (const DeviceRequest& request : claim.spec->requests) {
    met.push_back(request.name);
    for (const DeviceOption& option : request.options) {
      const auto& devices = claim.allocation->devices;
      if (std::ranges::count(devices, option.name, &AllocatedDevice::request) == 0) continue;
      met.push_back(option.name);
      auto known = std::ranges::find_if(
          options_by_class, [&](const auto& each) { return each.first == option.device_class; });
      if (known == options_by_class.end()) {
        known = options_by_class.insert(known, {option.device_class, {}});
      }
      known->second.push_back(option.name);
    }
  }
  std::vector<std::pair<const char*, DeviceConfig>> all;
  for (const auto& [name, options] : options_by_class) {
    for (const DeviceConfig& each : catalog.find<DeviceClass>(name)->config) {
      all.emplace_back("FromClass", DeviceConfig{options, each.opaque});
    }
  }
  for (const DeviceConfig& each : claim.spec->config) {
    if (each.requests.empty() || std::ranges::find_first_of(met, each.requests) != met.end()) {
      all.emplace_back("FromClaim", each);
    }
  }
  return all;
}

void write_extended_request(Writer& body, std::string_view api, const DeviceRequest& request) {
  const DeviceOption& option = request.options.front();
  const auto fields = [&] {
    body.field("deviceClassName", option.device_class.str());
    body.field("allocationMode", "ExactCount").field("count", option.count);
  };
  body.field("name", request.name.str());
  if (api.ends_with("/v1beta1") || api.ends_with("/v1alpha3")) return fields();
  body.key("exactly").object(fields);
}

}  // namespace

std::string allocation_json(const ResourceClaim& claim, const Cluster& cluster) {
  const DeviceAllocation& allocation = *claim.allocation;
  return json_object([&](Writer& body) {
    body.key("devices").object([&] {
      body.array("results", allocation.devices, [&](const AllocatedDevice& device) {
        const DeviceOption& option = *claim.spec->option_named(device.request);
        body.object([&] { write_allocated_device(body, device, option, cluster.features()); });
      });
      body.array("config", config_of(claim, cluster.catalog()), [&](const auto& each) {
        body.object([&] {
          write_symbols(body.field("source", each.first), "requests", each.second.requests);
          body.key("opaque").json(each.second.opaque.str());
        });
      });
    });
    if (cluster.features().binding_conditions) {
      body.field("allocationTimestamp", to_string(wall_time()));
    }
    if (allocation.nodes.empty()) return;
    body.key("nodeSelector").object([&] {
      body.array("nodeSelectorTerms", *allocation.nodes, [&](const NodeTerm& term) {
        body.object([&] {
          write_requirements(body, "matchExpressions", term.labels);
          write_requirements(body, "matchFields", term.names);
        });
      });
    });
  });
}

ClaimWrite create_claim(std::string_view api, const ResourceClaim& claim) {
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] {
      body.field("name", claim.name.name.str()).array("finalizers", std::array{kClaimFinalizer});
      body.key("annotations").object([&] {
        body.field("resource.kubernetes.io/extended-resource-claim", "true");
      });
      body.key("ownerReferences").begin_array().object([&] {
        body.field("apiVersion", "v1").field("kind", "Pod").field("controller", true);
        body.field("name", claim.owner->name).field("uid", claim.owner->uid);
      });
      body.end_array();
    });
    body.key("spec").begin_object().key("devices").object([&] {
      body.array("requests", claim.spec->requests, [&](const DeviceRequest& request) {
        body.object([&] { write_extended_request(body, api, request); });
      });
    });
    body.end_object();
  };
  return {{"POST", device_claim_path(api, {claim.name.ns, {}}), json_object(fields)}};
}

ClaimWrite delete_claim(std::string_view api, const StoredClaim& stored) {
  return {{"DELETE", device_claim_path(api, stored.claim.name), json_object([&](Writer& body) {
             body.key("preconditions").object([&] { write_guard(body, stored); });
           })}};
}

ClaimWrite protect_claim(std::string_view api, const StoredClaim& stored, bool is_protected) {
  const DeviceClaimSpec& spec = *stored.claim.spec;
  if (!spec.config.empty() || !spec.unsupported.empty()) {
    return edit_claim(api, stored, wire::kMetadata, [is_protected](WireMessage& metadata) {
      metadata.erase_if(wire::kFinalizers, [](auto each) { return each == kClaimFinalizer; });
      if (is_protected) metadata.add(wire::kFinalizers, kClaimFinalizer);
    });
  }
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] {
      write_guard(body, stored);
      body.array(is_protected ? "finalizers" : "$deleteFromPrimitiveList/finalizers",
                 std::array{kClaimFinalizer});
    });
  };
  return {
      {"PATCH", device_claim_path(api, stored.claim.name), json_object(fields), kStrategicPatch}};
}

ClaimWrite allocate_claim(std::string_view api, const StoredClaim& stored,
                          std::string_view allocation, std::span<const Consumer> consumers) {
  const auto fields = [&](Writer& body) {
    body.key("allocation").json(allocation);
    body.array("reservedFor", consumers, [&](const Consumer& each) {
      body.object(
          [&] { body.field("resource", "pods").field("name", each.name).field("uid", each.uid); });
    });
  };
  return replace_claim_status(api, stored, json_object(fields));
}

ClaimWrite deallocate_claim(std::string_view api, const StoredClaim& stored) {
  return replace_claim_status(api, stored, "{}");
}

ClaimWrite change_consumers(std::string_view api, const StoredClaim& stored,
                            std::vector<Consumer> added, std::vector<Consumer> removed) {
  const auto edit = [coming = std::move(added), going = std::move(removed)](WireMessage& status) {
    status.erase_if(wire::kReservedFor, [&](std::string_view entry) {
      const WireMessage consumer(entry);
      return std::ranges::count(going, consumer.get(wire::kConsumerUid), &Consumer::uid) != 0;
    });
    for (const Consumer& each : coming) {
      WireMessage consumer;
      consumer.add(wire::kConsumerResource, "pods").add(wire::kConsumerName, each.name);
      status.add(wire::kReservedFor, consumer.add(wire::kConsumerUid, each.uid).bytes());
    }
  };
  return edit_claim(api, stored, wire::kStatus, edit);
}

Call extended_claim_call(const PodRef& pod, std::string_view version, const Symbol& claim,
                         std::span<const ExtendedClaim::Mapping> mappings) {
  const auto write_claim = [&](Writer& body) {
    body.field("resourceClaimName", claim.str());
    body.array("requestMappings", mappings, [&](const ExtendedClaim::Mapping& each) {
      body.object([&] {
        body.field("containerName", each.container.str());
        body.field("resourceName", each.resource.str()).field("requestName", each.request.str());
      });
    });
  };
  const auto fields = [&](Writer& body) {
    body.key("metadata").object([&] { body.field("resourceVersion", version); });
    body.key("status").begin_object().key("extendedResourceClaimStatus");
    if (claim.empty()) {
      body.null();
    } else {
      body.object([&] { write_claim(body); });
    }
    body.end_object();
  };
  return {"PATCH", pod_path(pod) + "/status", json_object(fields), kMergePatch};
}

}  // namespace berth::kube
