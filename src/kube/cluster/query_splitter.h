#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include "kube/model/affinity.h"

namespace berth::kube {

// When each app keeps away from all others, each has a query that matches nearly every pod. Such a
// query is split into a whole, which they all share, and the few pods that its NotIn leaves out.
class QuerySplitter {
 public:
  struct Parts {
    Interned<PodQuery> whole;
    Interned<PodQuery> exception;
  };

  // Null if the query is to be counted as it is. The answer for a query never changes.
  const Parts* split(const Interned<PodQuery>& query);

 private:
  std::optional<Parts> work_out(const PodQuery& query);

  absl::node_hash_map<Interned<PodQuery>, std::optional<Parts>> known_;
  // How many queries could have each whole.
  absl::flat_hash_map<Interned<PodQuery>, std::size_t> sharers_;
};

}  // namespace berth::kube
