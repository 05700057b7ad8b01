#include "openstack/messaging/connection.h"

// From 0.12 these are deprecated names of the headers under rabbitmq-c/, which 0.11 lacks.
#if __has_include(<rabbitmq-c/amqp.h>)
#include <rabbitmq-c/amqp.h>
#include <rabbitmq-c/ssl_socket.h>
#include <rabbitmq-c/tcp_socket.h>
#else
#include <amqp.h>
#include <amqp_ssl_socket.h>
#include <amqp_tcp_socket.h>
#endif
#include <fmt/core.h>
#include <openssl/ssl.h>
#include <sys/time.h>

#include <array>
#include <span>
#include <vector>

#include "base/error.h"

namespace berth::messaging {
namespace {

constexpr amqp_channel_t kChannel = 1;
constexpr timeval kConnectTimeout{5, 0};
constexpr timeval kAnswerTimeout{15, 0};

// The library only reads through the pointer.
amqp_bytes_t bytes_of(std::string_view text) {
  return {text.size(), const_cast<char*>(text.data())};
}

std::string text_in(amqp_bytes_t bytes) {
  return {static_cast<const char*>(bytes.bytes), bytes.len};
}

amqp_table_t table_of(std::span<amqp_table_entry_t> entries) {
  return {static_cast<int>(entries.size()), entries.data()};
}

// They point into the arguments.
std::vector<amqp_table_entry_t> entries_of(const Queue::Arguments& arguments) {
  std::vector<amqp_table_entry_t> entries;
  for (const auto& [name, value] : arguments) {
    if (const auto* const text = std::get_if<std::string>(&value)) {
      entries.push_back({bytes_of(name), {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of(*text)}}});
    } else {
      entries.push_back(
          {bytes_of(name), {AMQP_FIELD_KIND_I32, {.i32 = std::get<std::int32_t>(value)}}});
    }
  }
  return entries;
}

template <typename Method>
const Method& decoded(const amqp_method_t& method) {
  return *static_cast<const Method*>(method.decoded);
}

// The reason in a method that the broker sends in place of the expected one.
std::string complaint_in(const amqp_method_t& method) {
  switch (method.id) {
    case AMQP_CONNECTION_CLOSE_METHOD:
      return text_in(decoded<amqp_connection_close_t>(method).reply_text);
    case AMQP_CHANNEL_CLOSE_METHOD:
      return text_in(decoded<amqp_channel_close_t>(method).reply_text);
    case AMQP_BASIC_CANCEL_METHOD: return "a queue has gone";
    default: return fmt::format("unexpected method {:#x}", method.id);
  }
}

void expect_normal(const std::string& broker, const amqp_rpc_reply_t& reply) {
  if (reply.reply_type == AMQP_RESPONSE_NORMAL) return;
  throw ServerError(fmt::format("{}: {}", broker,
                                reply.reply_type == AMQP_RESPONSE_SERVER_EXCEPTION
                                    ? complaint_in(reply.reply)
                                    : amqp_error_string2(reply.library_error)));
}

// The message that follows a delivery or a return.
class Content {
 public:
  Content(const std::string& broker, amqp_connection_state_t state) {
    expect_normal(broker, amqp_read_message(state, kChannel, &message_, 0));
  }
  Content(const Content&) = delete;
  Content& operator=(const Content&) = delete;
  ~Content() { amqp_destroy_message(&message_); }

  std::string body() const { return text_in(message_.body); }
  std::string id() const {
    const bool has_id = (message_.properties._flags & AMQP_BASIC_MESSAGE_ID_FLAG) != 0;
    return has_id ? text_in(message_.properties.message_id) : "";
  }

 private:
  amqp_message_t message_{};
};

}  // namespace

Connection::Connection(const Transport& transport, const Broker& broker, std::uint16_t prefetch)
    : transport_(transport),
      name_("broker " + to_string(broker.address)),
      state_(amqp_new_connection(), amqp_destroy_connection) {
  open_socket(broker);
  log_in(broker);
  open_channel();
  for (const Queue& queue : transport.queues) declare(queue);
  amqp_confirm_select(state(), kChannel);
  check_answer();
  amqp_basic_qos(state(), kChannel, 0, prefetch, 0);
  check_answer();
  for (const Queue& queue : transport.queues) consume(queue);
}

