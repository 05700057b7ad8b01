#pragma once

#include "cli/command.h"

namespace berth::cli {

// Each is defined in the file of its name.
Command schedule_command();
Command explain_command();
Command check_command();
Command nodes_command();
Command quotas_command();
Command audit_command();
Command what_if_command();
Command diff_command();
Command snapshot_command();
Command console_command();

}  // namespace berth::cli
