#include <algorithm>

#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

// Of a pod's status, or of a container's.
Grant decode_grant(Value status) {
  Grant grant;
  if (const Value allocated = status["allocatedResources"]) {
    grant.allocated = decode_signed_resources(allocated);
  }
  if (const Value resources = status["resources"]) {
    grant.is_reported = true;
    if (resources["requests"]) grant.actuated = decode_signed_resources(resources["requests"]);
  }
  return grant;
}

bool is_as_asked(const Grant& grant, const ResourceList& requests) {
  const auto agrees = [&](const std::optional<ResourceList>& list) {
    return !list || std::ranges::equal(*list, requests, [](const auto& one, const auto& other) {
      return one.resource == other.resource && one.value == other.value;
    });
  };
  return agrees(grant.allocated) && agrees(grant.actuated);
}

bool is_within(const Grant& grant, const Amounts& requests) {
  const auto fits = [&](const std::optional<ResourceList>& list) {
    return !list || std::ranges::all_of(*list, [&](const auto& each) {
      return to_amount(each.resource, each.value) <= requests[each.resource];
    });
  };
  return fits(grant.allocated) && fits(grant.actuated);
}

// Calls visit(position, grant) for each container that has a status.
template <typename Visit>
void for_each_grant(Value status, const PodSpec& spec, Visit visit) {
  for (const char* field : {"initContainerStatuses", "containerStatuses"}) {
    for (const Value reported : status[field].items()) {
      const std::string_view name = reported["name"].string();
      const auto container = std::ranges::find_if(
          spec.containers, [&](const Container& each) { return each.name == name; });
      if (container == spec.containers.end()) continue;
      visit(container - spec.containers.begin(), decode_grant(reported));
    }
  }
}

}  // namespace

void decode_resize(Value status, bool has_infeasible_condition, Pod& pod) {
  const PodSpec& stated = *pod.spec;
  Resize resize{.is_reported = true,
                .is_infeasible_by_condition = has_infeasible_condition,
                .is_infeasible_by_field = status["resize"].string() == "Infeasible",
                .whole = decode_grant(status)};
  // A pod's own report is compared with its requests before the overhead is added.
  const bool has_grant = resize.whole.allocated || resize.whole.actuated;
  bool differs = resize.is_infeasible_by_condition || resize.is_infeasible_by_field ||
                 !is_within(resize.whole, stated.footprint.requests) ||
                 (has_grant && !stated.overhead.empty());
  for_each_grant(status, stated, [&](std::size_t position, const Grant& grant) {
    differs = differs || !is_as_asked(grant, stated.containers[position].resources.requests);
  });
  if (!differs) return;
  pod.spec = respec(pod.spec, [&](PodSpec& spec) {
    spec.resize = intern(std::move(resize));
    for_each_grant(status, stated, [&](std::size_t position, Grant grant) {
      spec.containers[position].grant = intern(std::move(grant));
    });
  });
}

}  // namespace berth::kube
