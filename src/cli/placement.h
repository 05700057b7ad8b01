#pragma once

#include "cli/command.h"

namespace berth::cli {

Command placement_command();
Command placement_serve_command();

}  // namespace berth::cli
