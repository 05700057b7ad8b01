#include "openstack/nova/image.h"

#include <fmt/core.h>

#include <array>

#include "openstack/common/words.h"

namespace berth::nova {
namespace {

// The fields of ImageMetaProps by their type, each between spaces.
constexpr std::string_view kTruths =
    " hw_boot_menu hw_ephemeral_encryption hw_firmware_stateless hw_ipxe_boot hw_locked_memory "
    "hw_mem_encryption hw_pmu hw_qemu_guest_agent hw_time_hpet hw_vif_multiqueue_enabled "
    "hw_virtio_packed_ring img_bdm_v2 img_bittorrent img_cache_in_nova img_hide_hypervisor_id "
    "img_linked_clone img_use_agent os_require_quiesce os_skip_agent_inject_files_at_boot "
    "os_skip_agent_inject_ssh ";
constexpr std::string_view kNumbers =
    " hw_cpu_cores hw_cpu_max_cores hw_cpu_max_sockets hw_cpu_max_threads hw_cpu_sockets "
    "hw_cpu_threads hw_device_id hw_maxphysaddr_bits hw_numa_nodes hw_redirected_usb_ports "
    "hw_serial_port_count hw_video_ram img_compression_level img_version ";
constexpr std::string_view kTexts =
    " hw_architecture hw_auto_disk_config hw_cdrom_bus hw_cpu_policy hw_cpu_realtime_mask "
    "hw_cpu_thread_policy hw_disk_bus hw_disk_type hw_emulation_architecture "
    "hw_ephemeral_encryption_format hw_ephemeral_encryption_secret_uuid hw_firmware_type "
    "hw_floppy_bus hw_input_bus hw_machine_type hw_maxphysaddr_mode hw_mem_encryption_model "
    "hw_mem_page_size hw_pci_numa_affinity_policy hw_pointer_model hw_rescue_bus "
    "hw_rescue_device hw_rng_model hw_scsi_model hw_sound_model hw_tpm_model hw_tpm_version "
    "hw_usb_model hw_video_model hw_vif_model hw_viommu_model hw_vm_mode hw_watchdog_action "
    "img_config_drive img_hv_requested_version img_hv_type img_owner_id img_root_device_name "
    "img_signature img_signature_certificate_uuid img_signature_hash_method "
    "img_signature_key_type os_admin_user os_command_line os_distro os_secure_boot os_type ";

constexpr std::pair<std::string_view, std::string_view> kOlderNames[] = {
    {"architecture", "hw_architecture"},
    {"hypervisor_type", "img_hv_type"},
    {"hypervisor_version_requires", "img_hv_requested_version"},
    {"vm_mode", "hw_vm_mode"},
    {"auto_disk_config", "hw_auto_disk_config"},
    {"ipxe_boot", "hw_ipxe_boot"},
    {"owner_id", "img_owner_id"},
    {"root_device_name", "img_root_device_name"},
    {"vmware_disktype", "hw_disk_type"},
    {"vmware_ostype", "os_distro"}};

// A property, an older value, and today's.
constexpr std::array<std::string_view, 3> kOlderValues[] = {{"hw_architecture", "i386", "i686"},
                                                            {"hw_architecture", "i486", "i686"},
                                                            {"hw_architecture", "i586", "i686"},
                                                            {"hw_architecture", "x86_32", "i686"},
                                                            {"hw_architecture", "x86_32p", "i686"},
                                                            {"hw_architecture", "amd64", "x86_64"},
                                                            {"img_hv_type", "xapi", "xen"},
                                                            {"hw_vm_mode", "pv", "xen"},
                                                            {"hw_vm_mode", "hv", "hvm"},
                                                            {"hw_vm_mode", "baremetal", "hvm"}};
constexpr std::string_view kInAnyCase =
    " hw_architecture hw_emulation_architecture hw_scsi_model hw_vif_model hw_vm_mode img_hv_type "
    "os_type ";

bool is_field_of(std::string_view names, std::string_view name) {
  return name.find(' ') == name.npos && names.find(fmt::format(" {} ", name)) != names.npos;
}

std::string usual_value(std::string_view name, const std::string& value) {
  if (is_field_of(kTruths, name)) return means_true(value) ? "True" : "False";
  if (!is_field_of(kInAnyCase, name)) return value;
  std::string lower = openstack::lower_case(value);
  for (const auto& [property, older, current] : kOlderValues) {
    if (property == name && older == lower) return std::string(current);
  }
  return lower;
}

}  // namespace

Properties known_image_properties(const Properties& written) {
  Properties known;
  for (const auto& [name, value] : written) {
    const bool is_listed = name.starts_with("trait:") || name.starts_with("hw_numa_cpus.") ||
                           name.starts_with("hw_numa_mem.");
    if (is_listed || is_field_of(kTruths, name) || is_field_of(kNumbers, name) ||
        is_field_of(kTexts, name)) {
      known[name] = usual_value(name, value);
    }
  }
  for (const auto& [older, name] : kOlderNames) {
    const auto found = written.find(older);
    if (found != written.end()) known.emplace(name, usual_value(name, found->second));
  }
  return known;
}

bool is_set_image_property(std::string_view name, std::string_view value) {
  if (value.empty() || name.find_first_of(":.") != name.npos) return false;
  if (value == "False") return !is_field_of(kTruths, name);
  return value != "0" || !is_field_of(kNumbers, name);
}

}  // namespace berth::nova
