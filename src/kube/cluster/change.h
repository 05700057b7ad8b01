#pragma once

#include "kube/cluster/pod_table.h"
#include "kube/model/catalog.h"

namespace berth::kube {

// An entry in the cluster's log. It says what to look at again, not what happened.
struct Change {
  enum class Kind : std::uint8_t {
    kNode,
    kPod,      // A pod that holds or is promised room on the host, or did.
    kAmounts,  // Only the host's row of the ledger.
    kObject,   // An object of the catalog.
    kMark,     // Only the marks of such an object: see differ_only_in_marks().
    kPool,     // Which of a pool's devices are held.
  };

  Kind kind;
  // Of an object: its index in Object.
  std::uint8_t type = 0;
  HostId host{};
  PodId pod{};
  // Of an object or a pool: for Cluster::name_in(). A name here would slow every entry down.
  std::uint32_t serial = 0;

  bool is_of_a_host() const { return kind < Kind::kObject; }
  template <typename T>
  bool is_of() const {
    return (kind == Kind::kObject || kind == Kind::kMark) && type == kObjectType<T>;
  }
};

}  // namespace berth::kube
