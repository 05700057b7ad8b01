#pragma once

#include "cli/command.h"

namespace berth::cli {

Command placement_command();
Command placement_serve_command();

// For each command that is a client of Placement.
Option cloud_option(std::string& cloud);

}  // namespace berth::cli
