#pragma once

#include "kube/live/device_binder.h"
#include "kube/live/volume_binder.h"

namespace berth::kube {

// Keeps assumed pods from their bindings until their volumes and their devices are ready.
class PreBinder {
 public:
  // Called with nullopt once all is ready, or with the reason why it never will be.
  using Done = std::function<void(const SharedPendingPod&, std::optional<std::string>)>;

  // `freed` is called when devices have become free in the books.
  PreBinder(Cluster& cluster, Outbox& outbox, const Now& now, std::function<void()> freed,
            Done done)
      : volumes_(cluster, outbox, now),
        devices_(cluster, outbox, now, std::move(freed)),
        done_(std::move(done)) {}

  VolumeBinder& volumes() { return volumes_; }
  DeviceBinder& devices() { return devices_; }
  const DeviceBinder& devices() const { return devices_; }

  // Takes over the committed reservations that the API server is to hold: from here on it says
  // whether they stand. Returns whether the pod has to wait.
  bool start(const SharedPendingPod& pending, std::vector<Reservation>& reservations);
  // Ends the waits that the books show to be over.
  void review();
  // The pod will not be bound by this decision, so its devices are taken back.
  void withdraw(const PendingPod& pending);
  // The pod has left, and what has been written for it stays. Returns whether it waited for
  // volumes.
  bool forget(const PendingPod& pending);
  // Fails every wait, but takes nothing back: the next leader may be building on it.
  void stand_down(const std::string& why);

 private:
  void end_wait(const SharedPendingPod& pending, std::optional<std::string> failure);

  VolumeBinder volumes_;
  DeviceBinder devices_;
  Done done_;
  std::map<PodId, SharedPendingPod> waiting_;
};

}  // namespace berth::kube
