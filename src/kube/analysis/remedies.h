#pragma once

#include "kube/analysis/fix.h"

namespace berth::kube {

// Adds to the fix the least change to the pod, or to the node's cordon, that answers one reason on
// one node. Returns false if there is none. `variant` 1 asks for another way, where there is one.
bool remedy(const Reason& reason, const Pod& original, HostId host, int variant, View& view,
            Fix& fix);

// Takes a cordon off, with the taint that goes with it.
void uncordon(Node& node);

}  // namespace berth::kube
