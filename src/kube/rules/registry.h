#pragma once

#include "kube/rules/rule.h"

namespace berth::kube {

// Every rule, in the order of kube-scheduler's default profile. A program that is built on berth
// may add its own at the end, before it reads a configuration.
std::vector<const RuleInfo*>& registry();

}  // namespace berth::kube
