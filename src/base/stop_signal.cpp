#include "base/stop_signal.h"

namespace berth {

StopSignal::StopSignal() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  sigaddset(&signals_, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void StopSignal::wait(const std::function<void()>& report) const {
  int received = 0;
  while (sigwait(&signals_, &received) == 0 && received == SIGUSR1) {
    if (report) report();
  }
}

}  // namespace berth
