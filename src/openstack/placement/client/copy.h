#pragma once

#include <functional>
#include <string>
#include <vector>

#include "openstack/placement/client/client.h"

namespace berth::placement {

struct CopyResult {
  std::size_t providers = 0;
  std::size_t consumers = 0;
  // Between the two services, as read again afterwards. Generations are not compared.
  std::vector<std::string> differences;
};

// Only reads `from`. Throws InputError, having written nothing, if `to` lacks a standard name that
// is in use or, unless it is to be overwritten, holds other providers.
CopyResult copy_cloud(Client& from, Client& to, bool overwrite,
                      const std::function<void(std::string_view stage)>& progress);

}  // namespace berth::placement
