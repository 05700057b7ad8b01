#include "openstack/nova/placement_request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/placement/cloud/names.h"

namespace berth::nova {
namespace {

using placement::Group;
using Groups = std::map<std::string, Group>;

// These need a NUMA or PCI topology, or add to the request in ways that berth does not.
constexpr std::string_view kUnevaluated[] = {"hw:numa_",
                                             "hw:mem_page_size",
                                             "hw:cpu_thread_policy",
                                             "hw:mem_encryption",
                                             "hw:pmem",
                                             "hw:tpm_version",
                                             "hw:cpu_policy",
                                             "hw:pci_numa_",
                                             "os:secure_boot",
                                             "pci_passthrough:",
                                             "accel:"};
// With these values they ask for nothing.
constexpr std::string_view kIdle[] = {"shared",   "prefer",   "preferred", "legacy",
                                      "disabled", "optional", "false"};

[[noreturn]] void refuse(std::string_view key, std::string_view value, std::string_view expected) {
  throw InputError(fmt::format("{}={}: expected {}", key, value, expected));
}

// Takes `resources[SUFFIX]:CLASS` and `trait[SUFFIX]:NAME`, and ignores other keys.
void add_spec(Groups& groups, std::string_view key, std::string_view value) {
  const bool is_trait = key.starts_with("trait");
  const std::size_t colon = key.find(':');
  if (colon == key.npos || (!is_trait && !key.starts_with("resources"))) return;
  const std::size_t start = std::string_view(is_trait ? "trait" : "resources").size();
  Group& group = groups[std::string(key.substr(start, colon - start))];
  const Symbol name(key.substr(colon + 1));
  if (!placement::is_well_formed(name.str())) refuse(key, value, "a name of A-Z, 0-9 and _");
  if (!is_trait) {
    const std::optional<Amount> amount = parse_integer(trim(value));
    if (amount < 0 || amount > placement::Inventory::kLargest) refuse(key, value, "a whole number");
    group.resources[name] = *amount;
  } else if (value == "required") {
    group.traits.required.push_back({name});
  } else if (value == "forbidden") {
    group.traits.forbidden.insert(name);
  } else {
    refuse(key, value, "required or forbidden");
  }
}

// An extra spec in any group takes the place of the flavor's own amount. So a bare-metal flavor
// sets all three to 0.
void add_standard_amounts(Groups& groups, const Request& request) {
  const auto named = [&](const char* name) {
    return std::ranges::any_of(
        groups, [&](const auto& entry) { return entry.second.resources.contains(Symbol(name)); });
  };
  const Flavor& flavor = request.flavor;
  placement::Resources& amounts = groups[""].resources;
  if (!named("VCPU") && !named("PCPU")) amounts[Symbol("VCPU")] = flavor.vcpus;
  if (!named("MEMORY_MB")) amounts[Symbol("MEMORY_MB")] = flavor.memory_mb;
  if (!named("DISK_GB")) {
    amounts[Symbol("DISK_GB")] = (request.boots_from_volume ? 0 : flavor.root_gb) +
                                 flavor.ephemeral_gb + (flavor.swap_mb + kMbPerGb - 1) / kMbPerGb;
  }
}

}  // namespace

const Symbol& disabled_trait() {
  static const Symbol trait("COMPUTE_STATUS_DISABLED");
  return trait;
}

placement::Query placement_request(const Request& request) {
  placement::Query query{.root_traits = {.forbidden = {disabled_trait()}}};
  Groups groups;
  for (const auto& [key, value] : request.flavor.extra_specs) {
    add_spec(groups, key, value);
    if (key != "group_policy") continue;
    if (value != "none" && value != "isolate") refuse(key, value, "none or isolate");
    query.isolate = value == "isolate";
  }
  for (const auto& [key, value] : request.image) {
    if (key.starts_with("trait:") && value == "required") add_spec(groups, key, value);
  }
  add_standard_amounts(groups, request);

  for (auto& [suffix, group] : groups) {
    group.suffix = suffix;
    std::erase_if(group.resources, [](const auto& wanted) { return wanted.second == 0; });
    if (!group.resources.empty()) {
      query.groups.push_back(std::move(group));
    } else if (!group.traits.required.empty() || !group.traits.forbidden.empty()) {
      throw InputError(
          fmt::format("trait{0}: needs an amount above 0 under resources{0}:", suffix));
    }
  }
  if (query.groups.empty()) throw InputError("the flavor asks for no resources at all");
  return query;
}

bool lacks_group_policy(const Request& request) {
  const auto suffixed = [](const Group& group) { return !group.suffix.empty(); };
  return std::ranges::count_if(placement_request(request).groups, suffixed) > 1 &&
         !request.flavor.extra_specs.contains("group_policy");
}

std::vector<std::string> unevaluated(const Scenario& scenario) {
  std::vector<std::string> found = scenario.config.unevaluated;
  for (const Properties* properties :
       {&scenario.request.flavor.extra_specs, &scenario.request.image}) {
    for (const auto& [key, value] : *properties) {
      // An image spells hw:name as hw_name.
      std::string spec = key;
      if (properties == &scenario.request.image && spec.size() > 2 && spec[2] == '_') spec[2] = ':';
      const auto covers = [&](std::string_view prefix) { return spec.starts_with(prefix); };
      const bool idle = std::ranges::count(kIdle, openstack::lower_case(value)) > 0;
      if (!idle && std::ranges::any_of(kUnevaluated, covers)) {
        found.push_back(fmt::format("{}={}", key, value));
      }
    }
  }
  return found;
}

}  // namespace berth::nova
