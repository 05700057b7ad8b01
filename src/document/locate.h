#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace berth {

// How many line breaks of a valid JSON text come before each field with this path, which is written
// as by Value::path(). A key that is given twice has two.
std::vector<std::size_t> lines_before(std::string_view json, std::string_view path);

}  // namespace berth
