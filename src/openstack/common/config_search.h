#pragma once

#include <filesystem>
#include <string>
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

// Whose configuration is looked for.
struct Program {
  std::string project;
  // As in placement-api.
  std::string name;
  // The real one runs in a web server, and is not told its file by a flag.
  bool takes_no_flags = false;
};

// Looks where oslo.config does. `files` and `folders` are those of --config-file and --config-dir;
// each replaces the search for its kind. Throws InputError.
ConfigPlaces find_config(const Program& program, const std::vector<std::string>& files,
                         const std::vector<std::string>& folders);

// What a folder holds, by name, without subfolders and hidden files. Throws InputError.
std::vector<std::string> files_in(const std::filesystem::path& folder);

}  // namespace berth::openstack
