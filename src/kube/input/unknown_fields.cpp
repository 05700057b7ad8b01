#include "kube/input/unknown_fields.h"

#include <fmt/core.h>

#include <cctype>
#include <utility>

#include "kube/input/api_types.h"
#include "kube/input/recognition.h"
#include "kube/model/saved_parts.h"

namespace berth::kube {

namespace {

// As the fields of a manifest that makes pods are.
bool is_checked_strictly(const Kind& kind, Value object, const Decoded& decoded) {
  const Pod* const pod = std::get_if<Pod>(&decoded);
  return pod != nullptr ? pod->phase == Phase::kNew && pod->uid.empty()
                        : kind.makes_pods() && is_new(object);
}

}  // namespace

class UnknownFields::Walk {
 public:
  Walk(UnknownFields& all, const Kind& kind, Value root, bool skips_spec)
      : all_(all), kind_(kind), root_(root), skips_spec_(skips_spec) {}

  // Other checks see to values of the wrong type.
  void visit(Value object, const ApiType& type) {
    if (type.is_inert || !object.is(Value::Type::kObject)) return;
    if (skips_spec_ && type.name == "PodSpec") return;
    for (const auto& [key, value] : object.members()) {
      const auto found = type.fields.find(key);
      if (found == type.fields.end() || found->second.is_unevaluated) {
        if (value) note_field(type, key, value, /*is_known=*/found != type.fields.end());
      } else if (const ApiType* inner = found->second.type) {
        if (!value.is(Value::Type::kArray)) {
          visit(value, *inner);
          continue;
        }
        for (const Value item : value.items()) visit(item, *inner);
      }
    }
  }

  // The error starts with a path, whose positions differ from one object to the next.
  void note_error(const std::string& error) {
    std::string same = error;
    std::erase_if(same, [](unsigned char c) { return std::isdigit(c) != 0; });
    if (!is_first(std::move(same))) return;
    const bool is_kept =
        kind_.name == "Node" || kind_.makes_pods() || kind_.api_version == kDevicesApi;
    add(error + (is_kept ? "" : ". berth leaves such an object out"));
  }

 private:
  void note_field(const ApiType& type, std::string_view key, Value value, bool is_known) {
    if (type.name == "Pod" && key == kSavedPartsKey) return;
    if (!is_first(fmt::format("{}.{}", type.name, key))) return;
    add(value.path() + (is_known ? " bears on where pods go, and berth does not evaluate it"
                                 : " is a field that berth does not know"));
  }

  bool is_first(std::string what) {
    // Anybody who writes a file can make up any number of them.
    constexpr std::size_t kMost = 100;
    return all_.named_.size() < kMost && all_.named_.insert(std::move(what)).second;
  }

  void add(std::string_view sentence) {
    const std::string reference = reference_to(
        kind_.name,
        {namespace_in(root_, Symbol(kind_.namespaced ? "default" : "")), Symbol(name_in(root_))});
    all_.found_.push_back({Unchecked::Kind::kUnknownField, reference,
                           fmt::format("{}, and maybe others: {}", reference, sentence)});
  }

  UnknownFields& all_;
  const Kind& kind_;
  Value root_;
  bool skips_spec_;
};

void UnknownFields::scan(const Kind& kind, Value object, const Decoded& decoded, Decoder& decoder) {
  if (is_checked_strictly(kind, object, decoded)) return;
  const bool is_pod = std::holds_alternative<Pod>(decoded);
  Walk walk(*this, kind, object, is_pod && std::exchange(decoder.spec_checks().is_scanned, true));
  for (const std::string& error : decoder.unknown()) walk.note_error(error);
  // OpenShift's kind is in the table only as far as its manifests need. The decoders of devices
  // know their own fields, and the table's ResourceClaim is a part of a container.
  if (kind.name == "DeploymentConfig" || kind.api_version == kDevicesApi) return;
  const ApiType* type = find_api_type(kind.name);
  if (type == nullptr) return;
  walk.visit(object, *type);
  // The kubelet's word on a resize and on its features is in these.
  static const ApiType& pod_status = *find_api_type("PodStatus");
  static const ApiType& node_status = *find_api_type("NodeStatus");
  if (kind.name == "Pod") walk.visit(object["status"], pod_status);
  if (kind.name == "Node") walk.visit(object["status"], node_status);
}

}  // namespace berth::kube
