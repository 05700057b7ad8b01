#pragma once

#include <array>
#include <deque>
#include <map>

#include "kube/client/api_client.h"

namespace berth::kube {

// A token bucket. A rate that is not positive is no limit.
class RateLimit {
 public:
  RateLimit(double per_second, double burst) : per_second_(per_second), burst_(burst) {}

  // Zero if a call may go now.
  Clock::duration wait(Clock::time_point now) const;
  void spend(Clock::time_point now);

 private:
  Clock::duration time_for(double calls) const;

  double per_second_;
  double burst_;
  Clock::time_point full_at_;
};

// Everything that the scheduler writes to the cluster goes through here, many calls at a time and
// all on the thread that owns the books.
class Outbox {
 public:
  enum class Lane : std::uint8_t {
    kPlacement,  // Bindings, and the volumes and evictions that lead to them.
    kStatus,     // Shares the rate with kPlacement, and is sure of a quarter of it.
    kEvent,      // Has a rate of its own, and waits while the server is busy with the others.
  };
  struct Letter {
    // Asked when its turn comes. Nothing withdraws it, and then `done` is not called.
    std::function<std::optional<Call>()> compose;
    // With status 0 if it is unknown what became of it.
    std::function<void(const http::Response&)> done;
  };

  // `may_send` is asked at the last moment before each call leaves. One that it stops ends with
  // status 0.
  Outbox(ApiClient& client, RateLimit limit, const std::function<bool()>& may_send);

  void post(Lane lane, Letter letter);
  void after(Clock::duration delay, std::function<void()> action);

  // Starts what may be started. Without this, nothing is ever sent.
  void send();
  // Waits for answers or wake(), at most so long, and calls back.
  void wait(Clock::duration longest);
  // The only call that another thread may make.
  void wake() { multiplexer_.wake(); }
  // Ends every letter, sent or not, with status 0.
  void abandon(const std::string& why);

  std::size_t waiting(Lane lane) const { return of(lane).waiting.size(); }
  std::size_t unfinished(Lane lane) const { return waiting(lane) + of(lane).flying.size(); }
  // Makes room in a lane that has grown too long.
  void drop_oldest(Lane lane) { of(lane).waiting.pop_front(); }

 private:
  struct Item {
    Letter letter;
    int tries = 0;
  };
  struct Line {
    std::deque<Item> waiting;
    std::map<std::uint64_t, Item> flying;
    Clock::time_point paused_until;
  };

  Line& of(Lane lane) { return lines_[static_cast<std::size_t>(lane)]; }
  const Line& of(Lane lane) const { return lines_[static_cast<std::size_t>(lane)]; }
  RateLimit& limit_of(Lane lane) { return lane == Lane::kEvent ? event_limit_ : limit_; }
  bool start_one(Lane lane, std::size_t most_in_flight);
  void finish(Lane lane, std::uint64_t key, const http::Response& response);

  ApiClient& client_;
  std::function<bool()> may_send_;
  RateLimit limit_;
  RateLimit event_limit_;
  std::array<Line, 3> lines_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::uint64_t turns_ = 0;
  // When a letter that a limit holds back may go.
  Clock::time_point next_turn_ = Clock::time_point::max();
  http::Multiplexer multiplexer_;
};

}  // namespace berth::kube
