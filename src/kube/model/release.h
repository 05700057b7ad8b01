#pragma once

#include <map>
#include <string>
#include <vector>

#include "kube/model/pod.h"

namespace berth::kube {

// The objects that are to be applied to a cluster together.
struct Release {
  // The workloads' keys in the catalog, in the order of the input.
  std::vector<Name> workloads;
  // These pods are not in the books.
  std::vector<Pod> pods;
  // The other objects, as in service/shop/web, each with why the API server would refuse it, if
  // known.
  std::map<std::string, std::string> others;
};

}  // namespace berth::kube
