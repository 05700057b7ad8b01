#pragma once

#include "kube/cluster/cluster.h"

namespace berth::kube {

// For an input that has claims of a cluster, but neither classes nor volumes: adds a class that
// provisions anywhere for each that a new claim may ask for. The stored claims keep their status.
void suppose_storage_classes(Inventory& inventory);

}  // namespace berth::kube
