#include "cli/commands.h"

namespace berth::cli {

Command root_command() {
  Command root{
      .name = "berth",
      .summary =
          "A cluster scheduler that never overbooks a machine and can always show its books.",
      .example = "berth schedule -f cluster.yaml -f app.yaml",
  };
  return root;
}

const char* version() { return BERTH_VERSION; }

}  // namespace berth::cli
