#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/analysis/scenario.h"
#include "random.h"

namespace berth::kube {

// From YAML documents, as the commands read them.
Inventory inventory_from(std::string_view yaml);
// A scenario with books of its own.
struct Scene {
  explicit Scene(Inventory inventory, Config chosen = default_config())
      : cluster(std::move(inventory)), config(std::move(chosen)) {}

  Cluster cluster;
  const Config config;
  Scenario scenario{cluster, config, std::nullopt};
  Engine& engine = scenario.engine();
};
// "default" is the namespace of a name that has none.
PodId pod_named(const Cluster& cluster, std::string_view name);

// Nodes and pods that between them use every rule, with few enough labels and little enough room
// that the rules often bite.
class RandomCluster {
 public:
  // `negations` is the percentage of pod queries that select every app but one.
  explicit RandomCluster(std::uint64_t seed, std::size_t negations = 10)
      : random_(seed), negations_(negations) {}

  Random& random() { return random_; }

  // The same number gives the same name, and other labels, taints and room each time.
  Node node(std::size_t number);
  // Waiting, under a new name, and a replica of one of a few controllers.
  Pod pod();
  // With as many of the pods bound as found a node at the first try.
  Inventory inventory(std::size_t nodes, std::size_t pods);
  // Mostly not the default: other weights and strategies, and some rules switched off.
  Config config(const Features& features);
  // Of any supported release.
  Features features();
  // Makes or replaces one of a few volumes, claims and other objects of storage.
  Object storage(std::size_t nodes);
  // As pod(), but it mounts some of those claims.
  Pod pod_with_claims();

 private:
  Interned<PodSpec> spec(const Symbol& ns, const Symbol& app);
  Interned<PodQuery> query(const Symbol& ns, const Symbol& app);
  Symbol topology_key();

  Random random_;
  std::size_t negations_;
  std::vector<Pod> models_;
  std::size_t serial_ = 0;
};

// Every node, pod, amount and reservation, to compare the books before and after.
std::string books_as_text(const Cluster& cluster);

}  // namespace berth::kube
