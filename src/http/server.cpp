#include "http/server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "http/roster.h"
#include "http/tls.h"

namespace berth::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = Roster::Clock;
using Parser = Connection::Parser;
using Seat = Roster::Seat;
using Waits = Roster::Waits;
using namespace std::chrono_literals;

constexpr auto kWithError = asio::as_tuple(asio::use_awaitable);
constexpr auto kSweepInterval = 250ms;
// For a client to take its last response, before the connection is closed regardless.
constexpr auto kFarewell = 5s;
constexpr std::ptrdiff_t kMaxHeaderFields = 256;
constexpr std::size_t kShortBodyBytes = std::size_t{64} << 10;

// What strangers may have between them, and what a connection takes before it has said anything.
constexpr std::size_t kStrangersBytes = std::size_t{96} << 20;
constexpr std::size_t kPlainConnectionBytes = std::size_t{20} << 10;
constexpr std::size_t kTlsConnectionBytes = std::size_t{96} << 10;
constexpr std::size_t kMostUnchecked = 512;
// After so much a stranger has to connect again, since the kernel keeps what is never read.
constexpr std::size_t kMostSentToStranger = std::size_t{64} << 10;

std::string head_of(const Response& response, bool keep_alive) {
  const auto status = static_cast<wire::status>(response.status);
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                                 std::string_view(wire::obsolete_reason(status)));
  for (const auto& [name, value] : response.headers) {
    // A value ends at a line break, so that it cannot add a field.
    head.append(name).append(": ").append(value, 0, value.find_first_of("\r\n")).append("\r\n");
  }
  if (status != wire::status::no_content) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  }
  return head + (keep_alive ? "\r\n" : "Connection: close\r\n\r\n");
}

Response refusal(const error_code& error, std::size_t max_body_bytes) {
  if (error == wire::error::body_limit) {
    return text_response(413, fmt::format("The body is over {} bytes.\n", max_body_bytes));
  }
  if (error == wire::error::header_limit) {
    return text_response(431, fmt::format("The header is over {} bytes or {} fields.\n",
                                          kMaxHeaderBytes, kMaxHeaderFields));
  }
  if (error == wire::error::bad_content_length) {
    return text_response(400, "The content-length header must be an integer.\n");
  }
  return text_response(400, fmt::format("Malformed request: {}.\n", error.message()));
}

// Leaves the parser without the fields, so that they are not held twice.
error_code take_head(Parser& parser, Request& request, bool keeps_lines) {
  wire::request<wire::string_body>& message = parser.get();
  if (std::distance(message.begin(), message.end()) > kMaxHeaderFields) {
    return wire::error::header_limit;
  }
  request.method = message.method_string();
  request.target = message.target();
  const auto take = keeps_lines ? &Headers::repeat : &Headers::add;
  for (const auto& field : message) (request.headers.*take)(field.name_string(), field.value());
  message.clear();
  return {};
}

tcp::acceptor listen_on(asio::io_context& io, const Address& address, bool shares_port) {
  tcp::endpoint endpoint =
      *tcp::resolver(io).resolve(address.host, std::to_string(address.port)).begin();
  tcp::acceptor acceptor(io);
  if (endpoint.address().is_unspecified() && !address.ipv4_only) {
    error_code no_ipv6;
    acceptor.open(tcp::v6(), no_ipv6);
    if (!no_ipv6) acceptor.set_option(asio::ip::v6_only(false));
    endpoint = {no_ipv6 ? tcp::v4() : tcp::v6(), address.port};
  }
  if (!acceptor.is_open()) acceptor.open(endpoint.protocol());
  acceptor.set_option(tcp::acceptor::reuse_address(true));
  const int shares = shares_port ? 1 : 0;
  setsockopt(acceptor.native_handle(), SOL_SOCKET, SO_REUSEPORT, &shares, sizeof shares);
  acceptor.bind(endpoint);
  acceptor.listen();
  return acceptor;
}

// Raises the limit on open files as far as allowed, and returns how many of them clients may have.
std::size_t descriptors_for_clients() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return files.rlim_cur / 4 * 3;
}

}  // namespace

