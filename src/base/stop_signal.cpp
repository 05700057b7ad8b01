#include "base/stop_signal.h"

namespace berth {

StopSignal::StopSignal() {
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
}

void StopSignal::wait() const {
  int received = 0;
  sigwait(&signals_, &received);
}

}  // namespace berth
