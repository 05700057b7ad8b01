#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/analysis/root_cause.h"
#include "kube/rules/device_shortage.h"

// The root causes that lie in devices and their claims.

namespace berth::kube {

// Of a pod that is held before the queue. nullopt if all of its claims can be used.
std::optional<RootCause> cause_of_hold(const Pod& pod, const Catalog& catalog);
// Of a pod that no node is asked about, or whose attempt ends in an error. nullopt if that is not
// the doing of its claims.
std::optional<RootCause> cause_of_device_refusal(const Pod& pod, const Refusal& refusal,
                                                 const Cluster& cluster);

// Tells the nodes whose devices are only in use from those that could never serve a pod. The books
// must stay as they are while it is in use.
class DeviceCauses {
 public:
  explicit DeviceCauses(View& view) : view_(view) {}

  // Of the hosts that cannot allocate the pod's claims, those that could if other pods left.
  HostSet busy_among(const HostSet& hosts, const Pod& pod);
  // These are for some of those hosts: ones that are not busy, and ones that are.
  RootCause of_unsuitable(const HostSet& hosts, const Pod& pod);
  RootCause of_busy(const HostSet& hosts, const Pod& pod);

 private:
  // What is kept of a shortage, for each host.
  struct Note {
    std::optional<DeviceShortage::Kind> kind;
    bool is_passing = false;
    std::int16_t matching = 0;
    std::int16_t usable = 0;
  };

  // With an entry for each of the hosts.
  const std::vector<Note>& notes_on(const HostSet& hosts, const Pod& pod);

  View& view_;
  // Replicas differ in the names of their claims, and so are told apart by what those ask for.
  absl::flat_hash_map<std::vector<Interned<DeviceClaimSpec>>, std::vector<Note>> notes_;
};

}  // namespace berth::kube
