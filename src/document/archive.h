#pragma once

#include <functional>
#include <stdexcept>
#include <string>

#include "document/source.h"

namespace berth {

// Takes a member's path in its archive, or an empty one if the file is no archive. Returns
// whether it has wanted the member.
using MemberVisitor = std::function<bool(std::string_view path, Source& bytes)>;

// Visits the regular files in a tar or zip archive, or else the file itself. Either may be
// compressed, and `-` is standard input. Checksums come last, so what was visited can be trusted
// only once this has returned. Throws FileError for the file, and whatever `visit` throws.
void for_each_member(const std::string& path, const MemberVisitor& visit);

// The file as a whole cannot be read. The message does not name it.
class FileError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace berth
