#pragma once

#include "cli/command.h"

namespace berth::cli {

Command run_command();

}  // namespace berth::cli
