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

struct CopyOptions {
  // Whether to replace the providers that the target has. They are first saved to this new file.
  bool overwrite = false;
  std::string backup_file;
  std::function<void(std::string_view stage)> progress;
};

// Only reads `from`. Throws InputError, having changed no provider, if the source is empty or is
// the target, or if the target lacks a standard name that is in use or cannot be overwritten
// safely. A failure after that is a ServerError that says what state the target is in, and the way
// back.
CopyResult copy_cloud(Client& from, Client& to, const CopyOptions& options);

// The same, from a file that a copy saved.
CopyResult restore_cloud(const std::string& backup_file, Client& to, const CopyOptions& options);

}  // namespace berth::placement
