#pragma once

#include <csignal>

namespace berth {

// Turns SIGTERM and SIGINT into something to wait for. Make it before any thread starts, as threads
// inherit its signal mask. It also ignores SIGPIPE, which libraries raise on a closed socket.
class StopSignal {
 public:
  StopSignal();

  void wait() const;

 private:
  sigset_t signals_{};
};

}  // namespace berth
