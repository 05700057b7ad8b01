#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/live/claim_keeper.h"
#include "kube/live/pending_pod.h"
#include "kube/live/progress.h"

namespace berth::kube {

// Gets an assumed pod its devices: it has each of the pod's claims allocated and reserved, and
// waits for the drivers' binding conditions.
class DeviceBinder {
 public:
  DeviceBinder(Cluster& cluster, Outbox& outbox, Now now, std::function<void()> freed)
      : post_{cluster, outbox, std::move(now), std::move(freed)} {}

  void use_api(std::string_view version) { post_.api = version; }
  // Takes the API server's word of a claim into the books.
  void absorb(const ResourceClaim& claim, bool gone, const std::string& version);

  // Takes over the committed reservations that are of device claims. Returns whether the pod has to
  // wait. Either withdraw() or forget() must then follow.
  bool start(const SharedPendingPod& pending, std::vector<Reservation>& reservations);
  Progress progress(const PendingPod& pending);
  // The pod will not be bound by this decision, and what has been written for it is undone.
  void withdraw(const PendingPod& pending) { end(pending, /*takes_back=*/true); }
  void forget(const PendingPod& pending) { end(pending, /*takes_back=*/false); }
  // Carries out one of a failure's releases. The books follow when the watch does.
  void give_up(const PendingPod& pending, const Reservation& release);

  // Repeats the writes that are due.
  void review();
  // Forgets every pod, and writes nothing until resume(). Devices that are in doubt stay held.
  void stand_down();
  void resume() { post_.may_write = true; }
  // Whether a write may yet land.
  bool has_doubts() const;

 private:
  // What the pod's status must say of its extended resources before it is bound.
  struct Notice {
    Symbol claim;
    std::vector<ExtendedClaim::Mapping> mappings;
    bool is_sending = false;
    bool is_written = false;
    // The version of the pod that is known to have been replaced.
    std::string outdated;
    std::string failure;
  };
  struct Wait {
    SharedPendingPod pending;
    std::vector<Name> claims;
    // For the binding conditions.
    Clock::time_point deadline = Clock::time_point::max();
    std::shared_ptr<Notice> notice;
    // Empty if an earlier attempt has made all of its reservations.
    std::string_view plugin;
  };

  ClaimKeeper& keeper_of(const Name& name, const ResourceClaim* stored);
  void end(const PendingPod& pending, bool takes_back);
  std::string clash_of(const Name& name, const PendingPod& pending) const;
  bool deliver(const std::shared_ptr<Notice>& notice, const SharedPendingPod& pending);

  ClaimKeeper::Post post_;
  // The resourceVersion of every claim.
  absl::flat_hash_map<Name, std::string> versions_;
  absl::flat_hash_map<Name, std::shared_ptr<ClaimKeeper>> keepers_;
  absl::flat_hash_map<PodId, Wait> waits_;
};

}  // namespace berth::kube
