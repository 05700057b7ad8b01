#include "document/files.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <vector>

#include "base/error.h"

namespace berth {
namespace {

namespace fs = std::filesystem;
using Wanted = std::function<bool(std::string_view)>;
using Visit = std::function<void(const InputFile&)>;

// One file: plain, compressed, or an archive of several. As a Source it reads the current entry.
//
// libarchive does not check gzip's checksum, so the bytes come through zlib, which does, and which
// passes on any other file as it is. Every checksum is at the end, so the file is read to its end.
class Archive final : public Source {
 public:
  explicit Archive(const std::string& path)
      : name_(path == "-" ? "standard input" : path),
        file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe"),
              gzclose) {
    if (!file_) fail(std::generic_category().message(errno));
    archive_read_support_filter_xz(handle_.get());
    archive_read_support_filter_zstd(handle_.get());
    archive_read_support_filter_bzip2(handle_.get());
    archive_read_support_format_tar(handle_.get());
    archive_read_support_format_zip(handle_.get());
    archive_read_support_format_empty(handle_.get());
    archive_read_support_format_raw(handle_.get());
    archive_read_set_options(handle_.get(), "tar:read_concatenated_archives");
    if (archive_read_open(handle_.get(), this, nullptr, read_block, nullptr) != ARCHIVE_OK) {
      fail(problem());
    }
  }

  void visit_entries(bool named, const Wanted& wanted, const Visit& visit) {
    archive_entry* entry = nullptr;
    for (int status = 0;
         (status = archive_read_next_header(handle_.get(), &entry)) != ARCHIVE_EOF;) {
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) fail(problem());
      const char* const inside = archive_entry_pathname(entry);
      if (archive_format(handle_.get()) == ARCHIVE_FORMAT_RAW) {
        visit_entry(name_, named, visit);
      } else if (archive_entry_filetype(entry) == AE_IFREG && inside != nullptr && wanted(inside)) {
        visit_entry(fmt::format("{}:{}", name_, inside), false, visit);
      }
    }
    check_end();
    if (archive_format(handle_.get()) == ARCHIVE_FORMAT_EMPTY) {
      StringSource nothing("");
      visit({name_, named, nothing});
    }
  }

  std::size_t read(std::span<char> buffer) override {
    if (damage_.empty()) {
      const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), buffer.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      damage_ = problem();
    }
    throw InputError(damage_);
  }

 private:
  static la_ssize_t read_block(archive* /*handle*/, void* context, const void** block) {
    Archive& self = *static_cast<Archive*>(context);
    *block = self.block_.data();
    const int count = gzread(self.file_.get(), self.block_.data(), kBlockSize);
    gzerror(self.file_.get(), &self.zlib_status_);
    if (self.zlib_status_ == Z_ERRNO) self.read_error_ = errno;
    return self.zlib_status_ == Z_OK ? count : -1;
  }

  void visit_entry(const std::string& name, bool named, const Visit& visit) {
    const auto naming_errors = [&](auto action) {
      try {
        action();
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", name, error.what()));
      }
    };
    std::unique_ptr<Source> text;
    naming_errors([&] { text = as_utf8(*this); });
    visit({name, named, *text});
    // The visitor may have passed it over for what damage has made of it.
    naming_errors([&] {
      for (std::array<char, 16384> rest{}; read(rest) != 0;) {
      }
    });
  }

  void check_end() {
    if (zlib_status_ != Z_OK) fail(problem());
    // libarchive takes a tar that stops between two members for a whole one.
    const bool is_tar =
        (archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR;
    if (is_tar &&
        archive_filter_bytes(handle_.get(), 0) == archive_read_header_position(handle_.get())) {
      fail("cut off or damaged (the tar archive lacks its end mark)");
    }
  }

  std::string problem() const {
    if (zlib_status_ == Z_MEM_ERROR || archive_errno(handle_.get()) == ENOMEM) {
      throw std::bad_alloc();
    }
    if (zlib_status_ == Z_ERRNO) return std::generic_category().message(read_error_);
    const char* cause = archive_error_string(handle_.get());
    if (zlib_status_ == Z_BUF_ERROR) cause = "truncated gzip input";
    if (zlib_status_ == Z_DATA_ERROR) cause = "the gzip data or its checksum is wrong";
    return fmt::format("cut off or damaged ({})", cause != nullptr ? cause : "no cause given");
  }

  [[noreturn]] void fail(std::string_view why) const {
    throw InputError(fmt::format("{}: {}", name_, why));
  }

  static constexpr unsigned kBlockSize = 1U << 16;

  std::string name_;
  std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
  std::vector<char> block_ = std::vector<char>(kBlockSize);
  int zlib_status_ = Z_OK;
  int read_error_ = 0;
  std::string damage_;
  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(),
                                                                 archive_read_free};
};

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
    return Archive(path).visit_entries(true, wanted, visit);
  }
  std::vector<std::string> files;
  add_files_below(path, path, wanted, files);
  std::ranges::sort(files);
  for (const std::string& file : files) Archive(file).visit_entries(false, wanted, visit);
}

}  // namespace berth
