#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <string_view>

#include "http/message.h"

namespace berth::placement {

// The codes that clients branch on.
namespace code {
inline constexpr std::string_view kUndefined = "placement.undefined_code";
inline constexpr std::string_view kConcurrentUpdate = "placement.concurrent_update";
inline constexpr std::string_view kDuplicateName = "placement.duplicate_name";
inline constexpr std::string_view kInventoryInUse = "placement.inventory.inuse";
inline constexpr std::string_view kProviderInUse = "placement.resource_provider.inuse";
inline constexpr std::string_view kProviderIsParent =
    "placement.resource_provider.cannot_delete_parent";
inline constexpr std::string_view kProviderNotFound = "placement.resource_provider.not_found";
inline constexpr std::string_view kDuplicateKey = "placement.query.duplicate_key";
inline constexpr std::string_view kBadValue = "placement.query.bad_value";
inline constexpr std::string_view kMissingValue = "placement.query.missing_value";
}  // namespace code

// An answer of 400 or above. The texts throughout are Placement's, since clients and tests read
// them.
class Refusal : public std::runtime_error {
 public:
  Refusal(int http_status, const std::string& detail)
      : std::runtime_error(detail), status(http_status) {}

  Refusal coded(std::string_view chosen) && {
    code = chosen;
    return std::move(*this);
  }
  // Placement leaves the Vary header out of the errors that its handlers do not catch themselves.
  Refusal without_vary() && {
    varies = false;
    return std::move(*this);
  }

  int status;
  std::string_view code = code::kUndefined;
  bool varies = true;
  http::Headers headers;
};

template <typename... Arguments>
Refusal refusal(int status, fmt::format_string<Arguments...> detail, Arguments&&... arguments) {
  return {status, fmt::format(detail, std::forward<Arguments>(arguments)...)};
}

}  // namespace berth::placement
