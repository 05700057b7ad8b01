#include "openstack/nova/input/read_config.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/filter.h"
#include "openstack/nova/input/record.h"
#include "openstack/nova/weigher.h"

namespace berth::nova {
namespace {

constexpr std::string_view kFilterSection = "filter_scheduler";

// Every value comes as text, as nova.conf has it.
struct Option {
  std::string_view section;
  std::string_view name;
  std::function<void(std::string_view text, Config& config)> set;

  // In the input's `config`, where `required` alone would say too little.
  std::string flat_name() const {
    return section == "metrics" ? fmt::format("metrics_{}", name) : std::string(name);
  }
};

double number_from(std::string_view text) {
  const std::optional<double> number = openstack::parse_real(text);
  if (!number || !std::isfinite(*number)) {
    throw InputError(fmt::format("expected a number, found '{}'", text));
  }
  return *number;
}

auto sets(std::string Config::* member) {
  return [member](std::string_view text, Config& config) { config.*member = text; };
}

auto sets(double Config::* member) {
  return [member](std::string_view text, Config& config) { config.*member = number_from(text); };
}

auto sets(bool Config::* member) {
  return [member](std::string_view text, Config& config) {
    const std::optional<bool> truth = openstack::parse_truth(text);
    if (!truth) throw InputError(fmt::format("expected true or false, found '{}'", text));
    config.*member = *truth;
  };
}

auto sets(std::set<std::string> Config::* member) {
  return [member](std::string_view text, Config& config) {
    const std::vector<std::string_view> names = openstack::comma_separated(text);
    config.*member = std::set<std::string>(names.begin(), names.end());
    (config.*member).erase("");
  };
}

// Nova passes over a term that it cannot read, with a line in its log.
auto sets(WeightSetting Config::* member) {
  return [member](std::string_view text, Config& config) {
    (config.*member).clear();
    for (const std::string_view term : openstack::comma_separated(text)) {
      if (term.empty()) continue;
      const std::vector<std::string_view> parts = split(term, "=");
      if (parts.size() != 2) {
        throw InputError(fmt::format("expected NAME=FACTOR, found '{}'", term));
      }
      (config.*member).emplace_back(trim(parts[0]), number_from(parts[1]));
    }
  };
}

auto sets(std::int64_t Config::* member, std::int64_t least) {
  return [=](std::string_view text, Config& config) {
    const std::optional<std::int64_t> number = parse_integer(text);
    if (number < least) {
      throw InputError(fmt::format("expected a whole number from {}, found '{}'", least, text));
    }
    config.*member = *number;
  };
}

// A class may be named by its whole Python path.
std::vector<std::string_view> class_names(std::string_view list) {
  std::vector<std::string_view> names;
  for (const std::string_view path : openstack::comma_separated(list)) {
    if (!path.empty()) names.push_back(split(path, ".").back());
  }
  return names;
}

void set_filters(std::string_view list, Config& config) {
  config.filters.clear();
  for (const std::string_view name : class_names(list)) {
    const Filter* const filter = &filter_named(name);
    if (std::ranges::count(config.filters, filter) == 0) config.filters.push_back(filter);
  }
}

void set_weighers(std::string_view list, Config& config) {
  config.weighers.clear();
  config.has_all_weighers = false;
  for (const std::string_view name : class_names(list)) {
    if (name == "all_weighers") {
      config.has_all_weighers = true;
    } else {
      config.weighers.push_back(&weigher_named(name));
    }
  }
}

void set_release(std::string_view text, Config& config) {
  const std::int64_t release = parse_integer(split(text, ".").front()).value_or(0);
  if (release < kOldestRelease || release > kNewestRelease) {
    throw InputError(fmt::format("expected one of Nova's own versions, from {} to {}, found '{}'",
                                 kOldestRelease, kNewestRelease, text));
  }
  config.release = release;
  config.states_release = true;
}

// Entries of one name are alternatives.
void add_alias(Value written, Config& config) {
  const Record record(written);
  record.allow_only({"name", "vendor_id", "product_id", "device_type", "numa_policy",
                     "capability_type", "live_migratable", "resource_class", "traits"});
  PciRequest alias{.alias = std::string(trim(text_of(record.require("name"))))};
  const Value policy = record["numa_policy"];
  alias.affinity =
      at_place(policy, [&] { return pci_affinity_named("numa_policy", policy.string()); });
  Properties spec;
  for (const char* key : {"vendor_id", "product_id", "capability_type"}) {
    if (record[key]) spec[key] = text_of(record[key]);
  }
  if (const Value type = record["device_type"]) spec["dev_type"] = type.string();
  if (const Value moves = record["live_migratable"]) {
    spec["live_migratable"] = means_true(text_of(moves)) ? "true" : "false";
  }
  auto known = std::ranges::find(config.pci_aliases, alias.alias, &PciRequest::alias);
  if (known == config.pci_aliases.end()) {
    known = config.pci_aliases.insert(known, std::move(alias));
  } else if (known->affinity != alias.affinity ||
             value_of(known->specs.front(), "dev_type") != value_of(spec, "dev_type")) {
    record.fail(fmt::format("the entries of {} differ in numa_policy or device_type", alias.alias));
  }
  known->specs.push_back(std::move(spec));
}

void add_alias_from_text(std::string_view json, Config& config) {
  JsonParser parser;
  add_alias(parser.parse(json), config);
}

// As in nova.conf, where each is a line of JSON, or as mappings.
void set_aliases(Value list, Config& config) {
  config.pci_aliases.clear();
  for (const Value alias : list.items()) {
    if (alias.is(Value::Type::kString)) {
      at_place(alias, [&] { add_alias_from_text(alias.string(), config); });
    } else {
      add_alias(alias, config);
    }
  }
}

std::vector<Option> known_options() {
  std::vector<Option> options{
      {kFilterSection, "enabled_filters", set_filters},
      {kFilterSection, "weight_classes", set_weighers},
      {kFilterSection, "weighers", set_weighers},
      {kFilterSection, "max_instances_per_host", sets(&Config::max_instances_per_host, 1)},
      {kFilterSection, "max_io_ops_per_host", sets(&Config::max_io_ops_per_host, 0)},
      {kFilterSection, "image_properties_default_architecture",
       sets(&Config::image_properties_default_architecture)},
      {"scheduler", "max_attempts", sets(&Config::max_attempts, 1)},
      {"scheduler", "max_placement_results", sets(&Config::max_placement_results, 1)},
      {"default", "default_availability_zone", sets(&Config::default_availability_zone)},
      {"default", "default_schedule_zone", sets(&Config::default_schedule_zone)},
      {"default", "service_down_time", sets(&Config::service_down_time, 0)},
      {"default", "cpu_allocation_ratio", sets(&Config::cpu_allocation_ratio)},
      {"default", "ram_allocation_ratio", sets(&Config::ram_allocation_ratio)},
      {"default", "disk_allocation_ratio", sets(&Config::disk_allocation_ratio)},
      {"default", "initial_cpu_allocation_ratio", sets(&Config::initial_cpu_allocation_ratio)},
      {"default", "initial_ram_allocation_ratio", sets(&Config::initial_ram_allocation_ratio)},
      {"default", "initial_disk_allocation_ratio", sets(&Config::initial_disk_allocation_ratio)},
      {kFilterSection, "host_subset_size", sets(&Config::host_subset_size, 1)},
      {kFilterSection, "shuffle_best_same_weighed_hosts",
       sets(&Config::shuffle_best_same_weighed_hosts)},
      {kFilterSection, "isolated_hosts", sets(&Config::isolated_hosts)},
      {kFilterSection, "isolated_images", sets(&Config::isolated_images)},
      {kFilterSection, "restrict_isolated_hosts_to_isolated_images",
       sets(&Config::restrict_isolated_hosts_to_isolated_images)},
      {kFilterSection, "aggregate_image_properties_isolation_namespace",
       sets(&Config::aggregate_image_properties_isolation_namespace)},
      {kFilterSection, "aggregate_image_properties_isolation_separator",
       sets(&Config::aggregate_image_properties_isolation_separator)},
      {kFilterSection, "image_props_weight_setting", sets(&Config::image_props_weight_setting)},
      {kFilterSection, "pci_in_placement", sets(&Config::pci_in_placement)},
      {"metrics", "weight_setting", sets(&Config::metrics_weight_setting)},
      {"metrics", "required", sets(&Config::metrics_required)},
      {"metrics", "weight_of_unavailable", sets(&Config::metrics_weight_of_unavailable)},
      {"compute", "packing_host_numa_cells_allocation_strategy",
       sets(&Config::packing_host_numa_cells_allocation_strategy)},
      {"workarounds", "disable_fallback_pcpu_query", sets(&Config::disable_fallback_pcpu_query)},
      {"scheduler", "query_placement_for_availability_zone",
       sets(&Config::query_placement_for_availability_zone)},
      {"scheduler", "query_placement_for_image_type_support",
       sets(&Config::query_placement_for_image_type_support)},
      {"scheduler", "limit_tenants_to_placement_aggregate",
       sets(&Config::limit_tenants_to_placement_aggregate)},
      {"scheduler", "placement_aggregate_required_for_tenants",
       sets(&Config::placement_aggregate_required_for_tenants)},
      {"scheduler", "enable_isolated_aggregate_filtering",
       sets(&Config::enable_isolated_aggregate_filtering)},
      {"scheduler", "image_metadata_prefilter", sets(&Config::image_metadata_prefilter)},
      {"berth", "nova_release", set_release},
  };
  for (const Weigher& weigher : all_weighers()) {
    const bool has_own_section = weigher.measure == weigh_metrics;
    options.push_back({has_own_section ? "metrics" : kFilterSection,
                       has_own_section ? "weight_multiplier" : weigher.option,
                       [&weigher](std::string_view text, Config& config) {
                         config.multipliers[&weigher] = number_from(text);
                       }});
  }
  return options;
}

void keep_to_zones(Config& config) {
  config.query_placement_for_availability_zone = true;
  if (!is_enabled(availability_zone, config)) config.filters.push_back(&zone_filter());
}

}  // namespace

void follow_release(Config& config, std::int64_t release) {
  config.release = release;
  // Nova 28 dropped this option, and always keeps to the zone.
  if (release >= 28 && !config.query_placement_for_availability_zone) keep_to_zones(config);
  if (!config.has_all_weighers) return;
  // Whoever sets a later weigher's multiplier has a Nova with that weigher.
  config.weighers.clear();
  for (const Weigher& weigher : all_weighers()) {
    if (weigher.since <= release || config.multipliers.contains(&weigher)) {
      config.weighers.push_back(&weigher);
    }
  }
}

// Nova's own list, and the filter that does what Nova has Placement do for zones.
Config default_config() {
  Config config;
  set_filters(
      "ComputeFilter,AvailabilityZoneFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,"
      "ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter",
      config);
  follow_release(config, config.release);
  return config;
}

void read_config(const openstack::ConfigFile& nova_conf, Config& config) {
  for (const Option& option : known_options()) {
    const openstack::ConfigSection section = nova_conf[option.section];
    const std::optional<std::string> text = section.text(option.name);
    try {
      if (text) option.set(*text, config);
    } catch (const InputError& error) {
      section.fail(option.name, error.what());
    }
  }
  for (const std::string& alias : nova_conf["pci"].all("alias")) {
    try {
      add_alias_from_text(alias, config);
    } catch (const InputError& error) {
      nova_conf["pci"].fail("alias", fmt::format("{} in {}", error.what(), alias));
    }
  }
  if (config.query_placement_for_availability_zone) keep_to_zones(config);
  if (nova_conf["scheduler"].boolean(kRoutedNetworksOption) == true) {
    config.unevaluated.emplace_back(kRoutedNetworksOption);
  }
  follow_release(config, config.release);
}

void read_config(Value options, Config& config) {
  const std::vector<Option> known = known_options();
  for (const auto& [name, value] : options.members()) {
    if (name == "pci_alias") {
      set_aliases(value, config);
      continue;
    }
    const auto option = std::ranges::find(known, name, &Option::flat_name);
    if (option == known.end()) value.fail("berth has no such option");
    if (!value) continue;
    const std::string text =
        value.is(Value::Type::kArray) ? join(texts_of(value), ",") : text_of(value);
    try {
      option->set(text, config);
    } catch (const InputError& error) {
      value.fail(error.what());
    }
  }
  follow_release(config, config.release);
}

}  // namespace berth::nova
