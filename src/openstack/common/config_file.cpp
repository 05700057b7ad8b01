#include "openstack/common/config_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/text_file.h"
#include "openstack/common/words.h"

namespace berth::openstack {
namespace {

// Without the quotes around it, and with `$$` as `$`.
std::string unquoted(std::string_view value) {
  const bool quoted = value.size() >= 2 && value.front() == value.back() &&
                      (value.front() == '"' || value.front() == '\'');
  if (quoted) value = value.substr(1, value.size() - 2);
  const std::vector<std::string_view> parts = split(value, "$$");
  return join(std::vector<std::string>(parts.begin(), parts.end()), "$");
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

}  // namespace

std::optional<std::string> ConfigSection::text(std::string_view option) const {
  const auto found = settings_.find(option);
  if (found == settings_.end() || found->second.value.empty()) return std::nullopt;
  return found->second.value;
}

void ConfigSection::fail(std::string_view option, std::string_view cause) const {
  throw InputError(fmt::format("{}: {}: {}", settings_.find(option)->second.place, option, cause));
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
  const auto found = settings_.find(option);
  if (found == settings_.end()) return std::nullopt;
  std::vector<std::string> items;
  for (const std::string_view item : comma_separated(found->second.value)) {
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
  ConfigSection* section = nullptr;
  ConfigSection::Setting* open = nullptr;  // An indented line continues it.
  std::size_t number = 0;
  while (!text.empty()) {
    const std::string_view raw = take_line(text);
    const std::string place = fmt::format("{}:{}", name, ++number);
    const std::string_view line = trim(raw);
    const std::size_t sign = line.find_first_of("=:");
    if (line.empty() || line.front() == '#' || line.front() == ';') {
      if (line.empty()) open = nullptr;
    } else if (raw.front() == ' ' || raw.front() == '\t') {
      if (open == nullptr || line.find('=') != line.npos) {
        throw InputError(place + ": an indented line continues the value above; remove the indent");
      }
      open->value.append(open->value.empty() ? "" : "\n").append(line);
    } else if (line.front() == '[' && line.back() == ']') {
      section = &sections_[lower_case(line.substr(1, line.size() - 2))];
      open = nullptr;
    } else if (sign == line.npos || sign == 0) {
      throw InputError(place + ": expected [section] or option = value");
    } else if (std::ranges::any_of(line.substr(0, sign), [](char c) { return (c & 0x80) != 0; })) {
      throw InputError(place + ": the option's name is not ASCII; is there a no-break space?");
    } else if (has_no_break_space_at_an_end(trim(line.substr(sign + 1)))) {
      throw InputError(place + ": the value begins or ends with a no-break space; remove it");
    } else if (section == nullptr) {
      throw InputError(place + ": an option must come after a [section]");
    } else {
      open = &section->settings_[std::string(trim(line.substr(0, sign)))];
      *open = {unquoted(trim(line.substr(sign + 1))), place};
    }
  }
}

const ConfigSection& ConfigFile::operator[](std::string_view section) const {
  static const ConfigSection nothing;
  const auto found = sections_.find(section);
  return found == sections_.end() ? nothing : found->second;
}

}  // namespace berth::openstack