void Connection::open_socket(const Broker& broker) {
  const std::optional<TlsFiles>& tls = transport_.tls;
  amqp_socket_t* const link = tls ? amqp_ssl_socket_new(state()) : amqp_tcp_socket_new(state());
  if (link == nullptr) check(AMQP_STATUS_NO_MEMORY);
  if (tls) {
    amqp_ssl_socket_set_verify_hostname(link, static_cast<amqp_boolean_t>(tls->verify_name));
    if (tls->authorities.empty()) {
      SSL_CTX_set_default_verify_paths(static_cast<SSL_CTX*>(amqp_ssl_socket_get_context(link)));
    } else {
      check(amqp_ssl_socket_set_cacert(link, tls->authorities.c_str()));
    }
    if (!tls->certificate.empty()) {
      const std::string& key = tls->key.empty() ? tls->certificate : tls->key;
      check(amqp_ssl_socket_set_key(link, tls->certificate.c_str(), key.c_str()));
    }
  }
  check(amqp_socket_open_noblock(link, broker.address.host.c_str(), broker.address.port,
                                 &kConnectTimeout));
}

void Connection::log_in(const Broker& broker) {
  check(amqp_set_rpc_timeout(state(), &kAnswerTimeout));
  // Without it, the broker would not say that a queue of ours has been deleted.
  std::array capabilities{amqp_table_entry_t{bytes_of("consumer_cancel_notify"),
                                             {AMQP_FIELD_KIND_BOOLEAN, {.boolean = 1}}}};
  std::array properties{
      amqp_table_entry_t{bytes_of("capabilities"),
                         {AMQP_FIELD_KIND_TABLE, {.table = table_of(capabilities)}}},
      amqp_table_entry_t{bytes_of("connection_name"),
                         {AMQP_FIELD_KIND_UTF8, {.bytes = bytes_of("berth")}}}};
  const amqp_table_t table = table_of(properties);
  expect_normal(name_, amqp_login_with_properties(
                           state(), transport_.virtual_host.c_str(), kChannel,
                           AMQP_DEFAULT_FRAME_SIZE, transport_.heartbeat_seconds, &table,
                           transport_.login_by_certificate ? AMQP_SASL_METHOD_EXTERNAL
                                                           : AMQP_SASL_METHOD_PLAIN,
                           broker.user.c_str(), broker.password.c_str()));
}

void Connection::open_channel() {
  amqp_channel_open(state(), kChannel);
  check_answer();
}

// After a passive declaration. The broker says no by closing the channel.
bool Connection::was_found() {
  const amqp_rpc_reply_t reply = amqp_get_rpc_reply(state());
  if (reply.reply_type != AMQP_RESPONSE_SERVER_EXCEPTION ||
      reply.reply.id != AMQP_CHANNEL_CLOSE_METHOD ||
      decoded<amqp_channel_close_t>(reply.reply).reply_code != AMQP_NOT_FOUND) {
    expect_normal(name_, reply);
    return true;
  }
  amqp_channel_close_ok_t closed{};
  check(amqp_send_method(state(), kChannel, AMQP_CHANNEL_CLOSE_OK_METHOD, &closed));
  open_channel();
  return false;
}

// What exists is taken as it is: releases of oslo.messaging differ in the options that they heed.
void Connection::declare(const Queue& queue) {
  const Exchange& exchange = queue.exchange;
  const auto declare_exchange = [&](amqp_boolean_t passive) {
    amqp_exchange_declare(state(), kChannel, bytes_of(exchange.name), bytes_of(exchange.type),
                          passive, exchange.durable ? 1 : 0, exchange.auto_delete ? 1 : 0, 0,
                          amqp_empty_table);
  };
  std::vector<amqp_table_entry_t> arguments = entries_of(queue.arguments);
  const auto declare_queue = [&](amqp_boolean_t passive) {
    amqp_queue_declare(state(), kChannel, bytes_of(queue.name), passive, queue.durable ? 1 : 0, 0,
                       queue.auto_delete ? 1 : 0, table_of(arguments));
  };
  declare_exchange(1);
  if (!was_found()) declare_exchange(0);
  check_answer();
  declare_queue(1);
  if (!was_found()) declare_queue(0);
  check_answer();
  amqp_queue_bind(state(), kChannel, bytes_of(queue.name), bytes_of(exchange.name),
                  bytes_of(queue.routing_key), amqp_empty_table);
  check_answer();
}

