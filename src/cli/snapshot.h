#pragma once

#include "cli/command.h"

namespace berth::cli {

Command snapshot_command();

}  // namespace berth::cli
