#pragma once

#include <string>
#include <vector>

#include "kube/model/node_supply.h"

namespace berth::kube {

// Reads the file of `--types`. Throws InputError with the file, the field and the cause.
std::vector<NodeType> read_node_types(const std::string& path);

}  // namespace berth::kube
