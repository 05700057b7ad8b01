#pragma once

#include <memory>
#include <vector>

#include "document/value.h"
#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

struct CustomKind;
class CustomKinds;

// Turns the objects of kinds that are not built in into workloads.
class CustomResources {
 public:
  explicit CustomResources(const Symbol& default_namespace);
  CustomResources(CustomResources&&) noexcept;
  CustomResources& operator=(CustomResources&&) noexcept;
  ~CustomResources();

  CustomResources fork() const;

  // In place of the built-in table, unless it is null. Call it before any object is taken.
  void use(std::shared_ptr<const CustomKinds> kinds);
  void use_table_of(const CustomResources& other);
  const CustomKinds& kinds() const;
  // Null if the table lacks it.
  const CustomKind* kind_of(Value object) const;
  const Symbol& default_namespace() const;

  // Whether it is a new version of an object that workloads() has not seen, and should see first.
  bool would_replace_unseen(Value object) const;
  // Throws InputError if it is a manifest of which the table can make no workload.
  void take(Value object);
  // The workloads that are new or changed since the last call. An object that refers to one that is
  // missing is held back until `is_last`. `with_repeated` takes in those of an object that has come
  // again unchanged.
  std::vector<Workload> workloads(const Catalog& catalog, bool is_last, bool with_repeated);
  // Gives each of those workloads the pods that run for it. Returns what went unchecked.
  std::vector<Unchecked> finish(Inventory& inventory);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace berth::kube
