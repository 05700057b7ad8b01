#pragma once

#include <array>
#include <deque>
#include <list>
#include <map>

#include "kube/live/outbox.h"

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

// Sends to an API server and to extenders, many calls at a time.
class ApiOutbox final : public Outbox {
 public:
  // `may_send` is asked at the last moment before each call leaves. One that it stops ends with
  // status 0.
  ApiOutbox(ApiClient& client, RateLimit limit, const std::function<bool()>& may_send);

  // Must come before any ask(). Throws InputError if the file of a certificate cannot be read.
  void reach(const std::vector<Extender>& extenders);

  void post(Lane lane, Letter letter) override;
  void ask(const Extender& extender, const std::string& verb, std::string body,
           http::Multiplexer::Done done) override;
  void after(Clock::duration delay, std::function<void()> action) override;

  // Starts what may be started. Without this, no letter is ever sent.
  void send();
  // Waits for answers or wake(), at most so long, and calls back. `held` is as in poll().
  void wait(Clock::duration longest, std::timed_mutex* held = nullptr);
  // The only call that another thread may make.
  void wake() { multiplexer_.wake(); }
  void abandon(const std::string& why) override;

  std::size_t waiting(Lane lane) const override { return of(lane).waiting.size(); }
  std::size_t unfinished(Lane lane) const { return waiting(lane) + of(lane).flying.size(); }
  void drop_oldest(Lane lane) override { of(lane).waiting.pop_front(); }

 private:
  struct Item {
    Letter letter;
    int tries = 0;
    Clock::time_point sent_at;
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
  void let_answers_gather() const;

  ApiClient& client_;
  std::function<bool()> may_send_;
  RateLimit limit_;
  RateLimit event_limit_;
  std::array<Line, 3> lines_;
  // By the extender's position.
  std::map<std::size_t, Access> extenders_;
  // Those that are under way.
  std::list<http::Multiplexer::Done> questions_;
  std::multimap<Clock::time_point, std::function<void()>> timers_;
  std::uint64_t turns_ = 0;
  // A moving average of how long the server takes to answer.
  Clock::duration usual_latency_{};
  // When a letter that a limit holds back may go.
  Clock::time_point next_turn_ = Clock::time_point::max();
  http::Multiplexer multiplexer_;
};

}  // namespace berth::kube
