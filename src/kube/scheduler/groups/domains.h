#pragma once

#include "kube/cluster/view.h"

namespace berth::kube {

// A Confinement, in terms of the nodes' labels.
struct Levels {
  Levels() = default;
  Levels(const Confinement& confinement, const Catalog& catalog);

  // The widest first. A domain is the nodes that agree in its level and in all wider ones.
  std::vector<Symbol> labels;
  // The narrowest level that is asked for. Narrower ones only keep the pods close within it.
  std::size_t wanted = 0;
  std::optional<std::size_t> required;
  // The required level is one of a topology that the input lacks.
  bool is_unknown = false;

  bool empty() const { return labels.empty(); }
  bool operator==(const Levels&) const = default;
};

// Some hosts, sorted into the domains of one level. A host that lacks a label is in none.
class Domains {
 public:
  using Hosts = std::span<const HostId>;

  // Without labels, all of the hosts are one domain.
  Domains(NodeIndex& nodes, Hosts hosts, std::span<const Symbol> labels);

  std::size_t size() const { return starts_.size() - 1; }
  // Never empty. The domains are in the order of their first hosts.
  Hosts operator[](std::size_t i) const {
    return Hosts(hosts_).subspan(starts_[i], starts_[i + 1] - starts_[i]);
  }

 private:
  std::vector<HostId> hosts_;
  std::vector<std::size_t> starts_;
};

// Whether both nodes have all of the labels, with the same values.
bool share_domain(const Node& a, const Node& b, std::span<const Symbol> labels);

std::vector<HostId> list_of(const HostSet& hosts);
HostSet set_of(std::span<const HostId> hosts, std::size_t width);

}  // namespace berth::kube
