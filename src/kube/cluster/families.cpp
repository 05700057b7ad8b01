#include "kube/cluster/families.h"

#include "base/intern.h"

namespace berth::kube {

void Families::follow(const Change& change) {
  if (change.is_of<Service>()) services_.reset();
  if ((change.is_of<Service>() || change.is_of<Workload>()) && !known_.empty()) known_.clear();
}

Interned<PodQuery> Families::of(const Pod& pod) {
  constexpr std::size_t kMostKnown = 1 << 16;
  if (catalog_.all<Service>().empty() && pod.controller.empty()) return {};
  if (!services_) {
    services_.emplace();
    for (const auto& [name, service] : catalog_.all<Service>()) {
      if (service.selector.empty()) continue;
      services_->add(name.ns, Selector::from_labels(service.selector), service);
    }
  }
  if (known_.size() == kMostKnown) known_.clear();
  const auto [entry, added] = known_.try_emplace({pod.ns, pod.labels, pod.controller});
  if (added) entry->second = work_out(pod);
  return entry->second;
}

Interned<PodQuery> Families::work_out(const Pod& pod) const {
  Labels shared;
  services_->for_each_candidate(pod.ns, *pod.labels, [&](const Service& service) {
    if (!pod.labels->includes(service.selector)) return;
    for (const auto& [key, value] : service.selector) shared.set(key, value);
  });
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
