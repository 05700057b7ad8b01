#pragma once

#include <optional>
#include <string>

#include "openstack/nova/input/input.h"
#include "openstack/nova_live/endpoints.h"
#include "openstack/nova_live/live_cloud.h"

namespace berth::nova {

// One question from the command line to a live cloud. It throws InputError and ServerError.
class Inquiry {
 public:
  // The file must outlive it.
  Inquiry(const openstack::ConfigFile& nova_conf, Input::Warn warn);

  // Call either ask() or ask_again() first: each reads the cloud. ask() takes the request and the
  // options of the input. It looks up in the cloud a flavor that the input only names.
  void ask(Input input);
  // Takes the request that Nova keeps for a server. Returns the server's state, in words.
  std::string ask_again(const std::string& server);

  LiveCloud& cloud() { return cloud_.value(); }
  placement::Client& placement();

 private:
  void read_cloud(Config config, RequestSpec spec);

  const openstack::ConfigFile& nova_conf_;
  const Input::Warn warn_;
  const DatabaseUrls urls_;
  Databases databases_;
  std::optional<LiveCloud> cloud_;
  std::optional<PlacementAccess> placement_;
};

}  // namespace berth::nova
