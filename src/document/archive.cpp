#include "document/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include <clocale>
#include <cstdio>
#include <filesystem>
#include <vector>

#include "base/error.h"
#include "document/gzip.h"

namespace berth {
namespace {

constexpr std::size_t kReadSize = std::size_t{1} << 16;
constexpr std::size_t kTarBlock = 512;

[[noreturn]] void refuse_as_damaged(std::string_view cause) {
  throw FileError(fmt::format("cut off or damaged ({})", cause));
}

class FileBytes final : public Source {
 public:
  explicit FileBytes(const std::string& path) {
    if (path != "-") opened_.reset(file_ = std::fopen(path.c_str(), "rbe"));
    if (file_ == nullptr) throw FileError(std::generic_category().message(errno));
  }

  std::size_t read(std::span<char> buffer) override {
    const std::size_t count = std::fread(buffer.data(), 1, buffer.size(), file_);
    if (std::ferror(file_) != 0) throw FileError(std::generic_category().message(errno));
    return count;
  }

 private:
  std::FILE* file_ = stdin;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> opened_{nullptr, std::fclose};
};

// A libarchive reader. As a Source, it gives the member that it is at.
class Unpacker final : public Source {
 public:
  Unpacker(std::initializer_list<int (*)(archive*)> abilities) {
    for (const auto enable : abilities) enable(handle_.get());
  }

  void open(Source& bytes) {
    bytes_ = &bytes;
    check(archive_read_open(handle_.get(), this, nullptr, give_block, nullptr));
  }
  void open_file(const std::string& path) {
    check(archive_read_open_filename(handle_.get(), path.c_str(), kReadSize));
  }
  void open_memory(std::string_view all) {
    check(archive_read_open_memory(handle_.get(), all.data(), all.size()));
  }

  // Null after the last.
  archive_entry* next_member() {
    // libarchive gives a name in the locale's encoding, and loses one that does not fit it.
    static const locale_t kUtf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    const locale_t former = uselocale(kUtf8);
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(handle_.get(), &entry);
    uselocale(former);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status != ARCHIVE_WARN) check(status);
    return entry;
  }

  std::size_t read(std::span<char> buffer) override {
    if (format() == ARCHIVE_FORMAT_EMPTY) return 0;
    const la_ssize_t count = archive_read_data(handle_.get(), buffer.data(), buffer.size());
    if (count < 0) check(static_cast<int>(count));
    return static_cast<std::size_t>(count);
  }

  bool has_filter() const { return archive_filter_code(handle_.get(), 0) != ARCHIVE_FILTER_NONE; }
  int format() const { return archive_format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK; }

  // Reads what is left of an opened Source. libarchive ends without a word at a compressed stream
  // whose header is damaged, at a tar that stops between members, and at a header that is all
  // zeros.
  void check_end() {
    if (failure_) std::rethrow_exception(failure_);
    while (!next_block().empty()) continue;
    const la_int64_t used = archive_filter_bytes(handle_.get(), -1);
    if (archive_filter_code(handle_.get(), 0) == ARCHIVE_FILTER_BZIP2 && data_end_ > used) {
      refuse_as_damaged("more follows the last bzip2 stream");
    }
    if (format() != ARCHIVE_FORMAT_TAR) return;
    const la_int64_t end_mark = used - archive_read_header_position(handle_.get());
    if (end_mark == 0) refuse_as_damaged("the tar archive lacks its end mark");
    // A signature may follow a whole mark, which is two blocks.
    if (last_tar_header_ >= used || (end_mark == la_int64_t{kTarBlock} && data_end_ > used)) {
      refuse_as_damaged("a member follows the tar archive's end mark");
    }
  }

 private:
  std::string_view next_block() {
    constexpr std::size_t kMagicAt = 257;
    const std::string_view block(block_.data(), read_fully(*bytes_, block_));
    for (std::size_t at = 0; at + kTarBlock <= block.size(); at += kTarBlock) {
      if (block.substr(at + kMagicAt).starts_with("ustar")) {
        last_tar_header_ = given_ + static_cast<la_int64_t>(at);
      }
    }
    if (const std::size_t last = block.find_last_not_of('\0'); last != block.npos) {
      data_end_ = given_ + static_cast<la_int64_t>(last) + 1;
    }
    given_ += std::ssize(block);
    return block;
  }

