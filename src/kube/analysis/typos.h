#pragma once

#include <optional>
#include <string>

#include "kube/cluster/cluster.h"

namespace berth::kube {

// Finds amounts whose unit was probably left out or mistyped.
class Typos {
 public:
  // Among the amounts of bytes alone.
  Typos() = default;
  // Among those of cpu too.
  explicit Typos(const Cluster& cluster);

  // A sentence for each. Empty if there are none.
  std::string in(const PodSpec& spec) const;

 private:
  std::string doubt(const ResourceName& resource, const Quantity& quantity) const;

  std::optional<Quantity> most_cores_;
};

}  // namespace berth::kube
