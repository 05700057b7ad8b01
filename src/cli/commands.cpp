#include "cli/commands.h"

#include "cli/kube_commands.h"
#include "cli/nova.h"
#include "cli/placement.h"
#include "cli/run.h"

namespace berth::cli {

Command root_command() {
  return {
      .name = "berth",
      .summary =
          "A cluster scheduler that never overbooks a machine and can always show its books.",
      .example = "berth schedule -f cluster.yaml -f app.yaml",
      .subcommands = {schedule_command(), explain_command(), check_command(), nodes_command(),
                      quotas_command(), audit_command(), what_if_command(), diff_command(),
                      snapshot_command(), run_command(), console_command(), placement_command(),
                      nova_command()},
  };
}

const char* version() { return BERTH_VERSION; }

}  // namespace berth::cli
