#pragma once

#include <memory>
#include <vector>

#include "document/value.h"
#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

class CustomKinds;

// Turns the objects of kinds that are not built in into workloads.
class CustomResources {
 public:
  explicit CustomResources(Symbol default_namespace);
  CustomResources(CustomResources&&) noexcept;
  ~CustomResources();

  // In place of the built-in table. Call it before any object is taken.
  void use(std::shared_ptr<const CustomKinds> kinds);
  const CustomKinds& kinds() const;

  void take(Value object);
  // The workloads that are new or changed since the last call. An object that refers to one that is
  // missing is held back until `is_last`. Throws InputError, naming the object.
  std::vector<Workload> workloads(const Catalog& catalog, bool is_last);
  // Gives each of those workloads the pods that run for it. Returns what went unchecked.
  std::vector<Unchecked> finish(Inventory& inventory);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::kube
