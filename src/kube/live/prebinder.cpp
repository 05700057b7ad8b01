#include "kube/live/prebinder.h"

namespace berth::kube {

bool PreBinder::start(const SharedPendingPod& pending, std::vector<Reservation>& reservations) {
  const bool has_volumes = volumes_.start(*pending, reservations);
  const bool has_devices = devices_.start(pending, reservations);
  if (has_volumes || has_devices) waiting_[pending->id] = pending;
  return has_volumes || has_devices;
}

void PreBinder::review() {
  devices_.review();
  for (auto next = waiting_.begin(); next != waiting_.end();) {
    const SharedPendingPod pending = (next++)->second;
    Progress volumes = volumes_.progress(*pending);
    Progress devices = devices_.progress(*pending);
    if (volumes.failure || devices.failure || (volumes.is_done && devices.is_done)) {
      end_wait(pending, std::move(volumes.failure ? volumes.failure : devices.failure));
    }
  }
}

void PreBinder::end_wait(const SharedPendingPod& pending, std::optional<std::string> failure) {
  waiting_.erase(pending->id);
  volumes_.cancel(*pending);
  done_(pending, std::move(failure));
}

void PreBinder::withdraw(const PendingPod& pending) { devices_.withdraw(pending); }

bool PreBinder::forget(const PendingPod& pending) {
  waiting_.erase(pending.id);
  devices_.forget(pending);
  return volumes_.cancel(pending);
}

void PreBinder::stand_down(const std::string& why) {
  devices_.stand_down();
  for (const auto& [id, pending] : std::exchange(waiting_, {})) end_wait(pending, why);
}

}  // namespace berth::kube
