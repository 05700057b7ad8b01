#include "openstack/nova/prefilters.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/placement_request.h"
#include "openstack/placement/cloud/names.h"

namespace berth::nova {
namespace {

using openstack::Uuid;
using Traits = std::vector<std::string>;

// ("COMPUTE_NET_VIF_MODEL", "spapr-vlan") is COMPUTE_NET_VIF_MODEL_SPAPR_VLAN.
std::string trait_for(std::string_view family, std::string_view value) {
  std::string name = fmt::format("{}_{}", family, openstack::upper_case(value));
  std::ranges::replace(name, '-', '_');
  return name;
}

bool is_standard_trait(const std::string& name) {
  static const std::vector<Symbol> standard = standard_names(placement::Vocabulary::kTraits);
  return std::ranges::any_of(standard, [&](const Symbol& known) { return known.str() == name; });
}

// The same, for a spec whose values are few. Throws for any other.
std::string standard_trait_for(std::string_view family, std::string_view key,
                               std::string_view value) {
  std::string name = trait_for(family, value);
  if (!is_standard_trait(name)) refuse_property(key, value, "a value that Nova knows");
  return name;
}

// One value that has no trait voids them all.
Traits device_traits(const Request& request, std::int64_t release) {
  std::vector<std::pair<std::string_view, std::string_view>> families{
      {"hw_cdrom_bus", "COMPUTE_STORAGE_BUS"},
      {"hw_disk_bus", "COMPUTE_STORAGE_BUS"},
      {"hw_video_model", "COMPUTE_GRAPHICS_MODEL"},
      {"hw_vif_model", "COMPUTE_NET_VIF_MODEL"},
      {"hw_architecture", "HW_ARCH"},
      {"hw_emulation_architecture", "COMPUTE_ARCH"}};
  if (release >= 27) families.emplace_back("hw_viommu_model", "COMPUTE_VIOMMU");
  Traits traits;
  for (const auto& [property, family] : families) {
    const std::string_view value = request.image_property(property);
    if (!value.empty()) traits.push_back(trait_for(family, value));
  }
  return std::ranges::all_of(traits, is_standard_trait) ? traits : Traits();
}

Traits root_traits(const Request& request, const Config& config) {
  Traits traits;
  if (config.image_metadata_prefilter) traits = device_traits(request, config.release);
  if (config.query_placement_for_image_type_support && !request.boots_from_volume) {
    std::string type = trait_for("COMPUTE_IMAGE_TYPE", request.image_disk_format);
    if (is_standard_trait(type)) traits.push_back(std::move(type));
  }
  if (!request.extra_spec("accel:device_profile").empty()) {
    traits.emplace_back("COMPUTE_ACCELERATORS");
  }
  for (const PciRequest& port : request.pci_requests) {
    const auto is_remote = [](const Properties& spec) {
      return means_true(value_of(spec, "remote_managed"));
    };
    if (port.alias.empty() && std::ranges::any_of(port.specs, is_remote)) {
      traits.emplace_back("COMPUTE_REMOTE_MANAGED_PORTS");
    }
  }
  if (request.wish("hw:ephemeral_encryption").is_on()) {
    constexpr std::string_view kFamily = "COMPUTE_EPHEMERAL_ENCRYPTION";
    traits.emplace_back(kFamily);
    const Wish format = request.wish("hw:ephemeral_encryption_format");
    if (!format.agreed().empty()) {
      traits.push_back(standard_trait_for(kFamily, format.key, format.agreed()));
    }
  }
  if (config.release >= 29 && request.wish("hw:virtio_packed_ring").is_on()) {
    traits.emplace_back("COMPUTE_NET_VIRTIO_PACKED");
  }
  if (config.release >= 32 && request.wish("hw:sound_model").agreed() == "virtio") {
    traits.emplace_back("COMPUTE_SOUND_MODEL_VIRTIO");
  }
  if (config.release >= 33 && !request.wish("hw:tpm_version").agreed().empty()) {
    const std::string_view keeper = request.extra_spec("hw:tpm_secret_security");
    traits.push_back(standard_trait_for("COMPUTE_SECURITY_TPM_SECRET_SECURITY",
                                        "hw:tpm_secret_security",
                                        keeper.empty() ? "user" : keeper));
  }
  if (config.release >= 34) traits.emplace_back("OWNER_NOVA");
  return traits;
}

// Those that later releases add to the unsuffixed group.
Traits later_group_traits(const Request& request, std::int64_t release) {
  Traits traits;
  const Wish addresses = request.wish("hw:maxphysaddr_mode");
  if (release >= 29 && !addresses.agreed().empty()) {
    const std::string_view mode = addresses.agreed() == "emulate" ? "emulated" : addresses.agreed();
    traits.push_back(standard_trait_for("COMPUTE_ADDRESS_SPACE", addresses.key, mode));
  }
  if (release >= 30 && means_true(request.image_property("hw_firmware_stateless")) &&
      request.image_property("hw_firmware_type") == "uefi") {
    traits.emplace_back("COMPUTE_SECURITY_STATELESS_FIRMWARE");
  }
  if (release >= 30 && !request.wish("hw:tpm_version").agreed().empty()) {
    const bool is_crb = request.wish("hw:tpm_model").agreed() == "tpm-crb";
    traits.emplace_back(is_crb ? "COMPUTE_SECURITY_TPM_CRB" : "COMPUTE_SECURITY_TPM_TIS");
  }
  if (release >= 32 && request.wish("hw:mem_encryption").is_on()) {
    const Wish model = request.wish("hw:mem_encryption_model");
    const std::string_view name = model.agreed().empty() ? "amd-sev" : model.agreed();
    traits.push_back(standard_trait_for("HW_CPU_X86", model.key, name));
  }
  return traits;
}

// The aggregates with a key and a value of which the test is true.
template <typename Test>
std::set<Uuid> aggregates_with(std::span<const Aggregate> aggregates, Test test) {
  std::set<Uuid> found;
  for (const Aggregate& aggregate : aggregates) {
    for (const auto& [key, value] : aggregate.metadata) {
      if (test(key, value)) found.insert(aggregate.uuid);
    }
  }
  return found;
}

std::set<Uuid> isolated_from(const Request& request, std::span<const Aggregate> aggregates) {
  std::set<std::string> asked;
  for (const placement::Group& group : placement_request(request).groups) {
    for (const std::set<Symbol>& choice : group.traits.required) {
      for (const Symbol& trait : choice) asked.insert("trait:" + trait.str());
    }
  }
  return aggregates_with(aggregates, [&](const std::string& key, const std::string& value) {
    return key.starts_with("trait:") && value == "required" && !asked.contains(key);
  });
}

void note_confinement(Request& request, std::string_view how, const std::set<Uuid>& chosen,
                      std::span<const Aggregate> aggregates) {
  std::vector<std::string> names;
  for (const Aggregate& aggregate : aggregates) {
    if (chosen.contains(aggregate.uuid)) names.push_back(aggregate.name);
  }
  if (!names.empty()) {
    request.confinements.push_back(fmt::format("{} {}", how, list_some(names, 3)));
  }
}

}  // namespace

void require_traits(Request& request, const Config& config) {
  for (const std::string& trait : root_traits(request, config)) {
    request.besides.root_traits.required.push_back({Symbol(trait)});
  }
  for (const std::string& trait : later_group_traits(request, config.release)) {
    request.besides.groups.push_back({.traits = {.required = {{Symbol(trait)}}}});
  }
}

std::optional<std::string> confine_to_aggregates(Request& request, const Config& config,
                                                 std::span<const Aggregate> aggregates) {
  if (config.enable_isolated_aggregate_filtering) {
    std::set<Uuid> isolated = isolated_from(request, aggregates);
    note_confinement(request, "outside the isolated aggregates", isolated, aggregates);
    request.aggregates.forbidden.merge(isolated);
  }
  if (!config.limit_tenants_to_placement_aggregate) return std::nullopt;
  std::set<Uuid> own = aggregates_with(aggregates, [&](const auto& key, const auto& value) {
    return key.starts_with("filter_tenant_id") && value == request.project_id;
  });
  if (!own.empty()) {
    note_confinement(request, "in the project's aggregates", own, aggregates);
    request.aggregates.required.push_back(std::move(own));
  } else if (config.placement_aggregate_required_for_tenants) {
    return "No hosts available for tenant";
  }
  return std::nullopt;
}

std::optional<std::string> apply_prefilters(Request& request, const Config& config,
                                            std::span<const Aggregate> aggregates) {
  require_traits(request, config);
  if (config.query_placement_for_availability_zone && !request.zone.empty()) {
    std::set<Uuid> zone = aggregates_with(aggregates, [&](const auto& key, const auto& value) {
      return key == "availability_zone" && value == request.zone;
    });
    if (!zone.empty()) {
      request.confinements.push_back("in the zone " + request.zone);
      request.aggregates.required.push_back(std::move(zone));
    }
  }
  return confine_to_aggregates(request, config, aggregates);
}

}  // namespace berth::nova
