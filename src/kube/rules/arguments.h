#pragma once

#include <chrono>
#include <initializer_list>
#include <limits>
#include <vector>

#include "kube/model/decode.h"
#include "ledger/kernels.h"

// For reading a KubeSchedulerConfiguration. All of these throw InputError, naming the field.

namespace berth::kube {

inline constexpr std::int64_t kMostInt = std::numeric_limits<std::int32_t>::max();

// As expect_fields(), for a plugin's `args`, which may also state their apiVersion and kind.
void expect_arguments(Value args, std::initializer_list<std::string_view> known);
std::int64_t decode_between(Value number, std::int64_t least, std::int64_t most,
                            std::int64_t absent);
// As in 30s, and at most a day. Zero is as good as absent.
std::chrono::milliseconds decode_duration(Value text, std::chrono::milliseconds absent);
// A `shape`, with its scores out of 100.
std::vector<CurvePoint> decode_curve(Value shape);

}  // namespace berth::kube
