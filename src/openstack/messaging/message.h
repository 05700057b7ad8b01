#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "document/value.h"

namespace berth::messaging {

// A call or a cast of oslo.messaging. It holds the caller's token, and may hold passwords: nothing
// of it belongs in a log but what is asked for by name.
class Message {
 public:
  // Throws InputError, which quotes nothing of the body.
  Message(std::string_view body, bool was_redelivered);

  Value arguments() const { return content_["args"]; }
  // A key of the request's context, such as `request_id`.
  Value context(std::string_view key) const;
  bool is_call() const { return !reply_queue.empty(); }

  std::string method;
  std::string version;
  std::string id;
  // A server has had it before, and may have acted on it.
  bool redelivered;

  // These are a call's.
  std::string reply_queue;
  std::string call_id;
  // How long the caller waits after a sign of life, if it watches for any.
  std::optional<std::chrono::seconds> timeout;

 private:
  JsonParser parser_;
  Value content_;
};

// An exception for the caller to raise.
struct Failure {
  std::string module;
  std::string name;
  std::string message;
  std::string traceback;
};

// The result as JSON, or a failure.
using Outcome = std::variant<std::string, Failure>;

std::string reply_to(const Message& call, const Outcome& outcome);
// Tells the caller to keep waiting.
std::string heartbeat_for(const Message& call);

}  // namespace berth::messaging
