#include "kube/analysis/listing.h"

#include "base/text.h"

namespace berth::kube {

std::string list_pods(const Cluster& cluster, std::span<const PodId> pods, std::size_t most) {
  std::vector<std::string> names;
  names.reserve(pods.size());
  for (const PodId id : pods) names.push_back(cluster.pod(id).full_name());
  return list_some(names, most);
}

std::string list_nodes(const Cluster& cluster, std::span<const HostId> hosts, std::size_t most) {
  std::vector<std::string> names;
  names.reserve(hosts.size());
  for (const HostId host : hosts) names.push_back(cluster.node(host).name.str());
  return list_some(names, most);
}

}  // namespace berth::kube
