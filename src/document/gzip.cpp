#include "document/gzip.h"

#include <fmt/core.h>
#include <zlib.h>

#include <vector>

#include "base/error.h"

namespace berth {
namespace {

class Gunzip final : public Source {
 public:
  explicit Gunzip(Source& bytes) : bytes_(bytes) {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() override { inflateEnd(&stream_); }

  std::size_t read(std::span<char> buffer) override {
    stream_.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream_.avail_out = static_cast<uInt>(buffer.size());
    while (stream_.avail_out == buffer.size()) {
      if (stream_.avail_in == 0 && !refill()) {
        if (is_in_member_) throw InputError("cut off or damaged (truncated gzip input)");
        break;
      }
      // Tapes and some uploaders pad with zeros.
      if (!is_in_member_ && *stream_.next_in == 0) {
        ++stream_.next_in;
        --stream_.avail_in;
      } else {
        inflate_some();
      }
    }
    return buffer.size() - stream_.avail_out;
  }

 private:
  bool refill() {
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(bytes_.read(input_));
    return stream_.avail_in != 0;
  }

  void inflate_some() {
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_STREAM_END) {
      throw InputError(fmt::format("cut off or damaged (gzip: {})",
                                   stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    is_in_member_ = status == Z_OK;
    if (!is_in_member_) inflateReset(&stream_);
  }

  Source& bytes_;
  std::vector<char> input_ = std::vector<char>(std::size_t{1} << 16);
  z_stream stream_{};
  bool is_in_member_ = false;
};

}  // namespace

std::unique_ptr<Source> gunzip(Source& bytes) { return std::make_unique<Gunzip>(bytes); }

}  // namespace berth
