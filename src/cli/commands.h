#pragma once

#include "cli/command.h"

namespace berth::cli {

// Each is defined in the file of its name.

// All of them, under `berth`.
Command root_command();
const char* version();

}  // namespace berth::cli
