#pragma once

#include <csignal>
#include <functional>

namespace berth {

// Turns SIGTERM and SIGINT into something to wait for. Make it before any thread starts, as threads
// inherit its signal mask. It also ignores SIGPIPE, which libraries raise on a closed socket.
class StopSignal {
 public:
  StopSignal();

  // Meanwhile, each SIGUSR1 calls `report`, if there is one.
  void wait(const std::function<void()>& report = {}) const;

 private:
  sigset_t signals_{};
};

}  // namespace berth
