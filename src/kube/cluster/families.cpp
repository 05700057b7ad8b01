#include "kube/cluster/families.h"

#include "base/intern.h"

namespace berth::kube {

void Families::follow(const Change& change) {
  if (change.is_of<Service>()) knows_services_ = false;
  if ((change.is_of<Service>() || change.is_of<Workload>()) && !known_.empty()) known_.clear();
}

Interned<PodQuery> Families::of(const Pod& pod) {
  constexpr std::size_t kMostKnown = 1 << 16;
  if (catalog_.all<Service>().empty() && pod.controller.empty()) return {};
  if (!std::exchange(knows_services_, true)) {
    services_.clear();
    for (const auto& [name, service] : catalog_.all<Service>()) {
      if (service.selector.empty()) continue;
      const auto& [key, value] = *service.selector.begin();
      services_[{name.ns, key, value}].push_back(&service);
    }
  }
  if (known_.size() == kMostKnown) known_.clear();
  const auto [entry, added] = known_.try_emplace({pod.ns, pod.labels, pod.controller});
  if (added) entry->second = work_out(pod);
  return entry->second;
}

Interned<PodQuery> Families::work_out(const Pod& pod) const {
  Labels shared;
  for (const auto& [key, value] : *pod.labels) {
    const auto candidates = services_.find({pod.ns, key, value});
    if (candidates == services_.end()) continue;
    for (const Service* service : candidates->second) {
      if (!pod.labels->includes(service->selector)) continue;
      for (const auto& label : service->selector) shared.set(label.first, label.second);
    }
  }
  Selector selector = Selector::from_labels(shared);
  const Workload* owner = catalog_.find(pod.ns, *pod.controller);
  if (owner != nullptr &&
      (owner->kind == WorkloadKind::kReplicaSet || owner->kind == WorkloadKind::kStatefulSet ||
       owner->kind == WorkloadKind::kReplicationController)) {
    for (const Requirement& requirement : owner->selector.requirements) {
      selector.require(requirement);
    }
  }
  if (selector.empty()) return {};
  return intern(PodQuery{std::move(selector), {pod.ns}});
}

}  // namespace berth::kube
