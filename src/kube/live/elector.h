#pragma once

#include <thread>

#include "kube/client/api_client.h"

namespace berth::kube {

// The defaults are kube-scheduler's.
struct ElectionSettings {
  Name lease{Symbol("kube-system"), Symbol("kube-scheduler")};
  // How long others wait after the last renewal that they saw.
  Clock::duration lease_duration = std::chrono::seconds(15);
  // How long the leader goes on after the last renewal that it began. It must be the shorter.
  Clock::duration renew_deadline = std::chrono::seconds(10);
  Clock::duration retry_period = std::chrono::seconds(2);
};

// The host's name and a random part: no two processes have the same.
std::string make_identity();

// Competes for a Lease, on a thread of its own. It trusts no clock but its own.
class Elector {
 public:
  enum class Stance : std::uint8_t {
    kCompete,
    // It leads no more, but writes of its own may yet land: the next leader must wait for them.
    kLetRunOut,
    kRelease,
  };

  // These two are called on that thread, before and after each attempt.
  Elector(Access access, ElectionSettings settings, std::string identity,
          std::function<Stance()> stance, std::function<void()> notify);

  // nullopt unless it leads at this instant. The number changes whenever another may have led.
  std::optional<std::uint64_t> term() const;
  // Stops competing, and lets the next one in at once.
  void resign();

 private:
  void compete(const std::stop_token& stop);
  void attempt(const std::stop_token& stop);
  void stop_leading();
  void release();
  Call claim(Value lease, const std::string& holder) const;

  const ElectionSettings settings_;
  const std::string identity_;
  const std::function<Stance()> stance_;
  const std::function<void()> notify_;
  ApiClient client_;

  mutable std::mutex mutex_;
  std::uint64_t term_ = 0;
  Clock::time_point leads_until_;

  // The thread's own: the lease's spec as last seen, and since when it has been so.
  std::string seen_;
  Clock::time_point seen_since_;
  // Whether the lease may have its name in it.
  bool has_claimed_ = false;

  std::jthread thread_;
};

}  // namespace berth::kube
