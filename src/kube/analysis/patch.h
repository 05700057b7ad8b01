#pragma once

#include <optional>
#include <string>

#include "kube/analysis/replicas.h"

namespace berth::kube {

// The strategic merge patch, as JSON, that changes the manifest's template from `before` to
// `after`. nullopt if berth does not know the layout of the kind, or if no patch can say it.
std::optional<std::string> patch_for(const Replicas& replicas, const PodTemplate& before,
                                     const PodTemplate& after);

}  // namespace berth::kube
