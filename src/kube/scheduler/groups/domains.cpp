#include "kube/scheduler/groups/domains.h"

#include <algorithm>
#include <numeric>

namespace berth::kube {
namespace {

// Null if the input has none with the levels that are asked for.
const TopologyLevels* topology_for(const Confinement& confinement, const Catalog& catalog) {
  static const Symbol any_of_kueue = group_key(GroupDialect::kKueue, "");
  for (const auto& [key, topology] : catalog.all<TopologyLevels>()) {
    const bool is_meant =
        key.name == confinement.topology ||
        (confinement.topology == any_of_kueue && topology.dialect == GroupDialect::kKueue);
    const auto has = [&known = topology](const Symbol& level) {
      return level.empty() || known.find(level);
    };
    if (is_meant && has(confinement.required) && has(confinement.preferred)) return &topology;
  }
  return nullptr;
}

}  // namespace

Levels::Levels(const Confinement& confinement, const Catalog& catalog) {
  if (confinement.empty()) return;
  const bool is_required = !confinement.required.empty();
  if (const TopologyLevels* topology = topology_for(confinement, catalog)) {
    for (const TopologyLevels::Level& level : topology->levels) labels.push_back(level.label);
    if (is_required) required = topology->find(confinement.required);
    wanted = required.value_or(0);
    if (!confinement.preferred.empty()) {
      wanted = std::max(wanted, *topology->find(confinement.preferred));
    }
    return;
  }
  // Volcano's tiers are no labels.
  if (confinement.topology == group_key(GroupDialect::kVolcano, kHyperNodeLevels)) {
    is_unknown = is_required;
    return;
  }
  if (is_required) {
    required = 0;
    labels.push_back(confinement.required);
  }
  if (!confinement.preferred.empty() && confinement.preferred != confinement.required) {
    labels.push_back(confinement.preferred);
  }
  wanted = labels.size() - 1;
}

Domains::Domains(NodeIndex& nodes, Hosts hosts, std::span<const Symbol> labels) {
  constexpr std::uint32_t kNone = ~std::uint32_t{0};
  std::vector<std::uint32_t> domain_of(hosts.size());
  std::uint32_t count = hosts.empty() ? 0 : 1;
  for (const Symbol& label : labels) {
    const Topology& topology = nodes.topology(label);
    absl::flat_hash_map<std::pair<std::uint32_t, GroupId>, std::uint32_t> numbers;
    // Neighbours by name are mostly neighbours in the topology too.
    std::pair<std::uint32_t, GroupId> last{kNone, GroupId::kNone};
    std::uint32_t last_number = kNone;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      const std::pair key(domain_of[i], topology.group_of(hosts[i]));
      if (std::exchange(last, key) != key) {
        const bool is_in_none = key.first == kNone || key.second == GroupId::kNone;
        last_number = is_in_none ? kNone : numbers.try_emplace(key, numbers.size()).first->second;
      }
      domain_of[i] = last_number;
    }
    count = static_cast<std::uint32_t>(numbers.size());
  }
  starts_.resize(count + 1);
  for (const std::uint32_t domain : domain_of) {
    if (domain != kNone) ++starts_[domain + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  hosts_.resize(starts_.back());
  std::vector<std::size_t> next = starts_;
  for (std::size_t i = 0; i < hosts.size(); ++i) {
    if (domain_of[i] != kNone) hosts_[next[domain_of[i]]++] = hosts[i];
  }
}

bool share_domain(const Node& a, const Node& b, std::span<const Symbol> labels) {
  return std::ranges::all_of(labels, [&](const Symbol& label) {
    const Symbol* first = a.labels.find(label);
    const Symbol* second = b.labels.find(label);
    return first != nullptr && second != nullptr && *first == *second;
  });
}

std::vector<HostId> list_of(const HostSet& hosts) {
  std::vector<HostId> list;
  list.reserve(hosts.size());
  for (const HostId host : hosts) list.push_back(host);
  return list;
}

HostSet set_of(std::span<const HostId> hosts, std::size_t width) {
  HostSet set(width);
  for (const HostId host : hosts) set.insert(host);
  return set;
}

}  // namespace berth::kube
