#pragma once

#include <initializer_list>
#include <memory>
#include <span>
#include <string_view>
#include <variant>

#include "document/value.h"
#include "kube/model/catalog.h"
#include "kube/model/features.h"

namespace berth::kube {

// std::monostate stands for an object that berth passes over, such as most Events.
using Decoded = std::variant<std::monostate, Pod, Node, Object>;

struct Decoding;

// berth reads the earlier versions of this group too.
inline constexpr std::string_view kDevicesApi = "resource.k8s.io/v1";

inline constexpr std::string_view kCoschedulingApi = "scheduling.x-k8s.io/v1alpha1";

// A kind of object that berth reads.
struct Kind {
  std::string_view name;
  std::string_view api_version;
  // The collection, as in the API's paths.
  std::string_view resource;
  bool namespaced;
  Decoded (*decode)(Value object, Decoding& context);

  // Whether it is Pod or a kind of workload.
  bool makes_pods() const;
  // Whether it declares groups of pods, or the topology for them.
  bool is_about_groups() const {
    return name == "PodGroup" || name == "Workload" || name == "Topology" || name == "HyperNode";
  }
  // Whether only some clusters have it, and in one of several versions.
  bool is_add_on() const { return is_about_groups() || name == "NodePool"; }
};

std::span<const Kind> known_kinds();
// Null if berth does not read it. Any version of the kind's group will do, and so will none.
const Kind* find_kind(std::string_view name, std::string_view api_version);

// A key or a value that no supported release has. In a manifest it is a slip. In what an API server
// has stored, it comes from a later release.
class UnknownError : public FieldError {
 public:
  UnknownError(Value field, std::string_view cause);
};

// The checks that a pod's spec has been through. Replicas share them, and so need none themselves.
struct SpecChecks {
  bool is_strictly_right = false;
  bool is_scanned = false;
};

// Turns the API's objects into values, with the API server's defaults. It remembers the parts that
// replicas repeat, so that each is decoded once.
class Decoder {
 public:
  explicit Decoder(Symbol default_namespace);
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  // Throws InputError, naming the field. For a stored object, an UnknownError goes to unknown()
  // instead. A pod, a template, a node or a device object is then kept as far as berth can read it,
  // and most other objects are left out.
  Decoded decode(const Kind& kind, Value object);
  const Symbol& default_namespace() const;
  // If the last call has returned a pod: the caller's record of its spec.
  SpecChecks& spec_checks();
  // The messages of the UnknownErrors that the last call has met and not thrown.
  std::span<const std::string> unknown() const;
  // The latest moment that the objects so far show to have passed.
  std::optional<Timestamp> newest() const;

 private:
  std::unique_ptr<Decoding> context_;
};

// Whether the object comes from an API server, rather than from a manifest.
bool is_stored(Value object);

// These serve the scheduler's configuration, which borrows some of the API's types.
NodeAffinity decode_node_affinity(Value affinity);
Spread decode_spread(Value constraints, const Symbol& ns);
// Throws UnknownError at the first field that is not among those known.
void expect_fields(Value object, std::span<const std::string_view> known);
inline void expect_fields(Value object, std::initializer_list<std::string_view> known) {
  expect_fields(object, std::span(known));
}
// The position of the text among the choices. Null stands for the empty text.
std::size_t decode_choice(Value text, std::initializer_list<std::string_view> choices);

}  // namespace berth::kube
