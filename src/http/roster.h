#pragma once

#include <chrono>
#include <cstdint>
#include <list>

#include "http/connection.h"

namespace berth::http {

// A server's connections, and the rules for whom to drop when there are too many, or when strangers
// hold too much. For one thread.
class Roster {
 public:
  using Clock = std::chrono::steady_clock;

  enum class Waits : std::uint8_t { kForRequest, kForWorker, kForReader };

  struct Seat {
    Seat(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls)
        : connection(std::move(socket), tls) {}

    // Only a wait for the client has a limit.
    void wait(Waits next, std::chrono::seconds limit = {});

    Connection connection;
    Waits waits = Waits::kForRequest;
    Clock::time_point since;
    Clock::time_point deadline = Clock::time_point::max();
    bool known = false;
    std::size_t held = 0;  // Bytes of memory, roughly. Counted only for a stranger.
  };
  using Place = std::list<Seat>::iterator;

  Roster(std::size_t max_connections, std::size_t max_strangers_bytes)
      : max_connections_(max_connections), max_strangers_bytes_(max_strangers_bytes) {}

  // Drops another connection if it must. False if all are being answered.
  bool make_room();
  Place add(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls);
  // Once nothing refers to it any more.
  void remove(Place seat);
  bool empty() const { return seats_.empty(); }

  // From now on it is no stranger.
  void vouch_for(Seat& seat);
  // Says how much it holds now. That may drop strangers, itself among them.
  void charge(Seat& seat, std::size_t bytes);

  void drop_those_without_request();
  // Also gives no client longer than `latest`.
  void drop_overdue(Clock::time_point latest);

 private:
  void drop(Seat& seat);
  bool drop_slowest(bool only_strangers);

  std::size_t max_connections_;
  std::size_t max_strangers_bytes_;
  std::size_t strangers_bytes_ = 0;
  std::list<Seat> seats_;
};

}  // namespace berth::http
