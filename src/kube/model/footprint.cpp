// A pod's effective requests and limits, and its QoS class: the one place that adds up containers.

#include <algorithm>

#include "base/intern.h"
#include "base/text.h"
#include "kube/model/pod.h"

namespace berth::kube {
namespace {

using Role = Container::Role;

// What scoring counts for a container that leaves the request unset.
const std::array<Quantity, 2> kPadding{Quantity::from_millis(100), Quantity::from_units(200 << 20)};
constexpr std::array kCompute{kCpu, kMemory};

// Init containers run one at a time, beside the sidecars that started before them; then the other
// containers run together, beside all sidecars.
template <typename Pick>
ResourceList peak_of(const PodSpec& spec, Pick pick) {
  ResourceList running;
  ResourceList peak;
  for (const Container& container : spec.containers) {
    if (container.role != Role::kInit) {
      running += pick(container);
      continue;
    }
    for (const auto& [resource, own] : pick(container)) {
      Quantity& most = peak.at(resource);
      most = std::max(most, own + running[resource]);
    }
  }
  running.raise_to(peak);
  return running;
}

bool is_pod_level(const ResourceName& resource) {
  return resource.is_compute() || is_huge_pages(resource);
}

void replace(ResourceList& list, const ResourceList& pod_level) {
  for (const auto& [resource, quantity] : pod_level) list.at(resource) = quantity;
}

const ResourceList& limits_of(const Container& container) { return container.resources.limits; }
const ResourceList& requests_of(const Container& container) { return container.resources.requests; }

// The most of what is asked for, set aside and in force.
ResourceList most_of(const ResourceList& asked, const Grant& grant, const Resize& resize) {
  ResourceList most = resize.is_infeasible() ? ResourceList() : asked;
  if (grant.actuated && resize.counting.counts_actuated) most.raise_to(*grant.actuated);
  if (grant.allocated && resize.counting.counts_allocated) most.raise_to(*grant.allocated);
  return most;
}

// What a container holds, taken by itself.
ResourceList held_by(const Container& container, const Resize& resize) {
  const Grant& grant = *container.grant;
  const bool can_resize = container.role == Role::kApp ||
                          (container.role == Role::kSidecar && resize.counting.counts_sidecars);
  const bool is_reported =
      resize.counting.counts_actuated ? grant.is_reported : grant.allocated.has_value();
  if (!resize.is_reported || !can_resize || !is_reported) return requests_of(container);
  return most_of(requests_of(container), grant, resize);
}

// What the containers of a pod that is being resized hold. `amend` changes each container's list.
template <typename Amend>
ResourceList peak_while_resized(const PodSpec& spec, Amend amend) {
  const Resize& resize = *spec.resize;
  if (!resize.counting.compares_sums) {
    return peak_of(spec, [&](const Container& each) { return amend(held_by(each, resize)); });
  }
  const auto sum_of = [&](bool actuated) {
    return peak_of(spec, [&](const Container& each) {
      const Grant& grant = *each.grant;
      if (actuated && grant.actuated) return amend(*grant.actuated);
      return amend(
          grant.allocated.value_or(resize.is_infeasible() ? ResourceList() : requests_of(each)));
    });
  };
  const bool has_sums =
      resize.counting.counts_pod_level && resize.whole.allocated && resize.whole.actuated;
  return most_of(peak_of(spec, [&](const Container& each) { return amend(requests_of(each)); }),
                 has_sums ? resize.whole : Grant{true, sum_of(false), sum_of(true)}, resize);
}

// The requests that take the place of the containers' sum.
ResourceList pod_level_requests(const PodSpec& spec) {
  const ResourceList& asked = spec.pod_level->requests;
  const Resize& resize = *spec.resize;
  if (asked.empty() || !resize.counting.counts_pod_level || !resize.whole.is_reported) return asked;
  const ResourceList most = most_of(asked, resize.whole, resize);
  ResourceList held;
  for (const auto& [resource, quantity] : resize.counting.compares_sums ? most : asked) {
    if (is_pod_level(resource)) held.at(resource) = most[resource];
  }
  return held;
}

ResourceList padded(ResourceList requests) {
  for (const ResourceName& resource : kCompute) {
    if (!requests.has(resource)) requests.at(resource) = kPadding[index(resource)];
  }
  return requests;
}

Amount padded_request(const PodSpec& spec, const ResourceName& resource) {
  const ResourceList peak =
      spec.resize.empty()
          ? peak_of(spec, [](const Container& each) { return padded(requests_of(each)); })
          : peak_while_resized(spec, padded);
  return std::max<Amount>(to_amount(resource, peak[resource] + (*spec.overhead)[resource]), 0);
}

// An init container is padded together with the sidecars before it, and no sidecar is added to the
// other containers. Each container is rounded by itself.
Amount padded_without_sidecars(const PodSpec& spec, const ResourceName& resource) {
  const auto amount_of = [&](const ResourceList& requests) {
    return std::max<Amount>(to_amount(resource, padded(requests)[resource]), 0);
  };
  Amount apps = 0;
  Amount peak = 0;
  ResourceList sidecars;
  for (const Container& container : spec.containers) {
    ResourceList own = held_by(container, *spec.resize);
    if (container.role == Role::kApp) {
      apps = saturated_sum(apps, amount_of(own));
      continue;
    }
    own += sidecars;
    peak = std::max(peak, amount_of(own));
    if (container.role == Role::kSidecar) sidecars = own;
  }
  return saturated_sum(std::max(apps, peak), to_amount(resource, (*spec.overhead)[resource]));
}

// Zeros and the overhead play no part. Pod-level resources, if there are any, decide alone.
QosClass qos_of(const PodSpec& spec) {
  bool asks = false;
  bool guaranteed = true;
  const auto consider = [&](const Resources& resources) {
    for (const ResourceName& resource : kCompute) {
      const Quantity request = resources.requests[resource];
      const Quantity limit = resources.limits[resource];
      asks = asks || !request.is_zero() || !limit.is_zero();
      guaranteed = guaranteed && !limit.is_zero() && request == limit;
    }
  };
  if (spec.pod_level.empty()) {
    for (const Container& container : spec.containers) consider(container.resources);
  } else {
    consider(*spec.pod_level);
  }
  if (!asks) return QosClass::kBestEffort;
  return guaranteed ? QosClass::kGuaranteed : QosClass::kBurstable;
}

}  // namespace

ResourceList container_requests(const PodSpec& spec) {
  return spec.resize.empty() ? peak_of(spec, requests_of)
                             : peak_while_resized(spec, [](ResourceList list) { return list; });
}

Resources stated_resources(const PodSpec& spec) {
  Resources total{container_requests(spec), peak_of(spec, limits_of)};
  if (spec.pod_level.empty()) return total;
  replace(total.requests, pod_level_requests(spec));
  replace(total.limits, spec.pod_level->limits);
  return total;
}

Resources with_pod_level_defaults(Resources stated, const PodSpec& spec, bool is_late) {
  if (stated.empty()) return stated;
  const ResourceList limits = peak_of(spec, limits_of);
  for (const auto& [resource, limit] : limits) {
    if (is_huge_pages(resource) && !stated.requests.has(resource) && !stated.limits.has(resource)) {
      stated.limits.at(resource) = limit;
    }
  }
  if (stated.limits.empty() && !is_late) return stated;
  // A request that it lacks is its containers' or, failing that, the limit.
  for (const auto& [resource, request] : peak_of(spec, requests_of)) {
    if (resource.is_compute() && !stated.requests.has(resource)) {
      stated.requests.at(resource) = request;
    }
  }
  stated.requests.fill_from(stated.limits);
  if (!is_late) return stated;
  for (const ResourceList::Entry& request : stated.requests) {
    const bool is_limited = std::ranges::all_of(spec.containers, [&](const Container& each) {
      return limits_of(each).has(request.resource);
    });
    if (is_limited && !stated.limits.has(request.resource)) {
      stated.limits.at(request.resource) = std::max(request.value, limits[request.resource]);
    }
  }
  return stated;
}

Resources charged_resources(const PodSpec& spec) {
  Resources total = stated_resources(spec);
  for (const auto& [resource, quantity] : *spec.overhead) {
    total.requests.at(resource) += quantity;
    if (!total.limits[resource].is_zero()) total.limits.at(resource) += quantity;
  }
  return total;
}

Interned<PodSpec> seal(PodSpec spec) {
  const Resources total = charged_resources(spec);
  Footprint& footprint = spec.footprint;
  footprint.requests = to_amounts(total.requests);
  footprint.limits = to_amounts(total.limits);
  footprint.qos = qos_of(spec);
  for (const ResourceName& resource : kCompute) {
    const Amount request = footprint.requests[resource];
    const bool plain = spec.pod_level.empty() && spec.resize.empty() &&
                       std::ranges::all_of(spec.containers, [&](const Container& container) {
                         return requests_of(container).has(resource);
                       });
    const Amount scored = plain ? request : padded_request(spec, resource);
    const bool spared = !spec.pod_level->requests.empty() && total.requests.has(resource);
    footprint.padded_incoming[index(resource)] = scored;
    footprint.padded[index(resource)] = spared ? request : scored;
  }
  return intern(std::move(spec));
}

std::array<Amount, 2> scored_requests(const PodSpec& spec, const Features& features) {
  const bool is_simple = spec.containers.size() == 1 && spec.overhead.empty();
  if (features.scores_sidecars || is_simple) return spec.footprint.padded;
  return {padded_without_sidecars(spec, kCpu), padded_without_sidecars(spec, kMemory)};
}

std::string request_source(const PodSpec& spec, const ResourceName& resource) {
  if (spec.pod_level->requests.has(resource)) return "pod-level";
  const Quantity peak = container_requests(spec)[resource];
  Quantity running;
  std::vector<std::string> names;
  std::string peak_init;
  for (const Container& container : spec.containers) {
    const Quantity own = held_by(container, *spec.resize)[resource];
    if (own.is_zero()) continue;
    if (container.role != Role::kInit) {
      running += own;
      names.push_back(container.name.str());
    } else if (running + own == peak) {
      peak_init = container.name.str();
    }
  }
  return running == peak || peak_init.empty() ? join(names, "+") : "init " + peak_init;
}

}  // namespace berth::kube
