#include "openstack/placement/api/turns.h"

namespace berth::placement {

void Turns::take() {
  std::unique_lock lock(mutex_);
  if (free_ > 0) {
    --free_;
    return;
  }
  Waiter waiter;
  line_.push_back(&waiter);
  waiter.wake.wait(lock, [&] { return waiter.has_turn; });
}

void Turns::give_back() {
  const std::lock_guard lock(mutex_);
  if (line_.empty()) {
    ++free_;
    return;
  }
  line_.front()->has_turn = true;
  line_.front()->wake.notify_one();
  line_.pop_front();
}

}  // namespace berth::placement
