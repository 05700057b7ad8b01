#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "openstack/common/config_file.h"
#include "openstack/common/keystone.h"
#include "openstack/placement/client/client.h"

namespace berth::nova {

// Another service, as its section of nova.conf describes it. Any thread may use it. The file must
// outlive it.
class Endpoint {
 public:
  // Throws InputError if the section says too little. Sends nothing yet.
  Endpoint(const openstack::ConfigFile& nova_conf, std::string section, std::string service_type);

  const openstack::AuthOptions& options() const { return options_; }
  // These may ask Keystone, and throw ServerError.
  std::string url();
  http::Response get(const std::string& url);

 private:
  std::string url_in_catalog();

  const std::string section_;
  const std::string service_type_;
  const openstack::AuthOptions options_;
  std::optional<openstack::Keystone> keystone_;
  http::Client http_;
};

// Placement, which is not asked until it is first used. Any thread may use it.
class PlacementAccess {
 public:
  explicit PlacementAccess(const openstack::ConfigFile& nova_conf)
      : endpoint_(nova_conf, "placement", "placement") {}

  // Throws ServerError.
  placement::Client& client();

 private:
  Endpoint endpoint_;
  std::mutex mutex_;
  std::optional<placement::Client> client_;
};

}  // namespace berth::nova
