#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace berth::openstack {

// Where a service's configuration is.
struct ConfigPlaces {
  // In the order in which they are read.
  std::vector<std::string> files;
  // Where a file that they name is looked for: beside them, and then in the usual folders.
  std::vector<std::filesystem::path> beside;
  std::vector<std::filesystem::path> usual;
};

// Looks where oslo.config does for a project such as `placement`. `files` and `folders` are those
// of --config-file and --config-dir; each replaces the search for its kind. Throws InputError.
ConfigPlaces find_config(std::string_view project, const std::vector<std::string>& files,
                         const std::vector<std::string>& folders);

// What a folder holds, by name, without subfolders and hidden files. Throws InputError.
std::vector<std::string> files_in(const std::filesystem::path& folder);

}  // namespace berth::openstack
