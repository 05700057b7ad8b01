#pragma once

#include <string>
#include <vector>

#include "openstack/common/config_file.h"
#include "openstack/placement/api/policy.h"
#include "openstack/placement/cloud/candidates.h"

namespace berth::placement {

struct ApiSettings {
  // The path below which clients find the service, such as `/placement`, with no slash at its end.
  std::string prefix;
  bool tls = false;
  // Whether X-Forwarded-Proto and X-Forwarded-Host say how the client reached us.
  bool trust_proxy = false;
  std::vector<std::string> allowed_origins;

  Policy policy;
  SearchOptions search;
  // For consumers written before 1.8, which name neither.
  Symbol incomplete_project{"00000000-0000-0000-0000-000000000000"};
  Symbol incomplete_user = incomplete_project;
};

// The defaults, with what placement.conf sets.
ApiSettings read_api_settings(const openstack::ConfigFile& config);

}  // namespace berth::placement
