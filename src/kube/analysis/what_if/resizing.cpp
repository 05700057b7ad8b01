#include "kube/analysis/what_if/resizing.h"

#include <algorithm>
#include <cmath>

#include "base/intern.h"
#include "kube/admission/limit_range.h"

namespace berth::kube::what_if {
namespace {

constexpr Amount kMebibyte = Amount{1} << 20;

Quantity as_quantity(const ResourceName& resource, Amount amount) {
  return resource == kCpu ? Quantity::from_millis(amount)
                          : Quantity::from_units(amount, Quantity::Notation::kBinary);
}

// To whole millicores or mebibytes.
Amount rounded_up(const ResourceName& resource, double amount) {
  constexpr double kLargest = 1e18;
  const Amount step = resource == kCpu ? 1 : kMebibyte;
  return static_cast<Amount>(std::ceil(std::min(amount, kLargest) / static_cast<double>(step))) *
         step;
}

}  // namespace

// What the samples have under names that the spec lacks counts for its first container.
Amounts Resizing::peak_of(const PodSpec& spec, const Container& container) const {
  const auto first = std::ranges::find(spec.containers, Container::Role::kApp, &Container::role);
  Amounts peak;
  for (const auto& [name, used] : usage_.containers) {
    const bool is_stray = std::ranges::count(spec.containers, name, &Container::name) == 0;
    if (name == container.name || (is_stray && container.name == first->name)) {
      peak += used;
      // A sample of no usage at all must still make the result non-empty.
      peak.at(kCpu) += 0;
    }
  }
  return peak;
}

// The least that the namespace's LimitRanges let a container with this limit ask for.
Amount Resizing::floor_of(const ResourceName& resource, const Resources& stated) const {
  Amount floor = 0;
  for (const auto& [name, range] : catalog_.in<LimitRange>(ns_)) {
    for (const LimitRange::Item& item : range.items) {
      if (item.whole_pod) continue;
      floor = std::max(floor, to_amount(resource, item.min[resource]));
      const double ratio = item.max_ratio[resource].approximate_millis() / 1000;
      if (ratio <= 0) continue;
      const auto limit = static_cast<double>(to_amount(resource, stated.limits[resource]));
      floor = std::max(floor, rounded_up(resource, limit / ratio));
    }
  }
  return floor;
}

void Resizing::resize(const ResourceName& resource, Amount peak, Resources& stated) {
  // A container that is idle in every sample still has to start.
  const Amount least = resource == kCpu ? 10 : 16 * kMebibyte;
  const Amount now = to_amount(resource, stated.requests[resource]);
  Amount wanted = rounded_up(resource, static_cast<double>(peak) * (100 + margin_) / 100);
  wanted = std::max({wanted, std::min(least, now), peak});
  if (autoscaled_.contains(Symbol(resource.str())) && (resource == kCpu || peak <= now)) {
    if (wanted != now) {
      notes_.insert(resource.str() + " stays, since its autoscaler goes by a share of that");
    }
    return;
  }
  if (const Amount floor = floor_of(resource, stated); wanted < floor) {
    wanted = floor;
    notes_.insert("a LimitRange allows no less " + resource.str());
  }
  const Quantity* limit = stated.limits.find(resource);
  if (limit != nullptr && !limit->is_zero() && wanted > to_amount(resource, *limit)) {
    notes_.insert("its limit of " + resource.str() + " is below usage plus the margin");
    if (resource == kMemory && peak > to_amount(resource, *limit)) {
      stated.limits.at(resource) = as_quantity(resource, wanted);
    }
    wanted = to_amount(resource, stated.limits[resource]);
  }
  if (wanted != now) stated.requests.at(resource) = as_quantity(resource, wanted);
}

Interned<PodSpec> Resizing::resized(const Interned<PodSpec>& spec) {
  // The pods of a StatefulSet or a DaemonSet each have a spec of their own.
  constexpr std::size_t kMostKnown = 8;
  for (const auto& [before, after] : known_) {
    if (before == spec) return after;
  }
  Interned<PodSpec> result = respec(spec, [&](PodSpec& changed) {
    changed.resize = {};
    for (Container& container : changed.containers) {
      container.grant = {};
      const Amounts peak = peak_of(*spec, container);
      if (peak.empty() || container.role == Container::Role::kInit) continue;
      for (const ResourceName& resource : {kCpu, kMemory}) {
        resize(resource, peak[resource], container.resources);
      }
    }
    changed.pod_level = edited(changed.pod_level, [&](Resources& whole) {
      for (const ResourceName& resource : {kCpu, kMemory}) {
        if (!whole.requests.has(resource)) continue;
        resize(resource, usage_.peak[resource], whole);
        whole.requests.at(resource) =
            std::max(whole.requests[resource], container_requests(changed)[resource]);
      }
    });
  });
  for (const auto& [resource, limit] : result->pod_level->limits) {
    if (limit.is_zero() || container_requests(*result)[resource] <= limit) continue;
    notes_ = {"it stays as it is, since the whole pod's limit of " + resource.str() +
              " is below usage plus the margin"};
    return spec;
  }
  for (const auto& [name, range] : catalog_.in<LimitRange>(ns_)) {
    if (!check_bounds(range, *result) || check_bounds(range, *spec)) continue;
    notes_ = {"it stays as it is, since the LimitRange " + name.name.str() + " would refuse it"};
    result = spec;
  }
  if (spec->footprint.qos == QosClass::kGuaranteed &&
      result->footprint.qos != spec->footprint.qos) {
    notes_.insert("it would no longer be Guaranteed");
  }
  if (known_.size() < kMostKnown) known_.emplace_back(spec, result);
  return result;
}

}  // namespace berth::kube::what_if
