#pragma once

#include "cli/command.h"

namespace berth::cli {

Command nova_command();

}  // namespace berth::cli
