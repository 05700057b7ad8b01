#pragma once

#include "base/timestamp.h"
#include "kube/client/kubeconfig.h"

namespace berth::kube {

struct ExecCredential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<Timestamp> expires;
};

// Throws ServerError if the plugin fails. No message repeats what it printed on standard output.
ExecCredential run_plugin(const ExecPlugin& plugin);

}  // namespace berth::kube
