#include "openstack/nova/placement_request.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/hardware/guest.h"
#include "openstack/placement/cloud/names.h"

namespace berth::nova {
namespace {

using placement::Group;
using Groups = std::map<std::string, Group>;

// Takes `resources[SUFFIX]:CLASS` and `trait[SUFFIX]:NAME`, and ignores other keys.
void add_spec(Groups& groups, std::string_view key, std::string_view value) {
  const bool is_trait = key.starts_with("trait");
  const std::size_t colon = key.find(':');
  if (colon == key.npos || (!is_trait && !key.starts_with("resources"))) return;
  const std::size_t start = std::string_view(is_trait ? "trait" : "resources").size();
  Group& group = groups[std::string(key.substr(start, colon - start))];
  const Symbol name(key.substr(colon + 1));
  if (!placement::is_well_formed(name.str())) {
    refuse_property(key, value, "a name of A-Z, 0-9 and _");
  }
  if (!is_trait) {
    const std::optional<Amount> amount = parse_integer(trim(value));
    if (amount < 0 || amount > placement::Inventory::kLargest) {
      refuse_property(key, value, "a whole number");
    }
    group.resources[name] = *amount;
  } else if (value == "required") {
    group.traits.required.push_back({name});
  } else if (value == "forbidden") {
    group.traits.forbidden.insert(name);
  } else {
    refuse_property(key, value, "required or forbidden");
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

void require_trait(Group& group, std::string_view name) {
  group.traits.required.push_back({Symbol(name)});
}

// What the flavor says in Placement's terms already is not said again.
void add_pinning(Group& group, const Request& request) {
  const CpuPlan plan = cpu_plan(request);
  if (plan.policy != CpuPolicy::kShared && !plan.names_cpu_class) {
    const Amount cpus = request.flavor.vcpus;
    const Amount dedicated = plan.policy == CpuPolicy::kMixed ? std::ssize(plan.dedicated) : cpus;
    group.resources[Symbol("VCPU")] = cpus - dedicated;
    group.resources[Symbol("PCPU")] = dedicated + (plan.isolates_emulator ? 1 : 0);
  }
  if (plan.names_hyperthreading) return;
  constexpr std::string_view kThreads = "HW_CPU_HYPERTHREADING";
  if (plan.thread_policy == ThreadPolicy::kRequire) require_trait(group, kThreads);
  if (plan.thread_policy == ThreadPolicy::kIsolate) group.traits.forbidden.emplace(kThreads);
}

void add_security(Group& group, const Request& request) {
  if (request.wish("hw:mem_encryption").is_on()) {
    if (request.image_property("hw_firmware_type") != "uefi") {
      throw InputError("hw:mem_encryption needs an image with hw_firmware_type=uefi");
    }
    const std::string_view machine = request.image_property("hw_machine_type");
    if (!machine.empty() && machine.find("q35") == machine.npos) {
      refuse_property("hw_machine_type", machine, "q35, for hw:mem_encryption");
    }
    group.resources[Symbol("MEM_ENCRYPTION_CONTEXT")] = 1;
  }
  if (const Wish tpm = request.wish("hw:tpm_version"); !tpm.agreed().empty()) {
    const bool is_old = tpm.agreed() == "1.2";
    if (!is_old && tpm.agreed() != "2.0") refuse_property(tpm.key, tpm.agreed(), "1.2 or 2.0");
    const std::string_view model = request.wish("hw:tpm_model").agreed();
    if (!model.empty() && model != "tpm-tis" && (is_old || model != "tpm-crb")) {
      refuse_property("hw:tpm_model", model, "tpm-tis, or with version 2.0 tpm-crb");
    }
    require_trait(group, is_old ? "COMPUTE_SECURITY_TPM_1_2" : "COMPUTE_SECURITY_TPM_2_0");
  }
  const std::string_view boot = request.wish("os:secure_boot").agreed();
  if (boot == "required") {
    require_trait(group, "COMPUTE_SECURITY_UEFI_SECURE_BOOT");
  } else if (!boot.empty() && boot != "disabled" && boot != "optional") {
    refuse_property("os:secure_boot", boot, "required, optional or disabled");
  }
}

void add_devices(Group& group, const Request& request) {
  placement::Resources namespaces;
  for (const std::string_view label : openstack::comma_separated(request.extra_spec("hw:pmem"))) {
    if (!label.empty()) ++namespaces[custom_class(fmt::format("PMEM_NAMESPACE_{}", label))];
  }
  for (const auto& [name, count] : namespaces) group.resources[name] = count;
  if (request.wish("hw:pci_numa_affinity_policy").agreed() == "socket") {
    require_trait(group, "COMPUTE_SOCKET_PCI_NUMA_AFFINITY");
  }
}

template <typename Key>
void add_condition(placement::Condition<Key>& all, const placement::Condition<Key>& more) {
  all.required.insert(all.required.end(), more.required.begin(), more.required.end());
  all.forbidden.insert(more.forbidden.begin(), more.forbidden.end());
}

void add_group(Groups& groups, const Group& more) {
  Group& group = groups[more.suffix];
  for (const auto& [name, amount] : more.resources) group.resources[name] += amount;
  add_condition(group.traits, more.traits);
  add_condition(group.aggregates, more.aggregates);
  if (more.in_tree) group.in_tree = more.in_tree;
}

void drop_repeats(placement::Condition<Symbol>& traits) {
  std::ranges::sort(traits.required);
  traits.required.erase(std::ranges::unique(traits.required).begin(), traits.required.end());
}

Groups groups_of_specs(const Request& request) {
  Groups groups;
  for (const auto& [key, value] : request.flavor.extra_specs) add_spec(groups, key, value);
  for (const auto& [key, value] : request.image) {
    if (key.starts_with("trait:") && value == "required") add_spec(groups, key, value);
  }
  return groups;
}

placement::Query build_query(const Request& request, bool translates_pinning) {
  placement::Query query{.root_traits = request.besides.root_traits,
                         .same_subtree = request.besides.same_subtree};
  query.root_traits.forbidden.insert(disabled_trait());
  drop_repeats(query.root_traits);
  if (const std::string_view policy = request.extra_spec("group_policy"); policy == "isolate") {
    query.isolate = true;
  } else if (!policy.empty() && policy != "none") {
    refuse_property("group_policy", policy, "none or isolate");
  }

  Groups groups = groups_of_specs(request);
  if (translates_pinning) add_pinning(groups[""], request);
  for (const Group& group : request.besides.groups) add_group(groups, group);
  add_standard_amounts(groups, request);
  add_security(groups[""], request);
  add_devices(groups[""], request);

  for (auto& [suffix, group] : groups) {
    group.suffix = suffix;
    std::erase_if(group.resources, [](const auto& wanted) { return wanted.second == 0; });
    drop_repeats(group.traits);
    const auto names_it = [&name = suffix](const auto& subtree) { return subtree.contains(name); };
    if (!group.resources.empty() || std::ranges::any_of(query.same_subtree, names_it)) {
      query.groups.push_back(std::move(group));
    } else if (!group.traits.required.empty() || !group.traits.forbidden.empty()) {
      throw InputError(
          fmt::format("trait{0}: needs an amount above 0 under resources{0}:", suffix));
    }
  }
  if (query.groups.empty()) throw InputError("the flavor asks for no resources at all");
  add_condition(query.groups.front().aggregates, request.aggregates);
  return query;
}

}  // namespace

const Symbol& disabled_trait() {
  static const Symbol trait("COMPUTE_STATUS_DISABLED");
  return trait;
}

Symbol custom_class(std::string_view name) {
  std::string converted = name.starts_with("CUSTOM_") ? "" : "CUSTOM_";
  bool in_gap = false;
  for (const unsigned char c : name) {
    const bool gap = std::isalnum(c) == 0;
    if (!gap || !in_gap) converted += gap ? '_' : static_cast<char>(std::toupper(c));
    in_gap = gap;
  }
  return Symbol(converted);
}

placement::Query placement_request(const Request& request) { return build_query(request, true); }

std::optional<placement::Query> fallback_request(const Request& request, const Config& config) {
  if (config.disable_fallback_pcpu_query || request.wish("hw:cpu_policy").either() != "dedicated") {
    return std::nullopt;
  }
  return build_query(request, false);
}

bool lacks_group_policy(const Request& request) {
  const auto is_numbered = [](const auto& entry) {
    const auto is_wanted = [](const auto& wanted) { return wanted.second > 0; };
    return !entry.first.empty() && std::ranges::any_of(entry.second.resources, is_wanted);
  };
  return std::ranges::count_if(groups_of_specs(request), is_numbered) > 1 &&
         !request.flavor.extra_specs.contains("group_policy");
}

std::vector<std::string> unevaluated(const Scenario& scenario) {
  const Request& request = scenario.request;
  const Config& config = scenario.config;
  std::vector<std::string> found = config.unevaluated;
  // Nova's API asks Cyborg what a profile needs, and passes that on as groups.
  const std::string_view profile = request.extra_spec("accel:device_profile");
  const auto is_of_profile = [](const Group& group) {
    return group.suffix.starts_with("device_profile");
  };
  if (!profile.empty() && std::ranges::none_of(request.besides.groups, is_of_profile)) {
    found.push_back(fmt::format("accel:device_profile={}", profile));
  }
  const auto is_of_alias = [](const PciRequest& one) { return !one.alias.empty(); };
  if (config.pci_in_placement && std::ranges::any_of(request.pci_requests, is_of_alias)) {
    found.emplace_back("pci_passthrough:alias with pci_in_placement");
  }
  return found;
}

}  // namespace berth::nova
