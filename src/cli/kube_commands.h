#pragma once

#include "cli/command.h"

namespace berth::cli {

Command schedule_command();
Command explain_command();
Command nodes_command();
Command quotas_command();
Command audit_command();
Command console_command();

}  // namespace berth::cli
