#pragma once

#include <initializer_list>
#include <limits>

#include "document/value.h"
#include "kube/scheduler/profile.h"

// The parts of a KubeSchedulerConfiguration.

namespace berth::kube {

inline constexpr std::int64_t kMostInt = std::numeric_limits<std::int32_t>::max();

// Throws InputError at the first field that is not among those known.
void expect_fields(Value object, std::initializer_list<std::string_view> known);
std::int64_t decode_between(Value number, std::int64_t least, std::int64_t most,
                            std::int64_t absent);
Plugin decode_plugin(Value name);

// `plugins`, merged with the default sets.
void decode_plugin_sets(Value plugins, ProfileSettings& settings);
// One entry of `pluginConfig`.
void decode_plugin_args(Value entry, ProfileSettings& settings);

}  // namespace berth::kube
