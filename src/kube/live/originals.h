#pragma once

#include <absl/container/flat_hash_map.h>

#include "kube/client/cluster_watch.h"
#include "kube/scheduler/extender.h"

namespace berth::kube {

// Pods and nodes as the API server has sent them. The books hold only what the rules read, and an
// extender is sent the whole object.
class Originals {
 public:
  // Whether one of the extenders may ever be sent the object.
  static bool is_wanted(std::span<const Extender> extenders, const Decoded& object);

  // Takes the update's JSON, if it has any.
  void keep(Update& update);
  void forget_pod(const std::string& uid) { pods_.erase(uid); }

  // Empty if it is not kept.
  std::string_view node(const Symbol& name) const;
  std::string_view pod(const std::string& uid) const;

 private:
  absl::flat_hash_map<Symbol, std::string> nodes_;
  absl::flat_hash_map<std::string, std::string> pods_;
};

}  // namespace berth::kube
