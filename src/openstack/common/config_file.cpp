#include "openstack/common/config_file.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/text_file.h"
#include "openstack/common/words.h"

namespace berth::openstack {
namespace {

struct Renaming {
  std::string_view section;  // Empty for a login, which may be in any section.
  std::string_view option;
  std::string_view old_section;
  std::string_view old_option;
};

// Of the options that berth reads, those that have a `deprecated_group` or `deprecated_name`.
constexpr auto kRenamings = std::to_array<Renaming>({
    {"api", "auth_strategy", "default", "auth_strategy"},
    {"oslo_policy", "policy_file", "default", "policy_file"},
    {"oslo_policy", "policy_dirs", "default", "policy_dirs"},
    {"keystone_authtoken", "www_authenticate_uri", "keystone_authtoken", "auth_uri"},
    {"", "username", "", "user-name"},
    {"", "username", "", "user_name"},
    {"", "project_id", "", "tenant-id"},
    {"", "project_id", "", "tenant_id"},
    {"", "project_name", "", "tenant-name"},
    {"", "project_name", "", "tenant_name"},
});

// Each section and name under which an option may be set. Within a file, the earlier wins.
std::vector<std::pair<std::string, std::string>> spellings(std::string_view section,
                                                           std::string_view option) {
  std::vector<std::pair<std::string, std::string>> names;
  names.emplace_back(section, option);
  for (const Renaming& one : kRenamings) {
    if (one.option != option || !(one.section.empty() || one.section == section)) continue;
    names.emplace_back(one.section.empty() ? section : one.old_section, one.old_option);
  }
  return names;
}

// Takes `name` or `{name}` off what follows a dollar sign. Empty if neither is there.
std::string_view take_reference(std::string_view& text) {
  const auto starts_name = [](unsigned char c) { return c == '_' || std::isalpha(c) != 0; };
  const auto is_in_name = [](unsigned char c) { return c == '_' || c == '.' || std::isalnum(c); };
  const bool braced = text.starts_with('{');
  const std::string_view rest = text.substr(braced ? 1 : 0);
  const std::string_view name(rest.begin(), std::ranges::find_if_not(rest, is_in_name));
  if (name.empty() || !starts_name(name.front())) return {};
  if (braced && !rest.substr(name.size()).starts_with('}')) return {};
  text.remove_prefix(name.size() + (braced ? 2 : 0));
  return name;
}

// Takes off the first line, whichever of the three usual endings it has.
std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

// Python takes it for a space, and nobody can see the difference.
bool has_no_break_space_at_an_end(std::string_view value) {
  constexpr std::string_view kNoBreakSpace = "\xc2\xa0";
  return value.starts_with(kNoBreakSpace) || value.ends_with(kNoBreakSpace);
}

std::string section_name(std::string_view heading) {
  return lower_case(heading.substr(1, heading.size() - 2));
}

[[noreturn]] void refuse_indent(const std::string& place) {
  throw InputError(place + ": an indented line continues the value above; remove the indent");
}

}  // namespace

std::optional<std::string> ConfigSection::text(std::string_view option) const {
  const std::vector<ConfigFile::Setting> found = file_->find(name_, option);
  int steps = 0;
  std::string value = found.empty() ? "" : file_->expand(name_, found.back(), steps);
  return value.empty() ? std::nullopt : std::optional(std::move(value));
}

std::vector<std::string> ConfigSection::all(std::string_view option) const {
  std::vector<std::string> values;
  for (const ConfigFile::Setting& setting : file_->find(name_, option)) {
    int steps = 0;
    if (!setting.value.empty()) values.push_back(file_->expand(name_, setting, steps));
  }
  return values;
}

void ConfigSection::fail(std::string_view option, std::string_view cause) const {
  throw InputError(
      fmt::format("{}: {}: {}", file_->find(name_, option).back().place, option, cause));
}

template <typename Parse>
auto ConfigSection::parsed(std::string_view option, Parse parse, std::string_view expected) const {
  const std::optional<std::string> written = text(option);
  const auto value = written ? parse(*written) : std::nullopt;
  if (written && !value) fail(option, fmt::format("expected {}, found '{}'", expected, *written));
  return value;
}

std::optional<std::int64_t> ConfigSection::integer(std::string_view option) const {
  return parsed(option, parse_integer, "a whole number");
}

std::optional<double> ConfigSection::real(std::string_view option) const {
  return parsed(option, parse_real, "a number");
}

std::optional<bool> ConfigSection::boolean(std::string_view option) const {
  return parsed(option, parse_truth, "true or false");
}

std::optional<std::vector<std::string>> ConfigSection::list(std::string_view option) const {
  if (file_->find(name_, option).empty()) return std::nullopt;
  const std::string written = text(option).value_or("");
  std::vector<std::string> items;
  for (const std::string_view item : comma_separated(written)) {
    if (!item.empty()) items.emplace_back(item);
  }
  return items;
}

ConfigFile::ConfigFile(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    read_text_files(path, ".conf", std::bind_front(&ConfigFile::parse, this));
  }
}

