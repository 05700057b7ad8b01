#include "kube/analysis/what_if/growth/successors.h"

#include <algorithm>

namespace berth::kube::what_if {

Successors::Successors(const Cluster& cluster, const NodeChoice& onto)
    : cluster_(cluster),
      blueprints_(cluster),
      type_(onto.types.empty() ? nullptr : &onto.types[0]) {
  if (type_ != nullptr && !type_->like.empty()) {
    copy_ = blueprints_.copy_of(onto.original_of(*type_, cluster), *type_);
  }
}

Symbol Successors::name() const {
  if (type_ == nullptr) return {};
  return type_->name == type_->like ? copy_->node.name : type_->name;
}

Blueprint Successors::of(HostId host) const {
  const Node& node = cluster_.node(host);
  if (type_ == nullptr) return blueprints_.copy_of(node);
  Blueprint next = copy_ ? *copy_ : blueprints_.of_type(*type_, &node);
  const std::vector<Symbol>& zones = type_->zones;
  const Symbol* own = node.labels.find(kZoneLabel);
  if (own != nullptr && (zones.empty() || std::ranges::count(zones, *own) != 0)) {
    if (type_->labels.find(kZoneLabel) == nullptr) blueprints_.move_to(next, *own);
  } else if (!zones.empty()) {
    blueprints_.move_to(next, zones[index(host) % zones.size()]);
  }
  if (!copy_) {
    blueprints_.complete(next);
    next.fixtures = blueprints_.copy_of(node).fixtures;
  }
  return next;
}

}  // namespace berth::kube::what_if
