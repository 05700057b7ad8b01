#pragma once

#include "kube/client/api_client.h"

namespace berth::kube {

struct Extender;

// Tells the time. A test hands in one of its own.
using Now = std::function<Clock::time_point()>;

// Everything that the scheduler writes to the cluster or asks of an extender goes through here. It
// calls back on the thread that owns the books.
class Outbox {
 public:
  enum class Lane : std::uint8_t {
    kPlacement,  // Bindings, and the volumes and evictions that lead to them.
    kStatus,     // Shares the rate with kPlacement, and is sure of a quarter of it.
    kEvent,      // Has a rate of its own, and waits while the server is busy with the others.
  };
  struct Letter {
    // Asked when its turn comes. If it gives no call, the letter is dropped and `done` is not
    // called.
    std::function<std::optional<Call>()> compose;
    // With status 0 if it is unknown what became of it.
    std::function<void(const http::Response&)> done;
  };

  virtual ~Outbox() = default;

  virtual void post(Lane lane, Letter letter) = 0;
  // At once, and at no cost to the lanes.
  virtual void ask(const Extender& extender, const std::string& verb, std::string body,
                   http::Multiplexer::Done done) = 0;
  virtual void after(Clock::duration delay, std::function<void()> action) = 0;
  // Ends every letter and question, sent or not, with status 0.
  virtual void abandon(const std::string& why) = 0;

  virtual std::size_t waiting(Lane lane) const = 0;
  // Makes room in a lane that has grown too long.
  virtual void drop_oldest(Lane lane) = 0;
};

}  // namespace berth::kube
