#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::openstack {

// One section of a placement.conf or a nova.conf. A value of the wrong type throws InputError, with
// its file and line. An empty value counts as unset.
class ConfigSection {
 public:
  std::optional<std::string> text(std::string_view option) const;
  std::optional<std::int64_t> integer(std::string_view option) const;
  std::optional<double> real(std::string_view option) const;
  std::optional<bool> boolean(std::string_view option) const;
  std::optional<std::vector<std::string>> list(std::string_view option) const;

  // The option must be set.
  [[noreturn]] void fail(std::string_view option, std::string_view cause) const;

 private:
  friend class ConfigFile;

  struct Setting {
    std::string value;
    std::string place;
  };

  template <typename Parse>
  auto parsed(std::string_view option, Parse parse, std::string_view expected) const;

  std::map<std::string, Setting, std::less<>> settings_;
};

// Files in the format of oslo.config. Of two settings of one option, the later wins.
class ConfigFile {
 public:
  explicit ConfigFile(const std::vector<std::string>& paths);

  // The name is in lower case, `default` too. A section that is not there is empty.
  const ConfigSection& operator[](std::string_view section) const;

 private:
  void parse(const std::string& name, std::string_view text);

  std::map<std::string, ConfigSection, std::less<>> sections_;
};

}  // namespace berth::openstack
