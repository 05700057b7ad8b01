#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "kube/analysis/situation.h"
#include "random.h"

namespace berth::kube {

// From YAML documents, as the commands read them.
Inventory inventory_from(std::string_view yaml);
std::unique_ptr<Situation> situation_from(std::string_view yaml);
// "default" is the namespace of a name that has none.
PodId pod_named(const Cluster& cluster, std::string_view name);

// Nodes and pods that between them use every rule, with few enough labels and little enough room
// that the rules often bite.
class RandomCluster {
 public:
  explicit RandomCluster(std::uint64_t seed) : random_(seed) {}

  Random& random() { return random_; }

  // The same number gives the same name, and other labels, taints and room each time.
  Node node(std::size_t number);
  // Waiting, under a new name, and a replica of one of a few controllers.
  Pod pod();
  // With as many of the pods bound as found a node at the first try.
  Inventory inventory(std::size_t nodes, std::size_t pods);

 private:
  Interned<PodSpec> spec(const Symbol& ns, const Symbol& app);
  Interned<PodQuery> query(const Symbol& ns, const Symbol& app);
  Symbol topology_key();

  Random random_;
  std::vector<Pod> models_;
  std::size_t serial_ = 0;
};

// Every node, pod and amount, to compare the books before and after.
std::string books_as_text(const Cluster& cluster);

}  // namespace berth::kube
