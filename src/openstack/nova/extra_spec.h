#pragma once

#include <string_view>

namespace berth::nova {

// Whether a value meets an extra spec such as `>= 4`, `<in> avx`, `<or> a <or> b` or plain text.
// A value that is not a number meets no numeric spec. Throws InputError if the operand of a
// numeric spec is not a number.
bool meets_spec(std::string_view value, std::string_view spec);

}  // namespace berth::nova
