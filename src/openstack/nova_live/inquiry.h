#pragma once

#include <functional>
#include <optional>
#include <string>

#include "openstack/nova/input/input.h"
#include "openstack/nova_live/endpoints.h"
#include "openstack/nova_live/live_cloud.h"

namespace berth::nova {

// One question from the command line to a live cloud. It throws InputError and ServerError.
class Inquiry {
 public:
  using Warn = std::function<void(const std::string&)>;

  // The file must outlive it.
  Inquiry(const openstack::ConfigFile& nova_conf, Warn warn);

  // One of these two reads the cloud. This takes the request and the options of the input, and a
  // flavor that is only named from the cloud.
  void ask(Input input);
  // This takes the request that Nova keeps for a server, and says what has become of that.
  std::string ask_again(const std::string& server);

  LiveCloud& cloud() { return cloud_.value(); }
  placement::Client& placement();

 private:
  void read_cloud(Config config, RequestSpec spec);

  const openstack::ConfigFile& nova_conf_;
  const Warn warn_;
  const DatabaseUrls urls_;
  Databases databases_;
  std::optional<LiveCloud> cloud_;
  std::optional<PlacementAccess> placement_;
};

}  // namespace berth::nova