// No message quotes a line, which might hold a password.
void ConfigFile::parse(const std::string& name, std::string_view text) {
  std::optional<std::string> section;
  std::string meant_section;  // If an indented heading was meant as one.
  Setting* open = nullptr;    // An indented line continues it.
  std::size_t number = 0;
  ++files_read_;
  while (!text.empty()) {
    const std::string_view raw = take_line(text);
    const std::string place = fmt::format("{}:{}", name, ++number);
    const std::string_view line = trim(raw);
    const std::size_t sign = line.find_first_of("=:");
    if (line.empty() || line.front() == '#' || line.front() == ';') {
      if (line.empty()) open = nullptr;
    } else if (raw.front() == ' ' || raw.front() == '\t') {
      if (open == nullptr) refuse_indent(place);
      if (line.front() == '[' && line.back() == ']') meant_section = section_name(line);
      if (line.find('=') != line.npos) {
        open->doubtful_line = place;
        indented_[{meant_section, std::string(trim(line.substr(0, sign)))}] = place;
      }
      open->value.append(open->value.empty() ? "" : "\n").append(line);
    } else if (line.front() == '[' && line.back() == ']') {
      meant_section = section_name(line);
      section = meant_section;
      open = nullptr;
    } else if (sign == line.npos || sign == 0) {
      throw InputError(place + ": expected [section] or option = value");
    } else if (std::ranges::any_of(line.substr(0, sign), [](char c) { return (c & 0x80) != 0; })) {
      throw InputError(place + ": the option's name is not ASCII; is there a no-break space?");
    } else if (has_no_break_space_at_an_end(trim(line.substr(sign + 1)))) {
      throw InputError(place + ": the value begins or ends with a no-break space; remove it");
    } else if (!section) {
      throw InputError(place + ": an option must come after a [section]");
    } else {
      open = &settings_[{*section, std::string(trim(line.substr(0, sign)))}].emplace_back(
          Setting{std::string(unquoted(trim(line.substr(sign + 1)))), place, files_read_});
    }
  }
}

std::vector<ConfigFile::Setting> ConfigFile::find(std::string_view section,
                                                  std::string_view option) const {
  const std::string variable = upper_case(fmt::format("OS_{}__{}", section, option));
  if (const char* const value = std::getenv(variable.c_str())) return {{value, variable}};
  std::vector<Setting> all;
  for (const auto& key : spellings(section, option)) {
    if (const auto hidden = indented_.find(key); hidden != indented_.end()) {
      refuse_indent(hidden->second);
    }
    const auto found = settings_.find(key);
    if (found != settings_.end()) {
      all.insert(all.begin(), found->second.begin(), found->second.end());
    }
  }
  std::ranges::stable_sort(all, {}, &Setting::file);
  return all;
}

// No message quotes a name, which might be the end of a password.
std::string ConfigFile::expand(std::string_view section, const Setting& setting, int& steps) const {
  constexpr int kMostSteps = 100;
  if (!setting.doubtful_line.empty()) refuse_indent(setting.doubtful_line);
  const std::string escaped = absl::StrReplaceAll(setting.value, {{"\\$", "$$"}});
  std::string value;
  std::string_view rest = escaped;
  for (std::size_t sign = rest.find('$'); sign != rest.npos; sign = rest.find('$')) {
    value += rest.substr(0, sign);
    rest.remove_prefix(sign + 1);
    const std::string_view name = take_reference(rest);
    if (name.empty()) {
      value += '$';
      rest.remove_prefix(rest.starts_with('$') ? 1 : 0);
      continue;
    }
    const std::size_t dot = name.find('.');
    std::string home = lower_case(dot == name.npos ? section : name.substr(0, dot));
    std::vector<Setting> found = find(home, dot == name.npos ? name : name.substr(dot + 1));
    if (found.empty()) {
      home = "default";
      found = find(home, name);
    }
    if (found.empty() && (name == "state_path" || name == "pybasedir")) {
      throw InputError(
          fmt::format("{}: the default of ${} depends on where the Python service is installed. "
                      "Set it in [DEFAULT]",
                      setting.place, name));
    }
    if (found.empty()) {
      throw InputError(setting.place +
                       ": a $name in the value is no option that is set. For a dollar sign, "
                       "write $$");
    }
    if (++steps > kMostSteps) throw InputError(setting.place + ": the value refers to itself");
    value += expand(home, found.back(), steps);
  }
  return value.append(rest);
}

}  // namespace berth::openstack
