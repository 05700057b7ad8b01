#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "openstack/messaging/message.h"
#include "openstack/messaging/transport.h"

namespace berth::messaging {

struct Endpoint {
  // Each has a thread of its own, and answers one call at a time. It may block.
  std::vector<std::function<Outcome(const Message&)>> workers;
  // These run on the thread of all input and output, and must not block.
  std::function<void(const Message&)> on_cast;
  // Casts may have been missed before it.
  std::function<void()> on_connect;
};

// Serves one topic of oslo.messaging. It goes round the brokers for as long as none answers.
//
// A call is acknowledged only after its reply, so the broker hands it to another server if this
// one dies. A reply is sent again until the caller's queue takes it, or the caller has given up.
class RpcServer {
 public:
  RpcServer(Transport transport, Endpoint endpoint);
  // Takes no more calls, and answers those that it has.
  ~RpcServer();

  // Any thread may ask.
  bool is_connected() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace berth::messaging
