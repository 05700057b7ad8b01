#pragma once

#include <string>
#include <string_view>

namespace berth {

// With gzip if the name ends in .gz. A file that exists keeps its content until all of the new one
// is written. Throws InputError, with the path and the cause.
void write_file(const std::string& path, std::string_view text);

}  // namespace berth
