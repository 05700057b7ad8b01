#pragma once

#include <string_view>

#include "kube/analysis/what_if/update.h"

namespace berth::kube::what_if {

// The values of --max-surge and --max-unavailable. Each is a number of nodes or a percentage.
struct UpgradeShares {
  Share surge;
  Share unavailable;

  // Throws InputError.
  static UpgradeShares parse(std::string_view surge, std::string_view unavailable);
  Pace of(std::int64_t nodes) const;
};

}  // namespace berth::kube::what_if
