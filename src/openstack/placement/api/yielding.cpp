#include "openstack/placement/api/yielding.h"

#include <pthread.h>
#include <sys/resource.h>
#include <unistd.h>

#include <chrono>
#include <ctime>
#include <future>
#include <thread>

namespace berth::placement {
namespace {

// More than an ordinary search takes, so that a busy machine does not slow those.
constexpr auto kGrace = std::chrono::milliseconds(4);
constexpr int kNiceness = 10;

std::chrono::nanoseconds processor_time(std::jthread& thread) {
  clockid_t clock{};
  timespec time{};
  if (pthread_getcpuclockid(thread.native_handle(), &clock) == 0) clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

// On a thread of its own, because it takes a privilege to raise a priority again.
void run_yielding(const std::function<void()>& work) {
  std::packaged_task<void()> task(work);
  std::future<void> done = task.get_future();
  std::atomic<pid_t> id = 0;
  std::jthread thread([&] {
    id = gettid();
    task();
  });
  while (done.wait_for(kGrace / 2) == std::future_status::timeout) {
    if (id == 0 || processor_time(thread) < kGrace) continue;
    setpriority(PRIO_PROCESS, static_cast<id_t>(id.load()), kNiceness);
    break;
  }
  done.get();
}

}  // namespace berth::placement
