#pragma once

#include "kube/client/api_client.h"
#include "kube/input/custom_kinds.h"

namespace berth::kube {

using CustomVisitor = std::function<void(const CustomKind&, Value object)>;

// Visits the server's objects of each kind that the table reads. A kind that the server lacks is
// passed over. Returns a warning for each that it withholds.
std::vector<std::string> list_custom_resources(ApiClient& client, const CustomKinds& kinds,
                                               const CustomVisitor& visit);

}  // namespace berth::kube
