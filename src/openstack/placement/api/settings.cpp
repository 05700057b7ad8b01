#include "openstack/placement/api/settings.h"

#include <fmt/core.h>

#include <filesystem>

#include "document/stream.h"

namespace berth::placement {
namespace {

namespace fs = std::filesystem;

void refuse_rules_in(const fs::path& path) {
  if (!fs::exists(path)) return;
  std::vector<fs::path> files{path};
  if (fs::is_directory(path)) files.assign(fs::directory_iterator(path), {});
  for (const fs::path& file : files) {
    read_file(file, [](Value rules) {
      if (rules.size() == 0) return;
      throw InputError(fmt::format(
          "it sets the rule '{}', and berth enforces only the default policy. To accept that, "
          "move the file away",
          (*rules.members().begin()).key));
    });
  }
}

}  // namespace

ApiSettings read_api_settings(const openstack::ConfigFile& config) {
  ApiSettings settings;
  const openstack::ConfigSection& placement = config["placement"];
  settings.search.shuffle = placement.boolean("randomize_allocation_candidates").value_or(false);
  if (const auto project = placement.text("incomplete_consumer_project_id")) {
    settings.incomplete_project = Symbol(*project);
  }
  if (const auto user = placement.text("incomplete_consumer_user_id")) {
    settings.incomplete_user = Symbol(*user);
  }
  settings.trust_proxy =
      config["oslo_middleware"].boolean("enable_proxy_headers_parsing").value_or(false);
  if (const auto origins = config["cors"].list("allowed_origin")) {
    settings.allowed_origins = *origins;
  }
  return settings;
}

void refuse_custom_policy(const openstack::ConfigFile& config, const std::string& config_path) {
  const openstack::ConfigSection& policy = config["oslo_policy"];
  std::vector<std::string> names =
      policy.list("policy_dirs").value_or(std::vector<std::string>{"policy.d"});
  names.push_back(policy.text("policy_file").value_or("policy.yaml"));
  names.emplace_back("policy.json");
  // A folder may be /etc/placement itself, or a placement.conf.d within it.
  const fs::path given(config_path);
  const fs::path above = (given.has_filename() ? given : given.parent_path()).parent_path();
  for (const std::string& name : names) {
    refuse_rules_in(above / name);
    if (fs::is_directory(given)) refuse_rules_in(given / name);
  }
}

}  // namespace berth::placement
