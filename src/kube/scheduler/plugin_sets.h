#pragma once

#include <map>

#include "kube/rules/rule.h"

namespace berth::kube {

// A rule, by its place in the registry.
struct WeightedRule {
  std::size_t position;
  Score weight;
};

// Throws InputError if the registry has none of that name.
std::size_t decode_rule_name(Value name);

// A profile's `plugins`, merged with the default sets: for each extension point, what runs there.
std::map<Points, std::vector<WeightedRule>> decode_plugin_sets(Value plugins,
                                                               const Features& features);

}  // namespace berth::kube
