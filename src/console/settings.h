#pragma once

#include <optional>

#include "kube/scheduler/config.h"

namespace berth::console {

// What a command takes from its flags, besides the objects.
struct Settings {
  kube::ConfigFile config;
  Symbol default_namespace;
  // If not the newest time in the input.
  std::optional<Timestamp> now;
};

}  // namespace berth::console
