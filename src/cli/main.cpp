#include "cli/commands.h"

int main(int argc, char** argv) {
  return static_cast<int>(
      berth::cli::run(berth::cli::root_command(), berth::cli::version(), argc, argv));
}
