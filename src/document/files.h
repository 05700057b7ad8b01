#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "document/source.h"

namespace berth {

struct InputFile {
  // For messages: a path, or `archive.tar.gz:path/inside`.
  std::string name;
  // Whether the user asked for it, rather than for a folder or an archive that holds it.
  bool named;
  // Decompressed, and in UTF-8.
  Source& text;
};

// Visits a file, `-` for standard input, or the files below a folder or inside a tar archive that
// `wanted` accepts by name. A folder is visited in order of name. Nothing is unpacked to disk.
void for_each_file(const std::string& path, const std::function<bool(std::string_view)>& wanted,
                   const std::function<void(const InputFile&)>& visit);

}  // namespace berth
