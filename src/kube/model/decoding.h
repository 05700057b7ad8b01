#pragma once

#include <string>

#include "base/intern.h"
#include "kube/model/decode.h"
#include "kube/model/memo.h"

// What the decode_*.cpp files share.

namespace berth::kube {

struct KnownSpec {
  Interned<PodSpec> spec;
  SpecChecks checks;
};

// A node's capacity, or what is allocatable of it.
struct NodeAmounts {
  Amounts amounts;
  // Those that are listed with 0.
  std::vector<ResourceName> exhausted;
};

struct Decoding {
  Name name(Value object, bool namespaced);
  Interned<Labels> labels(Value map);
  // A null value gives nullopt.
  std::optional<Timestamp> time(Value text);
  // Notes a moment that has passed.
  void saw(Value time_text);
  void saw(Timestamp moment);
  // Returns false if `decode` meets something unknown in a stored object.
  template <typename Decode>
  bool attempt(Decode decode) try {
    decode();
    return true;
  } catch (const UnknownError& error) {
    bear(error);
    return false;
  }
  // Notes the error in `unknown` if the object is stored, and throws it again otherwise.
  void bear(const UnknownError& error);

  // The object being decoded, whether an API server has stored it, and what was unknown in it.
  Value current;
  bool is_stored = false;
  std::vector<std::string> unknown;
  Symbol default_namespace;
  std::optional<Timestamp> newest;
  // The checks of the spec that was decoded last.
  SpecChecks* spec_checks = nullptr;
  Memo<Interned<Labels>> known_labels;
  Memo<KnownSpec> known_specs;
  // A dump lists running replicas side by side.
  Memo<KnownSpec> known_bound_specs{kSmallMemo};
  Memo<Interned<Controller>> known_controllers{kSmallMemo};
  Memo<NodeAmounts> known_node_amounts{kSmallMemo};
  Memo<Interned<Tolerations>> known_tolerations;
  Memo<Interned<NodeAffinity>> known_node_affinities;
  Memo<Interned<PodAffinity>> known_pod_affinities;
  Memo<Interned<Spread>> known_spreads;
  Memo<Interned<std::vector<DeviceCapacity>>> known_capacities;
  Memo<Interned<DeviceClaimSpec>> known_device_claims;
};

inline Symbol symbol(Value text) { return Symbol(text.string()); }
std::vector<Symbol> decode_symbols(Value list);
std::int32_t decode_int32(Value number, std::int32_t least, std::int32_t absent = 0);

// For the fields in which the API server accepts a negative amount.
Quantity decode_signed_quantity(Value value);
ResourceList decode_signed_resources(Value map);
Quantity decode_quantity(Value value);
ResourceList decode_exact_resources(Value map);
// To thousandths, as the API server stores them.
ResourceList rounded(const ResourceList& list);
inline ResourceList decode_resources(Value map) { return rounded(decode_exact_resources(map)); }
Labels decode_labels(Value map);
Selector decode_expressions(Value list);
// A null value gives nullopt.
std::optional<Selector> decode_selector(Value selector);
std::optional<NodeSelector> decode_node_selector(Value selector);
Effect decode_effect(Value effect);
Tolerations decode_tolerations(Value list);
PodAffinity decode_pod_affinity(Value affinity, const Symbol& ns);
Interned<Controller> decode_controller(Value metadata);
NodeFeatures decode_node_features(Value names);
ScaleDownMark decode_mark(Value annotations);
// A preemptionPolicy. A null value gives nullopt.
std::optional<bool> decode_may_preempt(Value policy);
// Of a claim, or of a template for one.
ClaimSpec decode_claim_spec(Value claim);
// The image's name with a tag, as nodes list it.
Symbol decode_image(Value image);
// Sets the spec's mounts. `replaced` names the volumes that claim templates take the place of.
void decode_volumes(Value volumes, PodSpec& spec, std::span<const Symbol> replaced = {});
// It is the same for a manifest and for what the API server makes of that. It differs from one
// process to the next, so it must not be stored.
std::size_t digest_of(Value pod_template);
// `is_new` adds what the API server gives to the pods that it creates.
Interned<PodSpec> decode_pod_spec(Value spec, const Symbol& ns, bool is_new, Decoding& context);

// Adds what the kubelet reports to the pod's spec, where that differs from what the spec asks for.
void decode_resize(Value status, bool has_infeasible_condition, Pod& pod);

Decoded decode_pod(Value object, Decoding& context);
Decoded decode_node(Value object, Decoding& context);
Decoded decode_node_pool(Value object, Decoding& context);
Decoded decode_workload(WorkloadKind kind, Value object, Decoding& context);

Decoded decode_claim(Value object, Decoding& context);
Decoded decode_volume(Value object, Decoding& context);
Decoded decode_storage_class(Value object, Decoding& context);
Decoded decode_csi_node(Value object, Decoding& context);
Decoded decode_csi_driver(Value object, Decoding& context);
Decoded decode_storage_capacity(Value object, Decoding& context);
Decoded decode_volume_attachment(Value object, Decoding& context);

DeviceSelectors decode_device_selectors(Value list);
std::vector<DeviceConfig> decode_device_config(Value list);
Interned<BindingConditions> decode_binding_conditions(Value device);
Decoded decode_device_class(Value object, Decoding& context);
Decoded decode_resource_slice(Value object, Decoding& context);
Decoded decode_device_taint_rule(Value object, Decoding& context);
Decoded decode_resource_claim(Value object, Decoding& context);
Decoded decode_claim_template(Value object, Decoding& context);
// Of a pod's spec.resourceClaims, and of its status.
Interned<std::vector<PodClaim>> decode_pod_claims(Value list);
Interned<std::vector<PodClaim>> decode_made_claims(Value status);

Share decode_share(Value value, Share absent);
Decoded decode_namespace(Value object, Decoding& context);
Decoded decode_priority_class(Value object, Decoding& context);
Decoded decode_runtime_class(Value object, Decoding& context);
Decoded decode_limit_range(Value object, Decoding& context);
Decoded decode_quota(Value object, Decoding& context);
Decoded decode_budget(Value object, Decoding& context);
Decoded decode_autoscaler(Value object, Decoding& context);
Decoded decode_service(Value object, Decoding& context);

Decoded decode_node_metrics(Value object, Decoding& context);
Decoded decode_pod_metrics(Value object, Decoding& context);
Decoded decode_event(Value object, Decoding& context);

}  // namespace berth::kube