// A stream is read from its end, which is the broker's default.
void Connection::consume(const Queue& queue) {
  amqp_basic_consume(state(), kChannel, bytes_of(queue.name), bytes_of(queue.name), 0, 0, 0,
                     amqp_empty_table);
  check_answer();
}

int Connection::socket() const { return amqp_get_sockfd(state()); }

std::optional<Event> Connection::next() {
  amqp_maybe_release_buffers(state());
  // With a timeout of zero, the library would never notice that the broker has fallen silent.
  constexpr timeval kAtOnce{0, 1};
  amqp_frame_t frame{};
  const int status = amqp_simple_wait_frame_noblock(state(), &frame, &kAtOnce);
  if (status == AMQP_STATUS_TIMEOUT) return std::nullopt;
  check(status);
  if (frame.frame_type != AMQP_FRAME_METHOD) check(AMQP_STATUS_UNEXPECTED_STATE);
  const amqp_method_t& method = frame.payload.method;
  switch (method.id) {
    case AMQP_BASIC_DELIVER_METHOD: {
      const auto delivery = decoded<amqp_basic_deliver_t>(method);
      return Delivery{delivery.delivery_tag, delivery.redelivered != 0,
                      Content(name_, state()).body()};
    }
    case AMQP_BASIC_RETURN_METHOD: return Return{Content(name_, state()).id()};
    case AMQP_BASIC_ACK_METHOD: {
      const auto& ack = decoded<amqp_basic_ack_t>(method);
      return Confirmation{ack.delivery_tag, ack.multiple != 0, true};
    }
    case AMQP_BASIC_NACK_METHOD: {
      const auto& nack = decoded<amqp_basic_nack_t>(method);
      return Confirmation{nack.delivery_tag, nack.multiple != 0, false};
    }
    default: throw ServerError(fmt::format("{}: {}", name_, complaint_in(method)));
  }
}

void Connection::acknowledge(std::uint64_t tag) {
  check(amqp_basic_ack(state(), kChannel, tag, 0));
}

std::uint64_t Connection::publish(const std::string& queue, const std::string& id,
                                  const std::string& json) {
  const amqp_basic_properties_t properties{
      ._flags = AMQP_BASIC_CONTENT_TYPE_FLAG | AMQP_BASIC_CONTENT_ENCODING_FLAG |
                AMQP_BASIC_DELIVERY_MODE_FLAG | AMQP_BASIC_MESSAGE_ID_FLAG,
      .content_type = bytes_of("application/json"),
      .content_encoding = bytes_of("utf-8"),
      .delivery_mode = AMQP_DELIVERY_PERSISTENT,
      .message_id = bytes_of(id)};
  constexpr amqp_boolean_t kMandatory = 1;
  check(amqp_basic_publish(state(), kChannel, amqp_empty_bytes, bytes_of(queue), kMandatory, 0,
                           &properties, bytes_of(json)));
  return ++published_;
}

void Connection::stop_consuming() {
  for (const Queue& queue : transport_.queues) {
    amqp_basic_cancel(state(), kChannel, bytes_of(queue.name));
    check_answer();
    if (queue.needs_deleting) amqp_queue_delete(state(), kChannel, bytes_of(queue.name), 0, 0);
    check_answer();
  }
}

void Connection::close() {
  expect_normal(name_, amqp_connection_close(state(), AMQP_REPLY_SUCCESS));
}

void Connection::check(int status) const {
  if (status < 0) throw ServerError(fmt::format("{}: {}", name_, amqp_error_string2(status)));
}

void Connection::check_answer() const { expect_normal(name_, amqp_get_rpc_reply(state())); }

}  // namespace berth::messaging
