#pragma once

#include <optional>
#include <string>

#include "kube/analysis/what_if/growth/blueprints.h"

namespace berth::kube::what_if {

// The new node that takes the place of each old one in an upgrade.
class Successors {
 public:
  // `onto` has one type, or none for a copy of each node itself. It must outlive this object.
  Successors(const Cluster& cluster, const NodeChoice& onto);

  // The type's name and its `max`. Both are empty without a type.
  Symbol name() const;
  std::optional<std::int64_t> most() const { return type_ != nullptr ? type_->most : std::nullopt; }
  bool runs_everywhere(const std::string& daemon) const {
    return blueprints_.runs_everywhere(daemon);
  }

  // The new node stays in the old one's zone, where its pods' volumes are, if the type allows that.
  Blueprint of(HostId host) const;

 private:
  const Cluster& cluster_;
  Blueprints blueprints_;
  const NodeType* type_;
  // Set if the type is a copy of a node.
  std::optional<Blueprint> copy_;
};

}  // namespace berth::kube::what_if
