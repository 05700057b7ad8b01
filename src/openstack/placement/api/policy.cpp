#include "openstack/placement/api/policy.h"

#include <unistd.h>

#include <cerrno>

#include "base/log.h"
#include "document/stream.h"
#include "openstack/placement/api/routes.h"

namespace berth::placement {
namespace {

namespace fs = std::filesystem;
using Scope = openstack::Identity::Scope;

// Every value must match, whichever of them the handler goes by.
bool asks_about_own_project(const openstack::Identity& caller, const http::Request& request) {
  bool asks = false;
  for (const auto& [name, value] : http::parse_query(request.query())) {
    if (name != "project_id") continue;
    if (value != caller.project || value.empty()) return false;
    asks = true;
  }
  return asks;
}

bool allows(const Policy& policy, const openstack::Identity& caller, std::string_view rule,
            const http::Request& request) {
  // Whoever owns a domain can give its admin role to anyone in it.
  if (caller.scope == Scope::kDomain) return false;
  if (policy.enforce_scope && caller.scope != Scope::kProject) return false;
  if (caller.has_role("service")) return true;
  if (policy.enforce_new_defaults && rule == kReshapeRule) return false;
  if (caller.has_role("admin")) return true;
  if (!caller.has_role("reader")) return false;
  if (caller.scope == Scope::kSystem) {
    return request.method == "GET" && !policy.enforce_new_defaults;
  }
  return rule == kProjectUsagesRule && asks_about_own_project(caller, request);
}

// A policy.json in a home folder may be about something else altogether.
bool is_placements(std::string_view rule) {
  return rule.starts_with("placement") || rule.ends_with("_api") || rule == "default" ||
         rule == "system_or_project_reader";
}

// Returns whether there is anything at the path.
bool refuse_rules_in(const fs::path& path, bool usual) {
  if (access(path.c_str(), R_OK) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return false;
    const std::string doubt = fmt::format("{}: cannot tell whether it sets a policy: {}",
                                          path.native(), std::generic_category().message(errno));
    if (!usual) throw InputError(doubt);
    // Under systemd, root has looked already.
    log(LogLevel::kWarning, doubt);
    return false;
  }
  if (fs::is_directory(path)) {
    for (const std::string& file : openstack::files_in(path)) refuse_rules_in(file, usual);
    return true;
  }
  read_file(path, [&](Value rules) {
    for (const auto& [rule, check] : rules.members()) {
      if (usual && !is_placements(rule)) continue;
      throw InputError(fmt::format(
          "it sets the rule '{}', and berth enforces only the default policy. To accept that, "
          "move the file away",
          rule));
    }
  });
  return true;
}

}  // namespace

void Policy::authorize(const openstack::Identity& caller, std::string_view rule,
                       const http::Request& request) const {
  if (allows(*this, caller, rule, request)) return;
  throw refusal(403, "Policy does not allow placement:{} to be performed.", rule).without_vary();
}

// Whoever turns one on expects the current release, where the other is on unless it is turned off.
Policy read_policy(const openstack::ConfigFile& config) {
  const std::optional<bool> scope = config["oslo_policy"].boolean("enforce_scope");
  const std::optional<bool> defaults = config["oslo_policy"].boolean("enforce_new_defaults");
  const bool current = scope == true || defaults == true;
  return {scope.value_or(current), defaults.value_or(current)};
}

void refuse_custom_policy(const openstack::ConfigFile& config,
                          const openstack::ConfigPlaces& places) {
  const openstack::ConfigSection options = config["oslo_policy"];
  std::vector<std::string> names = options.all("policy_dirs");
  if (names.empty()) names.emplace_back("policy.d");
  names.push_back(options.text("policy_file").value_or("policy.yaml"));
  names.emplace_back("policy.json");
  for (const fs::path name : names) {
    if (name.is_absolute()) {
      refuse_rules_in(name, false);
      continue;
    }
    bool found = false;
    for (const fs::path& folder : places.beside) found |= refuse_rules_in(folder / name, false);
    for (const fs::path& folder : places.usual) {
      found = found || refuse_rules_in(folder / name, true);
    }
  }
}

}  // namespace berth::placement
