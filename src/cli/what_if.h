#pragma once

#include "cli/command.h"

namespace berth::cli {

Command what_if_command();

}  // namespace berth::cli
