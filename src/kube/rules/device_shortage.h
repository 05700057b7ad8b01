#pragma once

#include "kube/cluster/pod_claims.h"
#include "kube/rules/reason.h"

// Why a node cannot allocate a pod's claims. The allocator only says that it cannot.

namespace berth::kube {

// A claim that needs devices, and what its user has written.
struct DeviceDemand {
  // It has no name if it stands for the pod's extended resources.
  Name claim;
  // Empty unless the claim was made of one.
  Symbol claim_template;
  Interned<DeviceClaimSpec> spec;

  bool is_extended() const { return claim.name.empty(); }
  // As in "the ResourceClaimTemplate ml/gpu".
  std::string source() const;
};
using DeviceDemands = std::vector<DeviceDemand>;

// Without a host, with every extended resource that some class offers. Of a pod that has a node,
// those that it would have if it were placed afresh.
DeviceDemands demands_of(const Cluster& cluster, const Pod& pod, std::optional<HostId> host);
// Empty if every class that the demands name exists. can_allocate() and the functions that find or
// describe a shortage require that.
Symbol missing_class(const Catalog& catalog, const DeviceDemands& demands);
bool can_allocate(const DeviceDemands& demands, HostId host, View& view);
// Whether the pod needs devices that the node cannot give it now.
bool lacks_devices_on(const Pod& pod, HostId host, View& view);

// A device, as it is offered to one node.
struct OfferedDevice {
  HostId host;
  const PoolOffer& offer;
  const DeviceShelf& shelf;
  const DeviceUnit& unit;

  const Symbol& driver() const { return shelf.slice.driver; }
  // As the allocator's, but the selectors come first: a device that nobody asks for is not blamed.
  Sifting sift(const DeviceOption& option, View& view) const;
};

template <typename Visit>
void for_each_device(View& view, HostId host, Visit visit) {
  for (const PoolOffer& offer : view.devices().offers_to(host)) {
    for (const DeviceShelf* shelf : offer.shelves) {
      for (const DeviceUnit& unit : shelf->units) visit(OfferedDevice{host, offer, *shelf, unit});
    }
  }
}

// Those of the device's taints that keep the option off.
Taints untolerated_taints(const DeviceOption& option, const DeviceUnit& unit);
// A toleration would get a pod the device, but not one that works.
bool marks_a_broken_device(const Taint& taint);
// A selector without the line breaks of a YAML block.
std::string in_one_line(const Symbol& expression);
// As in "matchAttribute: gpu.example.com/numa".
std::string describe(const DeviceConstraint& constraint);

struct DeviceShortage {
  // The later, the nearer the node comes.
  enum class Kind : std::uint8_t {
    kNoDevices,
    kClass,
    kSelector,
    kError,
    kReach,
    kFeature,
    kPool,
    kTooFew,  // Some match, but too few even if all were free.
    kSplit,   // Likewise, within one value of a constraint's attribute.
    kCapacity,
    kTaint,
    kCounters,
    kTaken,
    kConstraint,  // For this and the next, each request could be met by itself.
    kTogether,
  };

  Kind kind = Kind::kNoDevices;
  // Positions of the option that falls short or, if none does by itself, of the largest.
  std::size_t demand = 0;
  std::size_t request = 0;
  std::size_t option = 0;
  // The selector or the constraint, for the kinds that are about one.
  std::size_t which = 0;
  // How many devices the option needs, how many match it, and how many of those it could have now.
  std::int64_t wanted = 0;
  std::int64_t matching = 0;
  std::int64_t usable = 0;
  // It may end when other pods give devices back.
  bool is_passing = false;

  const DeviceOption& option_in(const DeviceDemands& demands) const {
    return demands[demand].spec->requests[request].options[option];
  }
};

// Of one option, taken by itself. nullopt if the node has enough for it.
std::optional<DeviceShortage> shortage_of(const DeviceClaimSpec& spec, const DeviceRequest& request,
                                          const DeviceOption& option, HostId host, View& view);
// The most lasting one, on a node that cannot allocate the demands.
DeviceShortage find_shortage(const DeviceDemands& demands, HostId host, View& view);
DeviceShortage find_shortage(const Obstacle& obstacle);
std::string describe_shortage(const DeviceDemands& demands, HostId host, View& view);

// The details of the rule's causes: of devices that cannot be had, and of a claim that has its
// devices elsewhere.
std::string shortage_detail(const Obstacle& obstacle);
std::string allocation_detail(const Obstacle& obstacle);

inline bool is_about_devices(const Reason& reason) {
  return reason.cause->retry_on == kDevicesChanged;
}
// Whether the node cannot allocate the pod's claims.
inline bool lacks_devices(const Reason& reason) {
  return reason.cause->wording.detail == shortage_detail;
}

}  // namespace berth::kube
