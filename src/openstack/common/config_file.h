#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::openstack {

class ConfigFile;

// One section of a placement.conf or a nova.conf, valid as long as its ConfigFile. A value of the
// wrong type throws InputError, with its file and line. An empty value counts as unset.
class ConfigSection {
 public:
  std::optional<std::string> text(std::string_view option) const;
  std::optional<std::int64_t> integer(std::string_view option) const;
  std::optional<double> real(std::string_view option) const;
  std::optional<bool> boolean(std::string_view option) const;
  std::optional<std::vector<std::string>> list(std::string_view option) const;
  // Every value of an option that may be repeated.
  std::vector<std::string> all(std::string_view option) const;

  // The option must be set.
  [[noreturn]] void fail(std::string_view option, std::string_view cause) const;

 private:
  friend class ConfigFile;

  ConfigSection(const ConfigFile& file, std::string_view name) : file_(&file), name_(name) {}

  template <typename Parse>
  auto parsed(std::string_view option, Parse parse, std::string_view expected) const;

  const ConfigFile* file_;
  std::string name_;
};

// Files in the format of oslo.config. Of two settings of one option the later wins, and the
// variable OS_SECTION__OPTION wins over both. In a value, `$option` and `${section.option}` stand
// for the values of those, and `$$` and `\$` for a dollar sign. An option is found under its
// deprecated names too.
class ConfigFile {
 public:
  explicit ConfigFile(const std::vector<std::string>& paths);

  // The name is in lower case, `default` too. A section that is not there is empty.
  ConfigSection operator[](std::string_view section) const { return {*this, section}; }

 private:
  friend class ConfigSection;

  struct Setting {
    std::string value;
    std::string place;
    std::size_t file = 0;  // Counts up in the order of reading.
    // The place of a continuation that looks like an option. Asking for the value is an error.
    std::string doubtful_line;
  };

  void parse(const std::string& name, std::string_view text);
  // Under its deprecated names too. The last is the one that wins.
  std::vector<Setting> find(std::string_view section, std::string_view option) const;
  // `steps` counts the options that have been looked up for one value.
  std::string expand(std::string_view section, const Setting& setting, int& steps) const;

  // By section and option.
  std::map<std::pair<std::string, std::string>, std::vector<Setting>> settings_;
  // The options that such continuations look like, and where. Asking for one is an error too.
  std::map<std::pair<std::string, std::string>, std::string> indented_;
  std::size_t files_read_ = 0;
};

}  // namespace berth::openstack
