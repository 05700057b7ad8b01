#pragma once

#include <map>

#include "kube/cluster/view.h"

namespace berth::kube {

// The free GPUs that pods like the cluster's own cannot use. Amounts are in thousandths of a GPU.
struct StrandedGpus {
  struct Shape {
    GpuAsk ask;
    // How many pods ask for that, and how many more would fit.
    std::int64_t pods = 0;
    std::int64_t more = 0;
    // What those would leave untouched, on the nodes that such a pod may have.
    std::int64_t stranded = 0;
  };

  std::int64_t total = 0;
  std::int64_t free = 0;
  // On each node, the mean over the shapes that may have it, by how much GPU each asks for in all.
  std::int64_t stranded = 0;
  // By name, of the nodes that have GPUs.
  std::map<std::string, std::int64_t> by_node;
  // The one that asks for the most in all first.
  std::vector<Shape> shapes;
};

StrandedGpus find_stranded_gpus(View& view, std::span<const HostId> hosts);

}  // namespace berth::kube
