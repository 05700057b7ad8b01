#pragma once

#include "document/source.h"

namespace berth {

inline constexpr std::string_view kGzipMark = "\x1f\x8b";

// What gzip data holds, over all of its members. libarchive can read it too, but checks no checksum
// and stops without a word at a member whose header is damaged.
std::unique_ptr<Source> gunzip(Source& bytes);

}  // namespace berth
