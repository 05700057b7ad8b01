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

const ResourceList& held_by(const Container& container) {
  return container.resizing ? *container.held : container.resources.requests;
}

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

void replace(ResourceList& list, const ResourceList& pod_level) {
  for (const auto& [resource, quantity] : pod_level) list.at(resource) = quantity;
}

ResourceList container_limits(const PodSpec& spec) {
  return peak_of(spec, [](const Container& each) -> auto& { return each.resources.limits; });
}

Amount padded_request(const PodSpec& spec, const ResourceName& resource) {
  const ResourceList peak = peak_of(spec, [&](const Container& container) {
    const Quantity* stated = held_by(container).find(resource);
    ResourceList one;
    one.at(resource) = stated != nullptr ? *stated : kPadding[index(resource)];
    return one;
  });
  return std::max<Amount>(to_amount(resource, peak[resource] + (*spec.overhead)[resource]), 0);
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

ResourceList container_requests(const PodSpec& spec) { return peak_of(spec, held_by); }

Resources stated_resources(const PodSpec& spec) {
  Resources total{container_requests(spec), container_limits(spec)};
  replace(total.requests, spec.pod_level->requests);
  replace(total.limits, spec.pod_level->limits);
  return total;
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
    const bool plain = spec.pod_level.empty() &&
                       std::ranges::all_of(spec.containers, [&](const Container& container) {
                         return held_by(container).has(resource);
                       });
    const Amount padded = plain ? request : padded_request(spec, resource);
    const bool spared = !spec.pod_level->requests.empty() && total.requests.has(resource);
    footprint.padded_incoming[index(resource)] = padded;
    footprint.padded[index(resource)] = spared ? request : padded;
  }
  return intern(std::move(spec));
}

std::string request_source(const PodSpec& spec, const ResourceName& resource) {
  if (spec.pod_level->requests.has(resource)) return "pod-level";
  const Quantity peak = container_requests(spec)[resource];
  Quantity running;
  std::vector<std::string> names;
  std::string peak_init;
  for (const Container& container : spec.containers) {
    const Quantity own = held_by(container)[resource];
    if (own.is_zero()) continue;
    if (container.role != Role::kInit) {
      running += own;
      names.push_back(container.name.str());
    } else if (running + own == peak) {
      peak_init = container.name.str();
    }
  }
  return running == peak ? join(names, "+") : "init " + peak_init;
}

}  // namespace berth::kube
