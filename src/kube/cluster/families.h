#pragma once

#include <absl/container/flat_hash_map.h>

#include <tuple>

#include "kube/cluster/change.h"
#include "kube/cluster/selector_index.h"

namespace berth::kube {

// A pod's family is the pods that share all of its Services and its controller. By default,
// kube-scheduler spreads a family.
class Families {
 public:
  explicit Families(const Catalog& catalog) : catalog_(catalog) {}

  void follow(const Change& change);
  // Empty for a pod that has neither.
  Interned<PodQuery> of(const Pod& pod);

 private:
  Interned<PodQuery> work_out(const Pod& pod) const;

  const Catalog& catalog_;
  std::optional<SelectorIndex<Service>> services_;
  absl::flat_hash_map<std::tuple<Symbol, Interned<Labels>, Interned<Controller>>,
                      Interned<PodQuery>>
      known_;
};

}  // namespace berth::kube
