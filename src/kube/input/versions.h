#pragma once

#include <string>

#include "kube/model/catalog.h"

// Of two objects with one kind and name the later wins. But a manifest does not say all: what
// `kubectl apply` would keep of the earlier one is kept.

namespace berth::kube {

// If the known one `exists` in a cluster, this sets `refusal` for a change that the API server
// would not make.
void carry_over(const Workload& known, Workload& later, bool exists);
// For the other kinds, and for a later one that is a manifest. Returns why the API server would not
// make the change, or nothing.
std::string carry_over(const Catalog& catalog, Object& later);

// Judges by their ReplicaSets whether the stored Deployments have been edited.
void find_edited_deployments(Catalog& catalog);

}  // namespace berth::kube
