#include "kube/input/compute_domain.h"

#include "base/intern.h"
#include "kube/input/recognition.h"

namespace berth::kube {

std::optional<ResourceClaimTemplate> template_of_compute_domain(Value object, const Symbol& ns) {
  if (text_of(object["kind"]) != "ComputeDomain" ||
      api_group(text_of(object["apiVersion"])) != "resource.nvidia.com") {
    return std::nullopt;
  }
  Value name = object;
  for (const char* key : {"spec", "channel", "resourceClaimTemplate", "name"}) {
    name = field_of(name, key);
  }
  if (text_of(name).empty()) return std::nullopt;
  const DeviceOption channel{Symbol("channel"),
                             Symbol("compute-domain-default-channel.nvidia.com")};
  return ResourceClaimTemplate{.name = {ns, Symbol(text_of(name))},
                               .spec = intern(DeviceClaimSpec{{{channel.name, {channel}}}}),
                               .is_new = true};
}

}  // namespace berth::kube
