#include "kube/analysis/typos.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace berth::kube {

Typos::Typos(const Cluster& cluster) {
  constexpr std::int64_t kManyCores = 50;
  Amount largest = 0;
  for (const HostId host : cluster.nodes()) {
    largest = std::max(largest, cluster.node(host).capacity[kCpu]);
  }
  most_cores_ = std::max(Quantity::from_millis(largest), Quantity::from_units(kManyCores - 1));
}

std::string Typos::in(const PodSpec& spec) const {
  std::vector<std::string> found;
  const auto look = [&](const Resources& resources, const Symbol& container) {
    for (const ResourceList* list : {&resources.requests, &resources.limits}) {
      for (const auto& [resource, quantity] : *list) {
        const std::string meaning = doubt(resource, quantity);
        if (meaning.empty()) continue;
        std::string text = fmt::format(
            "{} has {}: {}, {}", container.empty() ? "The pod" : "The container " + container.str(),
            resource.str(), quantity.str(), meaning);
        if (std::ranges::count(found, text) == 0) found.push_back(std::move(text));
      }
    }
  };
  for (const Container& container : spec.containers) look(container.resources, container.name);
  look(*spec.pod_level, {});
  return join(found, " ");
}

std::string Typos::doubt(const ResourceName& resource, const Quantity& quantity) const {
  static const Quantity fewest_bytes = Quantity::from_units(64 << 10);
  if (resource == kCpu && most_cores_ && quantity > *most_cores_) {
    return "which is whole cores, more than any node has.";
  }
  if ((resource != kMemory && resource != kEphemeralStorage) || quantity.is_zero() ||
      quantity >= fewest_bytes) {
    return "";
  }
  return quantity.is_whole() ? fmt::format("which is just {}.", counted(quantity.units(), "byte"))
                             : "which is thousandths of a byte.";
}

}  // namespace berth::kube
