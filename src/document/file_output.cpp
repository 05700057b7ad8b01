#include "document/file_output.h"

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

#include <filesystem>

#include "base/error.h"

namespace berth {
namespace {

// Returns errno, or 0.
int write_through_zlib(const std::string& path, const char* mode, std::string_view text) {
  errno = 0;
  gzFile file = gzopen(path.c_str(), mode);
  const bool is_written =
      file != nullptr && gzfwrite(text.data(), 1, text.size(), file) == text.size();
  if (gzclose(file) == Z_OK && is_written) return 0;
  return errno != 0 ? errno : EIO;
}

}  // namespace

void write_file(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  // Nothing can take the place of a pipe or a device.
  const bool is_direct = fs::exists(status) && !fs::is_regular_file(status);
  const std::string target = is_direct ? path : fs::weakly_canonical(path, error).string();
  const std::string draft = is_direct ? path : fmt::format("{}.{}.tmp", target, getpid());
  // T writes without compression.
  error.assign(write_through_zlib(draft, path.ends_with(".gz") ? "w" : "wT", text),
               std::generic_category());
  if (!is_direct) {
    if (!error && fs::exists(status)) fs::permissions(draft, status.permissions(), error);
    if (!error) fs::rename(draft, target, error);
    std::error_code ignored;
    if (error) fs::remove(draft, ignored);
  }
  if (error) throw InputError(fmt::format("cannot write {}: {}", path, error.message()));
}

}  // namespace berth
