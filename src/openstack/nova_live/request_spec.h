#pragma once

#include <string>
#include <vector>

#include "document/value.h"
#include "openstack/nova/config.h"
#include "openstack/nova/request.h"

namespace berth::nova {

// One of the two is set.
struct RequestedNetwork {
  std::string port;
  std::string network;
};

// What Nova asks of its scheduler.
struct RequestSpec {
  Request request;
  std::string group_uuid;
  // The only one that the server may go to, if any.
  std::string cell;
  std::vector<RequestedNetwork> networks;
};

// From the object as Nova sends and stores it. Throws InputError, which names the field, for what
// berth cannot evaluate.
RequestSpec read_request_spec(Value primitive, const Config& config);

}  // namespace berth::nova
