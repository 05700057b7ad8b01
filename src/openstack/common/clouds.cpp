#include "openstack/common/clouds.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "base/error.h"
#include "base/text.h"
#include "document/stream.h"
#include "openstack/common/words.h"

namespace berth::openstack {
namespace {

namespace fs = std::filesystem;

// By the names of `[keystone_authtoken]`.
using Login = std::map<std::string, std::string, std::less<>>;

// The client reads only the first file that it finds. The variable OS_`option` overrides the
// search.
std::optional<std::string> find_client_file(std::string_view stem, std::string_view option = {}) {
  if (!option.empty() && from_environment(option)) return from_environment(option);
  std::vector<fs::path> folders{"."};
  if (const char* const own = std::getenv("XDG_CONFIG_HOME"); own != nullptr && *own != '\0') {
    folders.push_back(fs::path(own) / "openstack");
  }
  if (const char* const home = std::getenv("HOME")) {
    folders.push_back(fs::path(home) / ".config/openstack");
  }
  folders.emplace_back("/etc/openstack");
  for (const fs::path& folder : folders) {
    for (const char* const extension : {"yaml", "yml", "json"}) {
      const fs::path path = folder / fmt::format("{}.{}", stem, extension);
      std::error_code ignored;
      if (fs::exists(path, ignored)) return path.string();
    }
  }
  return std::nullopt;
}

// The usual complaint would quote what is there, which may be a password.
Value mapping_in(Value value) {
  if (value && !value.is(Value::Type::kObject)) value.fail("expected a mapping");
  return value;
}

void add_settings(Value settings, Login& login) {
  const std::map<std::string_view, std::string_view> renamed{
      {"cacert", "cafile"},
      {"cert", "certfile"},
      {"key", "keyfile"},
      {"tenant_name", "project_name"},
      {"tenant_id", "project_id"},
      {"cloud", "profile"},
      {"default_domain", "default_domain_id"}};
  for (const auto& [key, value] : mapping_in(settings).members()) {
    if (!value || value.is(Value::Type::kObject) || value.is(Value::Type::kArray)) continue;
    std::string name(key);
    std::ranges::replace(name, '-', '_');
    if (renamed.contains(name)) name = renamed.at(name);
    login[name] = value.is(Value::Type::kString) ? std::string(value.string()) : value.json();
  }
}

// Adds the settings of one cloud of the file, over those that are there. Returns all the names.
std::vector<std::string> add_cloud(const std::optional<std::string>& path, std::string_view list,
                                   std::string_view cloud, Login& login) {
  std::vector<std::string> names;
  if (!path) return names;
  const auto visit = [&](Value document) {
    for (const auto& [name, settings] : mapping_in(mapping_in(document)[list]).members()) {
      names.emplace_back(name);
      if (name != cloud) continue;
      add_settings(settings, login);
      add_settings(settings["auth"], login);
    }
  };
  read_file(*path, visit, [](std::string_view, std::string_view) { return true; });
  return names;
}

Login read_cloud(const std::string& cloud) {
  const std::optional<std::string> path = find_client_file("clouds", "client_config_file");
  if (!path) {
    throw InputError(fmt::format(
        "cloud '{}': there is no clouds.yaml here, in ~/.config/openstack or in /etc/openstack",
        cloud));
  }
  Login login;
  const std::vector<std::string> names = add_cloud(path, "clouds", cloud, login);
  add_cloud(find_client_file("secure", "client_secure_file"), "clouds", cloud, login);
  if (login.empty()) {
    throw InputError(fmt::format("{} has no cloud '{}'. It has {}", *path, cloud,
                                 names.empty() ? "none" : list_some(names, 10)));
  }
  if (login.contains("profile")) {
    Login profile;
    add_cloud(find_client_file("clouds-public"), "public-clouds", login["profile"], profile);
    login.merge(profile);
  }
  return login;
}

// Drops the settings that the login's `auth_type` does not use. Throws for an unknown type.
void keep_to_its_kind(const std::string& cloud, Login& login) {
  const std::string kind = login.contains("auth_type") ? login["auth_type"] : "";
  const auto is_one_of = [&](std::initializer_list<std::string_view> kinds) {
    return std::ranges::count(kinds, kind) > 0;
  };
  if (is_one_of({"none", "noauth"})) {
    login.erase("auth_url");
  } else if (is_one_of({"password", "v3password", "v3applicationcredential"})) {
    login.erase("token");
  } else if (!is_one_of({"", "token", "v3token", "admin_token"})) {
    throw InputError(fmt::format(
        "cloud '{}': berth cannot log in by {}. Use a password, an application credential or a "
        "token",
        cloud, kind));
  }
  if (!is_one_of({"none", "noauth"}) && !login.contains("auth_url") && !login.contains("token")) {
    throw InputError(fmt::format("cloud '{}' has no auth_url", cloud));
  }
}

}  // namespace

AuthOptions client_login(std::string_view cloud) {
  const std::string name =
      cloud.empty() ? from_environment("cloud").value_or("") : std::string(cloud);
  if (name.empty()) return from_environment;
  Login login = read_cloud(name);
  keep_to_its_kind(name, login);
  if (login.contains("verify") && parse_truth(login["verify"]) == false) login["insecure"] = "true";
  // People leave it out of the file on purpose.
  if (const auto password = from_environment("password")) login.emplace("password", *password);
  for (const std::string kind : {"user_domain_", "project_domain_"}) {
    if (login.contains(kind + "id") || login.contains(kind + "name")) continue;
    for (const std::string part : {"id", "name"}) {
      if (login.contains("domain_" + part)) login[kind + part] = login["domain_" + part];
    }
  }
  return [login = std::move(login)](std::string_view option) -> std::optional<std::string> {
    const auto found = login.find(option);
    if (found == login.end() || found->second.empty()) return std::nullopt;
    return found->second;
  };
}

}  // namespace berth::openstack
