#pragma once

#include "kube/cluster/view.h"

// What keeps a pod from moving to another node.

namespace berth::kube {

// A DaemonSet's pod or a static pod: it never goes to another node.
bool belongs_to_node(const Pod& pod);
// Its replacement would pass the scheduler by, and go to the node that its template names.
bool is_forced(const Catalog& catalog, const Pod& pod);

// What lets the pod onto no other node than this one, in words. Empty if nothing does.
Symbol tie_to(View& view, HostId host, const Pod& pod);

}  // namespace berth::kube
