#pragma once

#include <absl/container/flat_hash_set.h>

#include <optional>
#include <string>
#include <vector>

#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// Follows which file gave which nodes and pods, to tell when files do not add up to one cluster.
class Provenance {
 public:
  // `is_real` if a server has stored it, or a kubelet has reported on it.
  void take_node(bool is_real) { are_real_.push_back(is_real); }
  void take_pod(PodId id, const Pod& pod);
  // Says so if the file seems to show the same cluster as the earlier ones, at another moment.
  std::optional<Unchecked> end_file(const std::string& name, const Inventory& inventory);
  // Of one -f, which may be many files.
  void end_source();

  // The nodes that may be only templates: written by hand, and either beside real ones or apart
  // from the source that has the most nodes.
  std::vector<Symbol> sketched_nodes(const Inventory& inventory) const;

 private:
  std::int64_t count_vanished(const Inventory& inventory);

  // These follow the inventory's list of nodes.
  std::vector<bool> are_real_;
  std::size_t source_start_ = 0;
  std::pair<std::size_t, std::size_t> largest_source_;
  std::size_t file_start_ = 0;
  absl::flat_hash_set<Symbol> earlier_nodes_;
  std::size_t nodes_filed_ = 0;

  // The pods with lower ids come from earlier files.
  std::size_t first_pod_ = 0;
  // Of this file: the earlier pods that it has too, and the namespaces of its running pods.
  std::vector<PodId> repeated_pods_;
  absl::flat_hash_set<Symbol> namespaces_;
  bool has_said_ = false;
};

}  // namespace berth::kube
