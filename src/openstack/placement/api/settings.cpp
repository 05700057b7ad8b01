#include "openstack/placement/api/settings.h"

#include <algorithm>

namespace berth::placement {

ApiSettings read_api_settings(const openstack::ConfigFile& config) {
  ApiSettings settings;
  settings.policy = read_policy(config);
  const openstack::ConfigSection placement = config["placement"];
  settings.search.shuffle = placement.boolean("randomize_allocation_candidates").value_or(false);
  // Placement counts after it has added a candidate, so 0 leaves one.
  if (const auto most = placement.integer("max_allocation_candidates"); most >= 0) {
    settings.search.limit = static_cast<std::size_t>(std::clamp<std::int64_t>(*most, 1, INT32_MAX));
    settings.search.max_candidates =
        std::max(settings.search.max_candidates, settings.search.limit);
  }
  if (const auto project = placement.text("incomplete_consumer_project_id")) {
    settings.incomplete_project = Symbol(*project);
  }
  if (const auto user = placement.text("incomplete_consumer_user_id")) {
    settings.incomplete_user = Symbol(*user);
  }
  settings.trust_proxy =
      config["oslo_middleware"].boolean("enable_proxy_headers_parsing").value_or(false);
  if (const auto origins = config["cors"].list("allowed_origin")) {
    settings.allowed_origins = *origins;
  }
  return settings;
}

}  // namespace berth::placement
