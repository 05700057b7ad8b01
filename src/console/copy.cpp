#include "console/copy.h"

#include <algorithm>

namespace berth::console {
namespace {

template <typename T>
void copy_kind(const kube::Catalog& from, kube::Catalog& to) {
  for (const auto& [name, object] : from.all<T>()) to.put(object);
}

// They are numbered afresh, so that any workload that is read later comes after them all.
template <>
void copy_kind<kube::Workload>(const kube::Catalog& from, kube::Catalog& to) {
  std::vector<kube::Workload> workloads;
  for (const auto& [name, workload] : from.all<kube::Workload>()) workloads.push_back(workload);
  std::ranges::stable_sort(workloads, {}, &kube::Workload::position);
  for (kube::Workload& workload : workloads) {
    workload.position.second = to.revision<kube::Workload>();
    to.put(std::move(workload));
  }
}

template <typename... Kinds>
void copy_kinds(const kube::Catalog& from, kube::Catalog& to,
                std::type_identity<std::variant<Kinds...>>) {
  (copy_kind<Kinds>(from, to), ...);
}

kube::Inventory without_nodes(const kube::PodTable& pods, const kube::Catalog& catalog) {
  kube::Inventory copy;
  pods.for_each([&](kube::PodId, const kube::Pod& pod) { copy.pods.put(pod); });
  copy_kinds(catalog, copy.catalog, std::type_identity<kube::Object>());
  return copy;
}

}  // namespace

kube::Inventory copy_of(const kube::Inventory& inventory) {
  kube::Inventory copy = without_nodes(inventory.pods, inventory.catalog);
  copy.nodes = inventory.nodes;
  copy.knows_storage = inventory.knows_storage;
  return copy;
}

kube::Inventory inventory_of(const kube::Cluster& cluster) {
  kube::Inventory copy = without_nodes(cluster.pods(), cluster.catalog());
  for (const HostId host : cluster.nodes()) copy.nodes.push_back(cluster.node(host));
  copy.knows_storage = cluster.knows_storage();
  return copy;
}

kube::Config profiles_of(const kube::Config& config) {
  kube::Config copy;
  for (const kube::Profile& each : config.profiles) copy.profiles.emplace_back(each.settings());
  return copy;
}

}  // namespace berth::console
