#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "openstack/messaging/transport.h"

struct amqp_connection_state_t_;

namespace berth::messaging {

struct Delivery {
  std::uint64_t tag = 0;
  // Some consumer has had it before, and did not acknowledge it.
  bool redelivered = false;
  std::string body;
};

// No queue took the message with this id. Its Confirmation is still to come.
struct Return {
  std::string id;
};

// The broker is done with the message of this number and, if `and_earlier`, with all before it.
struct Confirmation {
  std::uint64_t number = 0;
  bool and_earlier = false;
  bool accepted = false;
};

using Event = std::variant<Delivery, Return, Confirmation>;

// One AMQP connection with one channel, for one thread. Anything that fails throws ServerError,
// after which the connection must be dropped.
class Connection {
 public:
  // Makes those of the transport's exchanges and queues that are missing, and consumes. Each queue
  // sends at most `prefetch` messages ahead of their acknowledgements.
  Connection(const Transport& transport, const Broker& broker, std::uint16_t prefetch);

  // To wait on, once next() has nothing.
  int socket() const;
  // Does not wait for an event to begin. It also keeps up the connection's heartbeat.
  std::optional<Event> next();

  void acknowledge(std::uint64_t tag);
  // Returns the message's number.
  std::uint64_t publish(const std::string& queue, const std::string& id, const std::string& json);
  // No further message is sent to us.
  void stop_consuming();
  void close();

 private:
  amqp_connection_state_t_* state() const { return state_.get(); }

  void open_socket(const Broker& broker);
  void log_in(const Broker& broker);
  void open_channel();
  bool was_found();
  void declare(const Queue& queue);
  void consume(const Queue& queue);
  void check(int status) const;
  void check_answer() const;

  const Transport& transport_;
  const std::string name_;
  std::unique_ptr<amqp_connection_state_t_, int (*)(amqp_connection_state_t_*)> state_;
  std::uint64_t published_ = 0;
};

}  // namespace berth::messaging
