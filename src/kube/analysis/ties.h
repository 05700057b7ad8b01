#pragma once

#include "kube/cluster/view.h"

namespace berth::kube {

// What lets the pod onto no other node than this one, in words. Empty if nothing does.
Symbol tie_to(View& view, HostId host, const Pod& pod);

}  // namespace berth::kube
