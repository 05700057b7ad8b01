#pragma once

#include <map>
#include <string>
#include <vector>

#include "document/value.h"
#include "kube/cluster/cluster.h"
#include "kube/model/unchecked.h"

namespace berth::kube {

// Holds manifests to the Pod Security Standards, as the API server does by a namespace's label. The
// books keep no security contexts, so this looks at them as they are read.
class PodSecurity {
 public:
  void take(const Workload& workload, Value manifest);
  // There may be very many pods, so one is checked only if the catalog has its namespace already.
  void take(const Pod& pod, Value manifest, const Catalog& catalog);

  // Gives a create_failure to each workload whose pods its namespace does not let in. Returns
  // doubts for the rest: bare pods, custom resources, and workloads on OpenShift.
  std::vector<Unchecked> enforce(Inventory& inventory);

 private:
  // The checks that fail, by the server's names for them.
  struct Breaches {
    std::vector<std::string> of_baseline;
    std::vector<std::string> of_restricted;

    // The server's message, or nothing.
    std::string refusal_at(const Symbol& level) const;
  };

  // By the workload's key.
  std::map<Name, Breaches> breaches_;
  std::vector<Unchecked> doubts_;
};

}  // namespace berth::kube
