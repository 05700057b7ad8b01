#pragma once

#include <array>
#include <atomic>

#include "kube/client/api_client.h"
#include "kube/live/guard/room_request.h"

namespace berth::kube {

// Reads from the API server what the watch may not have brought yet. Any thread may use it. Its
// calls give up rather than hold up the requests that follow, as those would then go unchecked.
class Lookout {
 public:
  // No more threads than this wait for a pod, and no more for a site.
  static constexpr int kMostWaiting = 32;

  explicit Lookout(const Access& access) : client_(access, std::chrono::seconds(1)) {}

  void seek_pod(const Name& name, FreshLook& look);
  // Null if it could not begin by then.
  std::shared_ptr<const FreshLook::Site> visit(const Symbol& node, Clock::time_point deadline);

 private:
  // Requests about one node share a reading that has begun after they all came.
  struct Post {
    std::timed_mutex mutex;
    Symbol node;
    Clock::time_point begun;
    std::shared_ptr<const FreshLook::Site> site;
  };

  // nullopt if there is no such object. Throws ServerError.
  std::optional<std::string> get(const std::string& path);
  std::shared_ptr<const FreshLook::Site> site_of(const Symbol& node, Clock::time_point deadline);

  ApiClient client_;
  std::array<Post, 4> posts_;
  std::atomic<int> seeking_ = 0;
  std::atomic<int> visiting_ = 0;
};

}  // namespace berth::kube
