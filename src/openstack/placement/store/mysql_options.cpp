#include "openstack/placement/store/mysql_options.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "openstack/common/text_file.h"
#include "openstack/common/words.h"

namespace berth::placement {
namespace {

using Settings = DatabaseUrl::Settings;

constexpr auto kMysqlSettings = std::to_array<std::string_view>(
    {"unix_socket", "bind_address", "connect_timeout", "read_timeout", "write_timeout", "ssl_ca",
     "ssl_capath", "ssl_cert", "ssl_key", "ssl_cipher"});
constexpr auto kMysqlSwitches = std::to_array<std::string_view>(
    {"ssl_disabled", "ssl_verify_cert", "ssl_verify_identity", "ssl_check_hostname"});

// One group of a my.cnf, with `_` for `-` in the names.
Settings read_option_group(std::string path, std::string_view group) {
  const char* const home = std::getenv("HOME");
  if (home != nullptr && path.starts_with("~/")) path.replace(0, 1, home);
  std::error_code unknown;
  if (!std::filesystem::exists(path, unknown) && !unknown) {
    log(LogLevel::kWarning, fmt::format("there is no {}, which the database URL names", path));
    return {};
  }
  const std::string text = openstack::read_text_file(path);
  Settings options;
  bool within = false;
  for (std::string_view line : split(text, "\n")) {
    line = trim(line);
    if (line.starts_with('[')) within = line.substr(1, line.find(']') - 1) == group;
    const std::size_t sign = line.find_first_of("=:");
    if (!within || sign == line.npos) continue;
    // A comment gives a name that nobody asks for.
    std::string name = openstack::lower_case(trim(line.substr(0, sign)));
    std::ranges::replace(name, '-', '_');
    options[name] = openstack::unquoted(trim(line.substr(sign + 1)));
  }
  return options;
}

// It supplies only what the URL leaves out.
void add_option_file(Settings& settings, const Settings& options) {
  const auto file = options.find("read_default_file");
  const auto group = options.find("read_default_group");
  if (file == options.end() && group == options.end()) return;
  for (const auto& [name, value] :
       read_option_group(file == options.end() ? "/etc/my.cnf" : file->second,
                         group == options.end() ? "client" : group->second)) {
    if (value.empty()) continue;
    if (name == "socket") settings.emplace("unix_socket", value);
    if (name == "database") settings.emplace("dbname", value);
    if (name == "user" || name == "password" || name == "host" || name == "port" ||
        name == "bind_address" || (name.starts_with("ssl_") && is_among(name, kMysqlSettings))) {
      settings.emplace(name, value);
    }
  }
}

// All that can be checked is, unless the URL says not to.
Tls choose_tls(const Settings& settings, const std::map<std::string_view, bool>& switches) {
  const auto is = [&](std::string_view name, bool value) {
    return switches.contains(name) && switches.at(name) == value;
  };
  if (is("ssl_disabled", true)) return Tls::kOff;
  const bool has_authority = settings.contains("ssl_ca") || settings.contains("ssl_capath");
  if (is("ssl_verify_identity", true)) return Tls::kVerifyName;
  const bool implied = has_authority || is("ssl_check_hostname", true);
  if (is("ssl_verify_cert", true) || (implied && !is("ssl_verify_cert", false))) {
    const bool any_name = is("ssl_check_hostname", false) || is("ssl_verify_identity", false);
    return any_name ? Tls::kVerifyChain : Tls::kVerifyName;
  }
  if (implied || settings.contains("ssl_cert") || settings.contains("ssl_cipher")) {
    return Tls::kUnverified;
  }
  // A URL that only turns checks off makes PyMySQL use TLS if the server has it.
  const bool waives = is("ssl_verify_cert", false) || is("ssl_verify_identity", false) ||
                      is("ssl_check_hostname", false);
  return waives ? Tls::kIfOffered : Tls::kOff;
}

}  // namespace

void add_mysql_options(DatabaseUrl& url, const Settings& options) {
  std::map<std::string_view, bool> switches;
  for (const auto& [name, value] : options) {
    if (is_among(name, kMysqlSettings)) {
      url.settings[name] = value;
    } else if (is_among(name, kMysqlSwitches)) {
      const std::optional<bool> truth = openstack::parse_truth(value);
      if (!truth) {
        throw InputError(fmt::format("the database URL's {} must be true or false", name));
      }
      switches[name] = *truth;
    } else if (name != "read_default_file" && name != "read_default_group") {
      throw InputError(
          fmt::format("the database URL has the option '{}', which is not known", name));
    }
  }
  add_option_file(url.settings, options);
  url.tls = choose_tls(url.settings, switches);

  // The time limits turn a server that has fallen silent into an error.
  url.settings.insert({{"read_timeout", "15"}, {"write_timeout", "15"}});
  for (const auto& [name, value] : url.settings) {
    if (name != "port" && !name.ends_with("_timeout")) continue;
    if (const auto number = parse_integer(value); number < 1 || number > UINT16_MAX) {
      throw InputError(fmt::format("the database's {} must be from 1 to {}", name, UINT16_MAX));
    }
  }
}

}  // namespace berth::placement
