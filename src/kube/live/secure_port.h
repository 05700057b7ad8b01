#pragma once

#include <map>

#include "kube/live/live_scheduler.h"

namespace berth::kube {

// Answers the requests to the scheduler's own port, from any thread. The API server says who a
// caller is and what they may see.
class SecurePort {
 public:
  struct Settings {
    Access authentication;
    Access authorization;
    // Paths for anyone, besides the health checks. One that ends in * is a prefix.
    std::vector<std::string> open_paths;
  };

  SecurePort(LiveScheduler& scheduler, Settings settings);

  http::Response handle(const http::Request& request);

 private:
  http::Response serve(const http::Request& request);
  bool is_open(std::string_view path) const;
  // 200, 401 or 403.
  int check(const std::string& path, const std::string& token);
  int review(const std::string& path, const std::string& token);

  LiveScheduler& scheduler_;
  const std::vector<std::string> open_paths_;
  ApiClient authentication_;
  ApiClient authorization_;

  // Recent reviews, by path and token. They are forgotten all at once.
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, int> reviews_;
  Clock::time_point forget_at_;
};

}  // namespace berth::kube
