#include "document/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "document/archive.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using Wanted = std::function<bool(std::string_view)>;
using Visit = std::function<void(const InputFile&)>;

void visit_file(const std::string& path, bool named, const Wanted& wanted, const Visit& visit) {
  const std::string name = path == "-" ? "standard input" : path;
  try {
    for_each_member(path, [&](std::string_view inside, Source& bytes) {
      if (inside.empty()) {
        visit({name, named, *as_utf8(bytes)});
        return true;
      }
      if (!wanted(inside)) return false;
      visit({fmt::format("{}:{}", name, inside), false, *as_utf8(bytes)});
      return true;
    });
  } catch (const FileError& error) {
    throw InputError(fmt::format("{}: {}", name, error.what()));
  }
}

// Like kubectl, it follows a link to a file but not one to a folder.
void add_files_below(const fs::path& top, const fs::path& folder, const Wanted& wanted,
                     std::vector<std::string>& files) {
  const auto check = [](const fs::path& path, const std::error_code& error) {
    if (error) throw InputError(fmt::format("{}: {}", path.native(), error.message()));
  };
  std::error_code error;
  const fs::directory_iterator entries(folder, error);
  check(folder, error);
  for (const fs::directory_entry& entry : entries) {
    if (!entry.is_symlink() && entry.is_directory()) {
      add_files_below(top, entry.path(), wanted, files);
    } else if (wanted(entry.path().lexically_relative(top).native())) {
      const fs::file_status target = entry.status(error);
      const bool is_editors_lock = entry.path().filename().native().starts_with(".#");
      if (!is_editors_lock) check(entry.path(), error);
      if (fs::is_regular_file(target)) files.push_back(entry.path());
    }
  }
}

}  // namespace

void for_each_file(const std::string& path, const Wanted& wanted, const Visit& visit) {
  std::error_code ignored;
  if (path == "-" || !fs::is_directory(path, ignored)) {
    return visit_file(path, /*named=*/true, wanted, visit);
  }
  std::vector<std::string> files;
  add_files_below(path, path, wanted, files);
  std::ranges::sort(files);
  for (const std::string& file : files) visit_file(file, /*named=*/false, wanted, visit);
}

}  // namespace berth
