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
  for (const std::string_view name : class_names(list)) {
    if (name != "all_weighers") {
      config.weighers.push_back(&weigher_named(name));
      continue;
    }
    for (const Weigher& weigher : all_weighers()) config.weighers.push_back(&weigher);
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
  };
  for (const Weigher& weigher : all_weighers()) {
    options.push_back(
        {kFilterSection, weigher.option, [&weigher](std::string_view text, Config& config) {
           config.multipliers[&weigher] = number_from(text);
         }});
  }
  return options;
}

}  // namespace

// Nova's own list, and the filter that does what Nova has Placement do for zones.
Config default_config() {
  Config config;
  set_filters(
      "ComputeFilter,AvailabilityZoneFilter,ComputeCapabilitiesFilter,ImagePropertiesFilter,"
      "ServerGroupAntiAffinityFilter,ServerGroupAffinityFilter",
      config);
  set_weighers("all_weighers", config);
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
  const openstack::ConfigSection scheduler = nova_conf["scheduler"];
  const Filter* const zones = &filter_named("AvailabilityZoneFilter");
  if (scheduler.boolean("query_placement_for_availability_zone").value_or(true) &&
      std::ranges::count(config.filters, zones) == 0) {
    config.filters.push_back(zones);
  }
  for (const char* prefilter :
       {"limit_tenants_to_placement_aggregate", "query_placement_for_image_type_support",
        "enable_isolated_aggregate_filtering", "image_metadata_prefilter"}) {
    if (scheduler.boolean(prefilter) == true) config.unevaluated.emplace_back(prefilter);
  }
}

void read_config(Value options, Config& config) {
  const std::vector<Option> known = known_options();
  for (const auto& [name, value] : options.members()) {
    const auto option = std::ranges::find(known, name, &Option::name);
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
}

}  // namespace berth::nova