  // An exception must not pass through libarchive.
  static la_ssize_t give_block(archive* /*handle*/, void* context, const void** data) {
    Unpacker& self = *static_cast<Unpacker*>(context);
    try {
      const std::string_view block = self.next_block();
      *data = block.data();
      return std::ssize(block);
    } catch (const InputError& error) {
      self.failure_ = std::make_exception_ptr(FileError(error.what()));
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    return ARCHIVE_FATAL;
  }

  void check(int status) const {
    if (failure_) std::rethrow_exception(failure_);
    if (status == ARCHIVE_OK) return;
    if (archive_errno(handle_.get()) == ENOMEM) throw std::bad_alloc();
    const char* const cause = archive_error_string(handle_.get());
    refuse_as_damaged(cause != nullptr ? cause : "no cause given");
  }

  std::unique_ptr<archive, decltype(&archive_read_free)> handle_{archive_read_new(),
                                                                 archive_read_free};
  Source* bytes_ = nullptr;
  std::vector<char> block_ = std::vector<char>(kReadSize);
  std::exception_ptr failure_;
  // Offsets in `bytes_`: of its next block, past its last byte that is not 0, and of its last
  // header.
  la_int64_t given_ = 0;
  la_int64_t data_end_ = 0;
  la_int64_t last_tar_header_ = -1;
};

// Each that is wanted is read to its end, as the visitor may have passed it over for what damage
// has made of it.
void visit_members(Unpacker& unpacker, const MemberVisitor& visit) {
  std::vector<char> rest(kReadSize);
  while (archive_entry* entry = unpacker.next_member()) {
    const char* const path =
        unpacker.format() == ARCHIVE_FORMAT_RAW ? "" : archive_entry_pathname(entry);
    if (archive_entry_filetype(entry) != AE_IFREG) continue;
    if (path == nullptr) {
      throw FileError("a member's name is not UTF-8, or this system lacks the locale C.UTF-8");
    }
    if (!visit(path, unpacker)) continue;
    while (unpacker.read(rest) != 0) continue;
  }
  if (unpacker.format() == ARCHIVE_FORMAT_EMPTY) visit("", unpacker);
}

// Only its directory, which is at the end, says what a zip holds. So one that is not a plain file
// has to be kept in memory.
void visit_zip(const std::string& plain_file, Source& bytes, const MemberVisitor& visit) {
  std::string all;
  Unpacker zip({archive_read_support_format_zip_seekable});
  if (plain_file.empty()) {
    std::vector<char> block(kReadSize);
    while (const std::size_t count = bytes.read(block)) all.append(block.data(), count);
    zip.open_memory(all);
  } else {
    zip.open_file(plain_file);
  }
  visit_members(zip, visit);
}

}  // namespace

void for_each_member(const std::string& path, const MemberVisitor& visit) {
  FileBytes file(path);
  Lookahead stored(file);
  const std::unique_ptr<Source> inflated = stored.starts_with(kGzipMark) ? gunzip(stored) : nullptr;
  Unpacker decompressed({archive_read_support_filter_gzip, archive_read_support_filter_xz,
                         archive_read_support_filter_zstd, archive_read_support_filter_bzip2,
                         archive_read_support_format_empty, archive_read_support_format_raw});
  decompressed.open(inflated ? *inflated : stored);
  decompressed.next_member();

  Lookahead content(decompressed);
  const bool is_plain_file = path != "-" && !inflated && !decompressed.has_filter() &&
                             std::filesystem::is_regular_file(path);
  // One that extracts itself starts with a program.
  if (content.starts_with("PK\3\4") || (is_plain_file && path.ends_with(".zip"))) {
    visit_zip(is_plain_file ? path : "", content, visit);
    if (is_plain_file) return;
  } else {
    Unpacker members({archive_read_support_format_tar, archive_read_support_format_empty,
                      archive_read_support_format_raw});
    members.open(content);
    visit_members(members, visit);
    members.check_end();
  }
  decompressed.check_end();
}

}  // namespace berth
