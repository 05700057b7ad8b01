#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "openstack/nova_live/endpoints.h"
#include "openstack/nova_live/request_spec.h"

namespace berth::nova {

// The prefilter that keeps a server to the hosts that its networks' segments reach. Any thread may
// use it.
class RoutedNetworks {
 public:
  explicit RoutedNetworks(const openstack::ConfigFile& nova_conf);
  static std::optional<RoutedNetworks> if_enabled(const openstack::ConfigFile& nova_conf);

  // Returns why no host can do, if that is so. Throws ServerError.
  std::optional<std::string> apply(RequestSpec& spec, placement::Client& placement);

 private:
  std::set<std::string> segments_of(const RequestedNetwork& requested);
  Value ask(const std::string& path, JsonParser& parser);

  Endpoint neutron_;
  std::mutex mutex_;
  std::string url_;
};

}  // namespace berth::nova
