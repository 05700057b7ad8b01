#pragma once

#include <functional>

namespace berth::placement {

// Runs the work and waits for it. Once it has taken more than a little processor time, it gives way
// to other threads. Rethrows what it throws.
void run_yielding(const std::function<void()>& work);

}  // namespace berth::placement
