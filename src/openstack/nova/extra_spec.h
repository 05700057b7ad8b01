#pragma once

#include <string_view>

namespace berth::nova {

// Whether a value meets an extra spec such as `>= 4`, `<in> avx`, `<or> a <or> b` or plain text.
// A value that is not a number meets no numeric spec. Throws InputError if the spec's own is not
// one.
bool meets_spec(std::string_view value, std::string_view spec);

}  // namespace berth::nova
