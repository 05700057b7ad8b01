#pragma once

#include <string_view>

#include "document/value.h"

namespace berth {

// Where a text stops being JSON, and why. simdjson is quick because it keeps no positions, so a
// slower parser is asked once it has failed. `fallback` is the cause if that one sees no fault.
SyntaxError find_json_fault(std::string_view text, std::string_view fallback);

}  // namespace berth
