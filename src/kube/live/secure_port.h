#pragma once

#include "kube/live/doorkeeper.h"
#include "kube/live/guard/guard.h"

namespace berth::kube {

// Answers a request to the scheduler's own port, from any thread.
http::Response answer_at_secure_port(const http::Request& request, LiveScheduler& scheduler,
                                     Doorkeeper& doorkeeper, Guard* guard);

}  // namespace berth::kube
