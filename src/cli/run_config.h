#pragma once

#include "cli/run_flags.h"
#include "kube/live/live_scheduler.h"

// The configuration of `berth run`: its file, and the flags that win over that. These throw
// InputError.

namespace berth::cli {

kube::LiveSettings live_settings(const RunFlags& flags);
// For --write-config-to.
void write_config(const RunFlags& flags);

}  // namespace berth::cli