// Apart from the handler and the guard's screen, everything runs on the one thread that runs io_.
class Server::Implementation {
 public:
  Implementation(ServerOptions options, Handler handler)
      : options_(std::move(options)),
        handler_(std::move(handler)),
        roster_(std::min(options_.max_connections, descriptors_for_clients()),
                options_.guard ? kStrangersBytes
                               : std::max(kStrangersBytes, 4 * options_.max_body_bytes)),
        workers_(options_.workers) {
    if (options_.guard) {
      checkers_.emplace(options_.workers);
      long_workers_.emplace(options_.workers);
    }
    if (!options_.certificate_file.empty() || !options_.key_file.empty() || options_.self_signed) {
      tls_.emplace(options_);
    }
    listen();
    asio::co_spawn(io_, accept(), asio::detached);
    asio::co_spawn(io_, sweep(), asio::detached);
    thread_ = std::thread([this] { io_.run(); });
  }

  // A server that cannot be stopped must end the process.
  // NOLINTNEXTLINE(bugprone-exception-escape)
  ~Implementation() {
    asio::post(io_, [this] { stop(); });
    thread_.join();
    workers_.join();
  }

  const Address& address() const { return options_.address; }

 private:
  using Work = std::function<std::optional<Response>()>;

  // One request, and what has been made of it so far.
  struct Exchange {
    Request request;
    Lane lane = Lane::kAnonymous;
    // An answer that was given before the request was whole. Nothing can follow it.
    std::optional<Response> early;
    bool keep_alive = false;
  };

  void listen() try {
    acceptor_ = listen_on(io_, options_.address, options_.shares_port);
    options_.address.port = acceptor_.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw InputError(fmt::format("cannot listen on {}: {}", to_string(options_.address),
                                 error.code().message()));
  }

  void stop() {
    stopping_ = true;
    acceptor_.close();
    roster_.drop_those_without_request();
    if (roster_.empty()) sweep_timer_.cancel();
  }

  awaitable<void> accept() {
    asio::steady_timer pause(io_);
    while (!stopping_) {
      auto [error, socket] = co_await acceptor_.async_accept(kWithError);
      if (stopping_) break;
      if (error) {
        log(LogLevel::kWarning, "cannot accept a connection: " + error.message());
        pause.expires_after(kSweepInterval);
        co_await pause.async_wait(kWithError);
      } else if (roster_.make_room()) {
        start(std::move(socket));
      }
    }
  }

  void start(tcp::socket socket) {
    std::optional<asio::ssl::context> context;
    if (tls_) {
      error_code gone;
      SSL_CTX* const shared = tls_->context_for(text_of(socket.local_endpoint(gone).address()));
      SSL_CTX_up_ref(shared);
      context.emplace(shared);
    }
    const auto seat = roster_.add(std::move(socket), context ? &*context : nullptr);
    seat->wait(Waits::kForRequest, options_.idle_timeout);
    charge(*seat, 0);
    asio::co_spawn(io_, converse(*seat), [this, seat](const std::exception_ptr&) {
      roster_.remove(seat);
      if (stopping_ && roster_.empty()) sweep_timer_.cancel();
    });
  }

  void charge(Seat& seat, std::size_t bytes) {
    roster_.charge(seat, bytes + (tls_ ? kTlsConnectionBytes : kPlainConnectionBytes));
  }

  // One timer for all connections, so that a request sets none.
  awaitable<void> sweep() {
    while (!stopping_ || !roster_.empty()) {
      sweep_timer_.expires_after(kSweepInterval);
      co_await sweep_timer_.async_wait(kWithError);
      roster_.drop_overdue(stopping_ ? Clock::now() + kFarewell : Clock::time_point::max());
      if (tls_) tls_->renew();
    }
  }

  awaitable<void> converse(Seat& seat) {
    const std::string peer = co_await seat.connection.greet();
    const std::string certificates = seat.connection.certificates();
    std::size_t sent = 0;
    for (bool keep_alive = true; keep_alive && !stopping_;) {
      Exchange exchange{.request = {.peer = peer, .client_certificates = certificates}};
      co_await read(seat, exchange);
      const bool early = exchange.early.has_value();
      std::optional<Response> response = std::move(exchange.early);
      if (!early && options_.guard && options_.guard->answer_at_once) {
        response = options_.guard->answer_at_once(exchange.request);
      }
      if (!response) {
        const Work handle = [&] { return handler_(exchange.request); };
        response = co_await work(seat, exchange, handle);
        if (exchange.lane == Lane::kUnchecked && response->status < 400) roster_.vouch_for(seat);
      }

      const std::string_view body =
          exchange.request.method == "HEAD" ? std::string_view{} : response->body;
      const bool outstayed = options_.guard && !seat.known && sent > kMostSentToStranger;
      keep_alive = exchange.keep_alive && !stopping_ && !outstayed;
      const std::string head = head_of(*response, keep_alive);
      sent += head.size() + body.size();
      seat.wait(Waits::kForReader, early ? kFarewell : options_.idle_timeout);
      co_await seat.connection.send(head, body);
      if (early || outstayed) {
        seat.wait(Waits::kForReader, kFarewell);
        co_await seat.connection.drain();
      }
    }
  }

