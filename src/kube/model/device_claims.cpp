#include "kube/model/device_claims.h"

#include <algorithm>

#include "kube/model/pod.h"

namespace berth::kube {

bool DeviceConstraint::covers(const DeviceRequest& request, const DeviceOption& option) const {
  return requests.empty() || std::ranges::any_of(requests, [&](const Symbol& named) {
           return named == request.name || named == option.name;
         });
}

const DeviceOption* DeviceClaimSpec::option_named(const Symbol& name) const {
  for (const DeviceRequest& request : requests) {
    const auto found = std::ranges::find(request.options, name, &DeviceOption::name);
    if (found != request.options.end()) return &*found;
  }
  return nullptr;
}

bool Consumer::is(const Pod& pod) const {
  return is_pod && name == pod.name && (uid.empty() || pod.uid.empty() || uid == pod.uid);
}

bool ResourceClaim::is_reserved_for(const Pod& pod) const {
  return std::ranges::any_of(consumers, [&](const Consumer& each) { return each.is(pod); });
}

bool ResourceClaim::has_no_consumer_but(const Pod& pod) const {
  return std::ranges::all_of(consumers, [&](const Consumer& each) { return each.is(pod); });
}

ResourceClaim ResourceClaim::deallocated() const {
  ResourceClaim free = *this;
  free.allocation.reset();
  free.consumers.clear();
  free.readiness = Readiness::kReady;
  return free;
}

}  // namespace berth::kube
