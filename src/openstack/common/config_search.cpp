#include "openstack/common/config_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/error.h"
#include "base/text.h"
#include "openstack/common/words.h"

namespace berth::openstack {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> path_in_variable(const std::string& name) {
  const char* const value = std::getenv(name.c_str());
  if (value == nullptr || trim(value).empty()) return std::nullopt;
  return trim(value);
}

std::vector<fs::path> usual_folders(const std::string& project) {
  std::vector<fs::path> folders;
  if (const auto home = path_in_variable("HOME")) folders = {*home / ("." + project), *home};
  folders.insert(folders.end(), {"/etc/" + project, "/etc"});
  for (const char* const variable : {"SNAP_COMMON", "SNAP"}) {
    if (const auto snap = path_in_variable(variable)) folders.push_back(*snap / "etc" / project);
  }
  return folders;
}

// Looks for a file named after the project, and for one named after the program. For each, the
// first folder that has it counts.
std::vector<std::string> search(const std::vector<fs::path>& folders, const Program& program,
                                std::string_view extension) {
  std::vector<std::string> found;
  for (const std::string& stem : {program.project, program.name}) {
    const std::string name = stem + std::string(extension);
    const auto folder = std::ranges::find_if(folders, [&](const fs::path& one) {
      std::error_code ignored;
      return fs::exists(one / name, ignored);
    });
    if (folder != folders.end()) found.push_back(*folder / name);
  }
  return found;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

fs::path folder_of(const fs::path& path) {
  return (path.has_filename() ? path : path.parent_path()).parent_path();
}

}  // namespace

std::vector<std::string> files_in(const fs::path& folder) try {
  std::vector<std::string> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!entry.path().filename().native().starts_with('.') && !is_folder(entry)) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(fmt::format("{}: {}", folder.native(), error.code().message()));
}

ConfigPlaces find_config(const Program& program, const std::vector<std::string>& files,
                         const std::vector<std::string>& folders) {
  const std::string& project = program.project;
  ConfigPlaces places{.usual = usual_folders(project)};
  const auto add_folder = [&](const fs::path& folder) {
    for (std::string& file : files_in(folder)) {
      if (file.ends_with(".conf")) places.files.push_back(std::move(file));
    }
    places.beside.push_back(folder);
  };
  const auto add_file = [&](const std::string& file) {
    places.files.push_back(file);
    places.beside.push_back(folder_of(file));
    if (is_folder(file)) places.beside.emplace_back(file);
    // For such a program FILE.d wins over FILE, so it must here too.
    if (program.takes_no_flags && folders.empty() && is_folder(file + ".d")) {
      add_folder(file + ".d");
    }
  };

  if (files.empty()) {
    const auto named = path_in_variable(upper_case("OS_" + project + "_CONFIG_DIR"));
    std::ranges::for_each(named ? std::vector<std::string>{*named / (project + ".conf")}
                                : search(places.usual, program, ".conf"),
                          add_file);
  }
  if (folders.empty()) std::ranges::for_each(search(places.usual, program, ".conf.d"), add_folder);
  std::ranges::for_each(files, add_file);
  std::ranges::for_each(folders, add_folder);

  // A file that is listed twice keeps only its later place.
  for (auto file = places.files.begin(); file != places.files.end();) {
    const bool again = std::find(file + 1, places.files.end(), *file) != places.files.end();
    file = again ? places.files.erase(file) : file + 1;
  }
  return places;
}

}  // namespace berth::openstack
