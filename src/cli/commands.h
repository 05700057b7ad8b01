#pragma once

#include "cli/command.h"

namespace berth::cli {

// Every command, under `berth`.
Command root_command();
const char* version();

}  // namespace berth::cli
