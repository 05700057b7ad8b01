#include "document/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/error.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using Wanted = std::function<bool(std::string_view)>;
using Visit = std::function<void(const InputFile&)>;

// One file: plain, compressed, or an archive of several. As a Source it reads the current entry.
class Archive final : public Source {
 public:
  explicit Archive(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    constexpr std::size_t kReadSize = std::size_t{1} << 18;
    archive_read_support_filter_gzip(handle_.get());
    archive_read_support_filter_xz(handle_.get());
    archive_read_support_filter_zstd(handle_.get());
    archive_read_support_filter_bzip2(handle_.get());
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_zip(handle_.get());
    archive_read_support_format_empty(handle_.get());
    archive_read_support_format_raw(handle_.get());
    if (archive_read_open_filename(handle_.get(), path == "-" ? nullptr : path.c_str(),
                                   kReadSize) != ARCHIVE_OK) {
      throw InputError(fmt::format("{}: {}", name_, problem()));
    }
  }

  void visit_entries(bool named, const Wanted& wanted, const Visit& visit) {
    archive_entry* entry = nullptr;
    for (int status = 0;
         (status = archive_read_next_header(handle_.get(), &entry)) != ARCHIVE_EOF;) {
      if (status < ARCHIVE_WARN) throw InputError(fmt::format("{}: {}", name_, problem()));
      const char* const inside = archive_entry_pathname(entry);
      if (archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW) {
        visit_entry(name_, named, visit);
      } else if (archive_entry_filetype(entry) == AE_IFREG && inside != nullptr && wanted(inside)) {
        visit_entry(fmt::format("{}:{}", name_, inside), false, visit);
      }
    }
    if (archive_format(handle_.get()) == ARCHIVE_FORMAT_EMPTY) {
      StringSource nothing("");
      visit({name_, named, nothing});
    }
  }

  std::size_t read(std::span<char> buffer) override {
    const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), buffer.size());
    if (count < 0) throw InputError(problem());
    return static_cast<std::size_t>(count);
  }

 private:
  void visit_entry(const std::string& name, bool named, const Visit& visit) {
    std::unique_ptr<Source> text;
    try {
      text = as_utf8(*this);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", name, error.what()));
    }
    visit({name, named, *text});
  }

  std::string problem() const {
    const int code = archive_errno(handle_.get());
    if (code == EACCES || code == ENOENT) return std::generic_category().message(code);
    const char* const text = archive_error_string(handle_.get());
    return fmt::format("cut off or damaged ({})", text != nullptr ? text : "no cause given");
  }

  std::string name_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(),
                                                                 archive_read_free};
};

std::vector<std::string> files_below(const std::string& folder, const Wanted& wanted) {
  std::vector<std::string> files;
  try {
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
      if (entry.is_regular_file() && wanted(entry.path().lexically_relative(folder).native())) {
        files.push_back(entry.path());
      }
    }
  } catch (const fs::filesystem_error& error) {
    throw InputError(fmt::format("{}: {}", folder, error.code().message()));
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

void for_each_file(const std::string& path, const Wanted& wanted, const Visit& visit) {
  std::error_code ignored;
  if (path == "-" || !fs::is_directory(path, ignored)) {
    return Archive(path).visit_entries(true, wanted, visit);
  }
  for (const std::string& file : files_below(path, wanted)) {
    Archive(file).visit_entries(false, wanted, visit);
  }
}

}  // namespace berth
