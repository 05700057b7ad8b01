#include "openstack/messaging/rpc_server.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <utility>

#include "base/log.h"
#include "openstack/messaging/connection.h"

namespace berth::messaging {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr std::chrono::milliseconds kTick = 250ms;
constexpr Clock::duration kPauseBetweenRounds = 1s;
// For a call that states no timeout.
constexpr std::chrono::seconds kUsualTimeout = 60s;
constexpr std::size_t kRememberedCalls = 1024;

// A call, from its delivery until its caller's queue has the reply.
struct OpenCall {
  Message message;
  // These three belong to the connection, and go with it.
  std::optional<std::uint64_t> unacknowledged;
  std::optional<std::uint64_t> unconfirmed;
  bool returned = false;

  std::string reply;  // Empty while a worker has the call.
  Clock::time_point last_heard_of_us = Clock::now();
  Clock::time_point next_try;

  std::chrono::seconds timeout() const { return message.timeout.value_or(kUsualTimeout); }
};

// Lets other threads end a poll().
class Bell {
 public:
  Bell() = default;
  Bell(const Bell&) = delete;
  Bell& operator=(const Bell&) = delete;
  ~Bell() { close(descriptor_); }

  void ring() const { eventfd_write(descriptor_, 1); }
  // A socket of -1 is not waited for.
  void wait(int socket, std::chrono::milliseconds longest) const {
    std::array watched{pollfd{descriptor_, POLLIN, 0}, pollfd{socket, POLLIN, 0}};
    poll(watched.data(), watched.size(), static_cast<int>(longest.count()));
    eventfd_t rings = 0;
    if (watched[0].revents != 0) eventfd_read(descriptor_, &rings);
  }

 private:
  const int descriptor_ = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
};

}  // namespace

class RpcServer::Implementation {
 public:
  Implementation(Transport transport, Endpoint endpoint)
      : transport_(std::move(transport)), endpoint_(std::move(endpoint)) {
    for (const auto& answer : endpoint_.workers) {
      workers_.emplace_back([this, &answer](const std::stop_token& stop) { work(answer, stop); });
    }
    loop_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
  }

  std::atomic<bool> connected = false;

 private:
  void work(const std::function<Outcome(const Message&)>& answer, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (has_work_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      OpenCall* const call = waiting_.front();
      waiting_.pop_front();
      lock.unlock();
      std::string reply = reply_to(call->message, answer(call->message));
      lock.lock();
      answered_.emplace_back(call, std::move(reply));
      bell_.ring();
    }
  }

