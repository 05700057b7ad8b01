#include "openstack/nova_live/chore.h"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/log.h"

namespace berth::nova {

std::jthread start_chore(std::string what, std::chrono::seconds pause, std::function<void()> task) {
  return std::jthread(
      [what = std::move(what), pause, task = std::move(task)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any sleeper;
        std::string last_error;
        while (!stop.stop_requested()) {
          try {
            task();
            last_error.clear();
          } catch (const ServerError& error) {
            if (std::exchange(last_error, error.what()) != error.what()) {
              log(LogLevel::kError, fmt::format("{}: {}", what, last_error));
            }
          }
          sleeper.wait_for(lock, stop, pause, [] { return false; });
        }
      });
}

}  // namespace berth::nova
