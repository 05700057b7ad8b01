#pragma once

#include "cli/command.h"

namespace berth::cli {

Command nova_command();
Command nova_serve_command();

}  // namespace berth::cli
