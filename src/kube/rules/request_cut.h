#pragma once

#include "kube/rules/cure.h"

namespace berth::kube {

// Brings the pod's whole request of a resource down to `most`, by taking from the largest of the
// containers that its owner can edit. Returns false if no request that is worth making would do.
bool cut_request(Cure& cure, const ResourceName& resource, Amount most, const Catalog& catalog);

}  // namespace berth::kube