  void run(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { bell_.ring(); });
    while (!stop.stop_requested() || !calls_.empty() || connection_) {
      collect_replies();
      try {
        if (!connection_ && Clock::now() >= next_connect_) connect();
        if (connection_) converse(stop.stop_requested());
      } catch (const ServerError& error) {
        disconnect(error.what());
      }
      bell_.wait(connection_ ? connection_->socket() : -1, kTick);
    }
  }

  void connect() {
    const Broker& broker = transport_.brokers[broker_];
    connection_.emplace(transport_, broker, static_cast<std::uint16_t>(workers_.size()));
    complaints_.clear();
    endpoint_.on_connect();
    connected = true;
    log(LogLevel::kInfo, fmt::format("serving the queue {} at broker {}",
                                     transport_.queues.front().name, to_string(broker.address)));
  }

  // An outage is logged once for each cause.
  void disconnect(const std::string& why) {
    if (std::ranges::count(complaints_, why) == 0) {
      log(LogLevel::kError, complaints_.emplace_back(why) + "; trying again");
    }
    connection_.reset();
    connected = false;
    for (OpenCall& call : calls_) {
      call.unacknowledged.reset();
      call.unconfirmed.reset();
    }
    broker_ = (broker_ + 1) % transport_.brokers.size();
    if (broker_ == 0) next_connect_ = Clock::now() + kPauseBetweenRounds;
  }

  void converse(bool stopping) {
    if (stopping && connected.exchange(false)) connection_->stop_consuming();
    while (std::optional<Event> event = connection_->next()) {
      std::visit([this](const auto& happened) { take(happened); }, *event);
    }
    for (OpenCall& call : calls_) keep_informed(call);
    if (stopping && calls_.empty()) {
      connection_->close();
      connection_.reset();
      bell_.ring();
    }
  }

  void collect_replies() {
    const std::lock_guard lock(mutex_);
    for (auto& [call, reply] : answered_) call->reply = std::move(reply);
    answered_.clear();
    std::erase_if(calls_, [](const OpenCall& call) {
      // One that is still to be acknowledged gets its try, however late.
      if (call.reply.empty() || call.unacknowledged) return false;
      if (Clock::now() < call.last_heard_of_us + call.timeout()) return false;
      log(LogLevel::kWarning, fmt::format("a reply to {} did not reach its caller in {}s",
                                          call.message.method, call.timeout().count()));
      return true;
    });
  }

  void keep_informed(OpenCall& call) {
    const Message& message = call.message;
    const Clock::time_point now = Clock::now();
    if (call.reply.empty()) {
      if (!message.timeout || now < call.last_heard_of_us + Clock::duration(call.timeout()) / 2) {
        return;
      }
      connection_->publish(message.reply_queue, "", heartbeat_for(message));
      call.last_heard_of_us = now;
      return;
    }
    if (!call.unconfirmed && now >= call.next_try) {
      call.returned = false;
      call.unconfirmed = connection_->publish(message.reply_queue, message.id, call.reply);
    }
    if (const auto tag = std::exchange(call.unacknowledged, {})) connection_->acknowledge(*tag);
  }

  void take(const Delivery& delivery) {
    try {
      Message message(delivery.body, delivery.redelivered);
      if (!message.is_call()) {
        endpoint_.on_cast(message);
      } else if (admit(std::move(message), delivery.tag)) {
        return;
      }
    } catch (const InputError& error) {
      log(LogLevel::kWarning, fmt::format("dropped a message: {}", error.what()));
    }
    connection_->acknowledge(delivery.tag);
  }

  // Returns false for a repeat that needs only its acknowledgement.
  bool admit(Message message, std::uint64_t tag) {
    if (message.id.empty() || message.id.size() > UINT8_MAX) message.id = unique_id();
    if (OpenCall* const open = find(message.id)) {
      if (open->unacknowledged) return false;
      open->unacknowledged = tag;
      return true;
    }
    if (std::ranges::count(seen_, message.id) > 0) return false;
    seen_.push_back(message.id);
    if (seen_.size() > kRememberedCalls) seen_.pop_front();
    calls_.push_back({std::move(message), tag});
    const std::lock_guard lock(mutex_);
    waiting_.push_back(&calls_.back());
    has_work_.notify_one();
    return true;
  }

  // After a restart of the broker, the caller needs a moment to declare its queue again.
  void take(const Return& returned) {
    if (OpenCall* const call = find(returned.id)) call->returned = true;
  }

  void take(const Confirmation& confirmation) {
    for (auto call = calls_.begin(); call != calls_.end();) {
      const bool is_meant = call->unconfirmed == confirmation.number ||
                            (call->unconfirmed && confirmation.and_earlier &&
                             call->unconfirmed < confirmation.number);
      if (is_meant && confirmation.accepted && !call->returned) {
        if (call->unacknowledged) connection_->acknowledge(*call->unacknowledged);
        call = calls_.erase(call);
        continue;
      }
      if (is_meant) {
        call->unconfirmed.reset();
        call->next_try = Clock::now() + kTick;
      }
      ++call;
    }
  }

  OpenCall* find(const std::string& id) {
    const auto found =
        std::ranges::find_if(calls_, [&](const OpenCall& call) { return call.message.id == id; });
    return found == calls_.end() ? nullptr : &*found;
  }

  const Transport transport_;
  const Endpoint endpoint_;
  const Bell bell_;

  // The loop's own. A worker reads the message of the call that it has.
  std::optional<Connection> connection_;
  std::size_t broker_ = 0;
  Clock::time_point next_connect_;
  std::vector<std::string> complaints_;
  std::list<OpenCall> calls_;
  std::deque<std::string> seen_;

  std::mutex mutex_;
  std::condition_variable_any has_work_;
  std::deque<OpenCall*> waiting_;
  std::vector<std::pair<OpenCall*, std::string>> answered_;

  // The loop ends first, once the workers have answered.
  std::vector<std::jthread> workers_;
  std::jthread loop_;
};

RpcServer::RpcServer(Transport transport, Endpoint endpoint)
    : implementation_(std::make_unique<Implementation>(std::move(transport), std::move(endpoint))) {
}

RpcServer::~RpcServer() = default;

bool RpcServer::is_connected() const { return implementation_->connected; }

}  // namespace berth::messaging
