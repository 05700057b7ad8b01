#include "http/roster.h"

#include <algorithm>

namespace berth::http {

void Roster::Seat::wait(Waits next, std::chrono::seconds limit) {
  waits = next;
  since = Clock::now();
  deadline = next == Waits::kForWorker ? Clock::time_point::max() : since + limit;
}

bool Roster::make_room() {
  if (seats_.size() < max_connections_) return true;
  std::size_t open = 0;
  std::size_t strangers = 0;
  for (const Seat& seat : seats_) {
    if (!seat.connection.is_open()) continue;
    ++open;
    if (!seat.known) ++strangers;
  }
  if (open < max_connections_) return true;
  // Every client begins as a stranger, so the last few must have time to say who they are.
  return (strangers > max_connections_ / 4 && drop_slowest(true)) || drop_slowest(false);
}

Roster::Place Roster::add(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls) {
  return seats_.emplace(seats_.end(), std::move(socket), tls);
}

void Roster::remove(Place seat) {
  strangers_bytes_ -= seat->held;
  seats_.erase(seat);
}

void Roster::vouch_for(Seat& seat) {
  strangers_bytes_ -= std::exchange(seat.held, 0);
  seat.known = true;
}

void Roster::charge(Seat& seat, std::size_t bytes) {
  if (seat.known || !seat.connection.is_open()) return;
  strangers_bytes_ += bytes;
  strangers_bytes_ -= std::exchange(seat.held, bytes);
  while (strangers_bytes_ > max_strangers_bytes_) {
    if (!drop_slowest(true)) break;
  }
}

void Roster::drop_those_without_request() {
  for (Seat& seat : seats_) {
    if (seat.waits == Waits::kForRequest) drop(seat);
  }
}

void Roster::drop_overdue(Clock::time_point latest) {
  const Clock::time_point now = Clock::now();
  for (Seat& seat : seats_) {
    if (seat.waits != Waits::kForWorker) seat.deadline = std::min(seat.deadline, latest);
    if (seat.deadline <= now) drop(seat);
  }
}

void Roster::drop(Seat& seat) {
  strangers_bytes_ -= std::exchange(seat.held, 0);
  seat.connection.close();
}

// The one that has kept us waiting longest, whether to send or to read.
bool Roster::drop_slowest(bool only_strangers) {
  Seat* slowest = nullptr;
  for (Seat& seat : seats_) {
    if (seat.waits == Waits::kForWorker || !seat.connection.is_open()) continue;
    if (only_strangers && seat.known) continue;
    if (slowest == nullptr || seat.since < slowest->since) slowest = &seat;
  }
  if (slowest != nullptr) drop(*slowest);
  return slowest != nullptr;
}

}  // namespace berth::http
