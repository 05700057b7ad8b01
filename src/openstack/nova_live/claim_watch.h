#pragma once

#include <chrono>
#include <mutex>
#include <string>
#include <vector>

#include "openstack/nova/claim.h"
#include "openstack/nova_live/databases.h"
#include "openstack/nova_live/endpoints.h"

namespace berth::nova {

// Follows each claim until its server has reached the node. An answer can be lost in the broker, or
// come after its caller has given up, and Nova then frees nothing. So a claim is withdrawn once
// Nova's request has failed without the server having got there.
class ClaimWatch {
 public:
  // `placement` must outlive it.
  ClaimWatch(DatabaseUrls urls, PlacementAccess& placement)
      : databases_(std::move(urls)), placement_(placement) {}

  // Any thread may call it.
  void watch(Claim claim, std::string node);
  // Looks at the claims that are due, and calls `on_withdrawn` with the server and the node of each
  // that it withdraws. It throws the last ServerError, if any, when it has tried them all.
  void review(const std::function<void(std::string_view, std::string_view)>& on_withdrawn);

 private:
  using Clock = std::chrono::steady_clock;
  enum class Fate : std::uint8_t { kOpen, kSettled, kUnused };

  struct Watched {
    Claim claim;
    std::string node;
    Clock::time_point made = Clock::now();
    Clock::time_point due;
  };

  Fate fate_of(const Watched& watched);
  void look_later(Watched watched);

  Databases databases_;
  PlacementAccess& placement_;
  std::mutex mutex_;
  std::vector<Watched> watched_;
};

}  // namespace berth::nova
