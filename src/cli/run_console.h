#pragma once

#include <memory>

#include "kube/live/doorkeeper.h"
#include "kube/live/live_scheduler.h"

namespace berth::cli {

// The console on a running scheduler's books, for the callers that may see its other /debug paths.
class RunConsole {
 public:
  // Both must outlive it.
  RunConsole(kube::LiveScheduler& scheduler, kube::Doorkeeper& doorkeeper);
  ~RunConsole();

  static bool is_for_it(const http::Request& request);
  // From any thread.
  http::Response answer(const http::Request& request);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::cli