  awaitable<void> read(Seat& seat, Exchange& exchange) {
    Connection& connection = seat.connection;
    std::size_t received = connection.buffered();
    // A buffer that grows may be twice its content.
    const std::function<void(std::size_t)> grew = [&](std::size_t bytes) {
      charge(seat, 2 * (received += bytes));
    };
    seat.wait(Waits::kForRequest, options_.idle_timeout);
    grew(0);
    Parser parser;
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(options_.max_body_bytes);
    error_code error = co_await connection.parse(parser, grew);
    if (!error) error = take_head(parser, exchange.request, options_.keeps_header_lines);
    if (!error && options_.guard) co_await screen(seat, parser, exchange);
    if (!error && !exchange.early) {
      const std::string_view expects = exchange.request.headers.find("Expect").value_or("");
      if (boost::beast::iequals(expects, "100-continue")) {
        co_await connection.send("HTTP/1.1 100 Continue\r\n\r\n", {});
      }
      error = co_await connection.parse(parser, grew);
    }
    if (error) exchange.early = refusal(error, options_.max_body_bytes);
    if (exchange.early) co_return;
    exchange.request.body = std::move(parser.get().body());
    exchange.keep_alive = parser.keep_alive() && parser.get().version() >= 11;
  }

  awaitable<void> screen(Seat& seat, const Parser& parser, Exchange& exchange) {
    const Guard& guard = *options_.guard;
    exchange.lane = guard.lane(exchange.request);
    const bool known = exchange.lane == Lane::kKnown || exchange.lane == Lane::kLong;
    if (known) roster_.vouch_for(seat);
    const std::size_t unasked = known ? kShortBodyBytes : seat.connection.buffered();
    if (!parser.chunked() && parser.content_length().value_or(0) <= unasked) co_return;

    const Work ask = [&] { return guard.screen(exchange.request); };
    exchange.early = co_await work(seat, exchange, ask);
    if (exchange.early) co_return;
    roster_.vouch_for(seat);
    exchange.lane = guard.lane(exchange.request);
    seat.wait(Waits::kForRequest, options_.idle_timeout);
  }

  awaitable<std::optional<Response>> work(Seat& seat, const Exchange& exchange, const Work& job) {
    // Nobody would hear the answer, and the memory is no longer counted.
    if (!seat.connection.is_open()) throw boost::system::system_error(asio::error::not_connected);
    const bool unchecked = exchange.lane == Lane::kUnchecked;
    if (unchecked && unchecked_ >= std::min(kMostUnchecked, (options_.max_connections + 1) / 2)) {
      co_return text_response(503, "Too many requests are waiting to be authenticated.\n");
    }
    asio::thread_pool* pool = &workers_;
    if (unchecked) pool = &*checkers_;
    if (exchange.lane == Lane::kLong) pool = &*long_workers_;
    seat.wait(Waits::kForWorker);
    if (unchecked) ++unchecked_;
    std::optional<Response> response =
        co_await asio::co_spawn(*pool, perform(exchange.request, job), asio::use_awaitable);
    if (unchecked) --unchecked_;
    co_return response;
  }

  static awaitable<std::optional<Response>> perform(const Request& request, const Work& job) {
    try {
      co_return job();
    } catch (const std::exception& error) {
      log(LogLevel::kError,
          fmt::format("{} {} failed: {}", request.method, request.path(), error.what()));
      co_return text_response(500, "Internal error.\n");
    }
  }

  ServerOptions options_;
  Handler handler_;
  std::optional<Tls> tls_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer sweep_timer_{io_};
  Roster roster_;
  std::size_t unchecked_ = 0;  // Requests in that lane.
  bool stopping_ = false;
  asio::thread_pool workers_;
  std::optional<asio::thread_pool> checkers_;
  std::optional<asio::thread_pool> long_workers_;
  std::thread thread_;
};

Server::Server(ServerOptions options, Handler handler)
    : implementation_(std::make_unique<Implementation>(std::move(options), std::move(handler))) {}

Server::~Server() = default;

const Address& Server::address() const { return implementation_->address(); }

}  // namespace berth::http
