#pragma once

#include "kube/live/elector.h"
#include "kube/scheduler/config.h"

namespace berth::kube {

struct LiveSettings {
  Config config;
  Access access;
  // A rate that is not positive is no limit.
  double qps = 0;
  std::int64_t burst = 1;
  // Without one, it leads from the start.
  std::optional<ElectionSettings> election;
  // Writes nothing, and journals what another scheduler does.
  bool shadow = false;
  std::string decision_log;
  std::chrono::seconds kubelet_hold{};
};

// The running scheduler. The thread that calls run() owns the books and makes every write. Watches
// and the election have threads of their own, and any thread may make the other calls.
class LiveScheduler {
 public:
  explicit LiveScheduler(LiveSettings settings);
  ~LiveScheduler();

  // Once asked to stop, it finishes the bindings under way and gives up the lease.
  void run(const std::stop_token& stop);

  // Whether it has read the whole cluster, and can follow it. A standby is ready too.
  bool is_ready() const;
  bool is_stuck() const;

  http::Response metrics() const;
  // JSON documents. These throw ServerError if run() does not get round to them.
  std::string ledger(const std::string& node);
  std::string decisions(const std::string& pod);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

}  // namespace berth::kube
