#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <thread>

namespace berth::nova {

// A thread that does a task now, and again after each pause, until it is destroyed. A ServerError
// is logged after `what`, but not twice in a row.
std::jthread start_chore(std::string what, std::chrono::seconds pause, std::function<void()> task);

}  // namespace berth::nova
