#include "openstack/messaging/message.h"

#include <fmt/core.h>

#include <algorithm>

#include "document/writer.h"
#include "openstack/messaging/transport.h"

namespace berth::messaging {
namespace {

// AMQP's limit for the name of a queue.
constexpr std::size_t kLongestName = 255;

std::string failure_as_json(const Failure& failure) {
  Writer out;
  out.begin_object().field("class", failure.name).field("module", failure.module);
  out.field("message", failure.message);
  out.key("tb").begin_array().value(failure.traceback).end_array();
  out.key("args").begin_array().value(failure.message).end_array();
  return out.key("kwargs").begin_object().end_object().end_object().take();
}

// `result` and `failure` are JSON.
std::string enveloped(const Message& call, std::string_view result, std::string_view failure,
                      bool ending) {
  std::string call_id;
  append_quoted(call_id, call.call_id);
  const std::string reply =
      fmt::format(R"({{"result":{},"failure":{},"ending":{},"_msg_id":{},"_unique_id":"{}"}})",
                  result, failure, ending, call_id, unique_id());
  Writer out;
  return out.begin_object()
      .field("oslo.version", "2.0")
      .field("oslo.message", reply)
      .end_object()
      .take();
}

}  // namespace

Message::Message(std::string_view body, bool was_redelivered) try : redelivered(was_redelivered) {
  JsonParser envelope;
  content_ = parser_.parse(envelope.parse(body).require("oslo.message").string());
  method = content_.require("method").string();
  version = content_["version"].string();
  id = content_["_unique_id"].string();
  reply_queue = content_["_reply_q"].string();
  call_id = content_["_msg_id"].string();
  if (reply_queue.size() > kLongestName) throw InputError("_reply_q is too long");
  if (const double seconds = content_["_timeout"].real(); seconds > 0) {
    timeout = std::chrono::seconds(static_cast<int>(std::clamp(seconds, 1.0, 86'400.0)));
  }
} catch (const InputError&) {
  throw InputError(fmt::format("{} bytes are not a message of oslo.messaging", body.size()));
}

Value Message::context(std::string_view key) const {
  return content_[fmt::format("_context_{}", key)];
}

std::string reply_to(const Message& call, const Outcome& outcome) {
  if (const auto* const result = std::get_if<std::string>(&outcome)) {
    return enveloped(call, *result, "null", true);
  }
  std::string failure;
  append_quoted(failure, failure_as_json(std::get<Failure>(outcome)));
  return enveloped(call, "null", failure, true);
}

std::string heartbeat_for(const Message& call) { return enveloped(call, "null", "null", false); }

}  // namespace berth::messaging
