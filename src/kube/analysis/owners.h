#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/admission/ownership.h"

namespace berth::kube {

// owner_reference() of many pods, looked up once for each controller.
class Owners {
 public:
  explicit Owners(const Catalog& catalog) : catalog_(catalog) {}

  // It lasts until the next call.
  const std::string& of(const Pod& pod) {
    if (pod.controller.empty() || pod.is_static) return own_ = owner_reference(catalog_, pod);
    std::string& owner = known_[{pod.ns, pod.controller}];
    if (owner.empty()) owner = owner_reference(catalog_, pod);
    return owner;
  }

 private:
  const Catalog& catalog_;
  absl::flat_hash_map<std::pair<Symbol, Interned<Controller>>, std::string> known_;
  std::string own_;
};

}  // namespace berth::kube
