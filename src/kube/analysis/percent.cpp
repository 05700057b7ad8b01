#include "kube/analysis/percent.h"

#include <fmt/core.h>

namespace berth::kube {

std::string percent(Amount part, Amount whole) {
  if (whole == 0) return "-";
  return fmt::format("{}%", static_cast<std::int64_t>(Sum{part} * 100 / whole));
}

}  // namespace berth::kube
