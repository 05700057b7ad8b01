#include "kube/analysis/what_if/upgrade_shares.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace berth::kube::what_if {
namespace {

Share parse_node_share(std::string_view flag, std::string_view text) {
  constexpr std::int64_t kMost = 1'000'000'000;
  const bool is_percent = text.ends_with('%');
  const std::optional<std::int64_t> value =
      parse_integer(text.substr(0, text.size() - (is_percent ? 1 : 0)));
  if (!value || *value < 0) {
    throw InputError(
        fmt::format("{}: \"{}\" is neither a number of nodes nor a percentage", flag, text));
  }
  return {std::min(*value, kMost), is_percent};
}

}  // namespace

UpgradeShares UpgradeShares::parse(std::string_view surge, std::string_view unavailable) {
  const UpgradeShares shares{parse_node_share("--max-surge", surge),
                             parse_node_share("--max-unavailable", unavailable)};
  if (shares.surge.value == 0 && shares.unavailable.value == 0) {
    throw InputError("--max-surge and --max-unavailable must not both be 0");
  }
  return shares;
}

Pace UpgradeShares::of(std::int64_t nodes) const {
  const Pace pace{surge.rounded_up(nodes), unavailable.rounded_down(nodes)};
  return pace.surge == 0 && pace.unavailable == 0 ? Pace{.unavailable = 1} : pace;
}

}  // namespace berth::kube::what_if
