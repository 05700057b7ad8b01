#pragma once

#include "http/server.h"
#include "kube/live/guard/lookout.h"
#include "kube/live/guard/registration.h"
#include "kube/live/live_scheduler.h"

namespace berth::kube {

// The admission webhook through which every claim to a node's room reaches the books. Whatever it
// cannot decide in time goes through. Any thread may use it.
class Guard {
 public:
  // Throws InputError. The scheduler must outlive it.
  Guard(Registration::Settings settings, const Access& access, LiveScheduler& scheduler);

  // Gives the API server's requests workers and a certificate of their own. This must outlive the
  // server.
  void prepare(http::ServerOptions& options);
  // Only the API server and the replicas know such a path.
  bool is_for_it(const http::Request& request) const {
    return request.method == "POST" && registration_.is_secret(request.path());
  }
  // It does not throw, as a server would then log the path.
  http::Response answer(const http::Request& request);

 private:
  std::optional<http::Response> answer_at_once(const http::Request& request);
  http::Response respond(const RoomRequest& request, const Ruling& ruling, Clock::time_point start);
  Ruling rule_on(const RoomRequest& request);
  std::optional<Ruling> fence(const RoomRequest& request, bool leads) const;
  std::optional<http::Response> pass_on(const http::Request& request) const;

  LiveScheduler& scheduler_;
  std::string host_;
  // For answer_at_once(), which only one thread calls.
  JsonParser quick_parser_;
  Lookout lookout_;
  Registration registration_;
};

}  // namespace berth::kube
