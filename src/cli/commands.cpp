#include "cli/commands.h"

#include "cli/kube_commands.h"
#include "cli/nova.h"
#include "cli/placement.h"
#include "cli/run.h"
#include "cli/snapshot.h"
#include "cli/what_if.h"

namespace berth::cli {

Command root_command() {
  Command root{
      .name = "berth",
      .summary =
          "A cluster scheduler that never overbooks a machine and can always show its books.",
      .example = "berth schedule -f cluster.yaml -f app.yaml",
  };
  root.subcommands = {
      schedule_command(), explain_command(), nodes_command(), quotas_command(), audit_command(),
  };
  root.subcommands.push_back(what_if_command());
  root.subcommands.push_back(snapshot_command());
  root.subcommands.push_back(run_command());
  root.subcommands.push_back(console_command());
  root.subcommands.push_back(placement_command());
  root.subcommands.push_back(nova_command());
  return root;
}

const char* version() { return BERTH_VERSION; }

}  // namespace berth::cli
