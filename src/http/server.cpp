#include "http/server.h"

#include <fmt/core.h>
#include <sys/resource.h>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <list>
#include <thread>

#include "base/error.h"
#include "base/log.h"
#include "http/tls.h"

namespace berth::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using Clock = std::chrono::steady_clock;
using Parser = wire::request_parser<wire::string_body>;
using namespace std::chrono_literals;

constexpr auto kWithError = asio::as_tuple(asio::use_awaitable);
constexpr std::size_t kMaxHeaderBytes = std::size_t{64} << 10;
constexpr std::size_t kReadBytes = std::size_t{16} << 10;
constexpr auto kSweepInterval = 250ms;
// For a client to take its last response, before the connection is closed regardless.
constexpr auto kFarewell = 5s;

// Transport errors are thrown, and end the connection.
class Connection {
 public:
  Connection(tcp::socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
    if (tls != nullptr) tls_.emplace(socket_, *tls);
  }

  awaitable<std::string> greet() {
    socket_.set_option(tcp::no_delay(true));
    if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
    co_return socket_.remote_endpoint().address().to_string();
  }

  // Feeds the parser until it has the header or, if it has that, the whole request.
  awaitable<error_code> parse(Parser& parser) {
    const bool had_header = parser.is_header_done();
    while (had_header ? !parser.is_done() : !parser.is_header_done()) {
      error_code error = wire::error::need_more;
      if (received_.size() > 0) received_.consume(parser.put(received_.data(), error));
      if (!error) continue;
      if (error != wire::error::need_more) co_return error;
      // The parser bounds the header and the body, but not a line between two chunks.
      if (received_.size() > kMaxHeaderBytes) co_return error_code(wire::error::header_limit);
      co_await receive();
    }
    co_return error_code{};
  }

  awaitable<void> send(std::string_view head, std::string_view body) {
    const std::array parts{asio::buffer(head), asio::buffer(body)};
    if (tls_) {
      co_await asio::async_write(*tls_, parts, asio::use_awaitable);
    } else {
      co_await asio::async_write(socket_, parts, asio::use_awaitable);
    }
  }

  // Closing with unread input resets the connection, and the client would lose our refusal.
  awaitable<void> drain() {
    socket_.shutdown(tcp::socket::shutdown_send);
    while (socket_.is_open()) {
      received_.clear();
      co_await receive();
    }
  }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    awaits_request = false;
  }

  Clock::time_point deadline = Clock::time_point::max();
  bool awaits_request = true;

 private:
  awaitable<void> receive() {
    const auto space = received_.prepare(kReadBytes);
    if (tls_) {
      received_.commit(co_await tls_->async_read_some(space, asio::use_awaitable));
    } else {
      received_.commit(co_await socket_.async_read_some(space, asio::use_awaitable));
    }
  }

  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  boost::beast::flat_buffer received_;
};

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
    return text_response(431, fmt::format("The header is over {} bytes.\n", kMaxHeaderBytes));
  }
  if (error == wire::error::bad_content_length) {
    return text_response(400, "The content-length header must be an integer.\n");
  }
  return text_response(400, fmt::format("Malformed request: {}.\n", error.message()));
}

Request to_request(wire::request<wire::string_body>& message, const std::string& peer) {
  Request request{.method = std::string(message.method_string()),
                  .target = std::string(message.target()),
                  .body = std::move(message.body()),
                  .peer = peer};
  for (const auto& field : message) request.headers.add(field.name_string(), field.value());
  return request;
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

// Apart from respond(), everything runs on the one thread that runs io_.
class Server::Implementation {
 public:
  Implementation(ServerOptions options, Handler handler)
      : options_(std::move(options)), handler_(std::move(handler)), workers_(options_.workers) {
    options_.max_connections = std::min(options_.max_connections, descriptors_for_clients());
    if (has_certificate() || options_.self_signed) load_certificate();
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
  bool has_certificate() const {
    return !options_.certificate_file.empty() || !options_.key_file.empty();
  }

  void load_certificate() try {
    tls_.emplace(asio::ssl::context::tls_server);
    restrict_tls(tls_->native_handle(), options_.tls13_only, options_.cipher_suites);
    if (!has_certificate()) return use_self_signed_certificate(tls_->native_handle());
    tls_->use_certificate_chain_file(options_.certificate_file);
    tls_->use_private_key_file(options_.key_file, asio::ssl::context::pem);
  } catch (const boost::system::system_error& error) {
    throw InputError(fmt::format("cannot use the certificate '{}' with the key '{}': {}",
                                 options_.certificate_file, options_.key_file,
                                 error.code().message()));
  }

  void listen() try {
    Address& address = options_.address;
    const tcp::endpoint endpoint =
        *tcp::resolver(io_).resolve(address.host, std::to_string(address.port)).begin();
    acceptor_ = tcp::acceptor(io_, endpoint);
    address.port = acceptor_.local_endpoint().port();
  } catch (const boost::system::system_error& error) {
    throw InputError(fmt::format("cannot listen on {}: {}", to_string(options_.address),
                                 error.code().message()));
  }

  void stop() {
    stopping_ = true;
    acceptor_.close();
    for (Connection& connection : connections_) {
      if (connection.awaits_request) connection.close();
    }
    if (connections_.empty()) sweep_timer_.cancel();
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
      } else if (connections_.size() < options_.max_connections || displace_idlest()) {
        start(std::move(socket));
      }
    }
  }

  bool displace_idlest() {
    const auto idlest = std::ranges::min_element(connections_, {}, [](const Connection& one) {
      return std::pair(!one.awaits_request, one.deadline);
    });
    if (idlest == connections_.end() || !idlest->awaits_request) return false;
    idlest->close();
    return true;
  }

  void start(tcp::socket socket) {
    const auto connection =
        connections_.emplace(connections_.end(), std::move(socket), tls_ ? &*tls_ : nullptr);
    asio::co_spawn(io_, converse(*connection), [this, connection](const std::exception_ptr&) {
      connections_.erase(connection);
      if (stopping_ && connections_.empty()) sweep_timer_.cancel();
    });
  }

  // One timer for all connections, so that a request sets none.
  awaitable<void> sweep() {
    while (!stopping_ || !connections_.empty()) {
      sweep_timer_.expires_after(kSweepInterval);
      co_await sweep_timer_.async_wait(kWithError);
      const Clock::time_point now = Clock::now();
      for (Connection& connection : connections_) {
        if (stopping_ && connection.deadline != Clock::time_point::max()) {
          connection.deadline = std::min(connection.deadline, now + kFarewell);
        }
        if (connection.deadline <= now) connection.close();
      }
    }
  }

  awaitable<void> converse(Connection& connection) {
    connection.deadline = Clock::now() + options_.idle_timeout;
    const std::string peer = co_await connection.greet();
    for (bool keep_alive = true; keep_alive && !stopping_;) {
      connection.awaits_request = true;
      connection.deadline = Clock::now() + options_.idle_timeout;
      Parser parser;
      const error_code error = co_await read(connection, parser);
      connection.awaits_request = false;
      if (error) {
        const Response response = refusal(error, options_.max_body_bytes);
        connection.deadline = Clock::now() + kFarewell;
        co_await connection.send(head_of(response, false), response.body);
        co_await connection.drain();
        break;
      }

      connection.deadline = Clock::time_point::max();
      const Request request = to_request(parser.get(), peer);
      const Response response =
          co_await asio::co_spawn(workers_, respond(request), asio::use_awaitable);

      keep_alive = parser.keep_alive() && parser.get().version() >= 11 && !stopping_;
      connection.deadline = Clock::now() + options_.idle_timeout;
      const std::string_view body = request.method == "HEAD" ? std::string_view{} : response.body;
      co_await connection.send(head_of(response, keep_alive), body);
    }
  }

  awaitable<error_code> read(Connection& connection, Parser& parser) const {
    parser.header_limit(kMaxHeaderBytes);
    parser.body_limit(options_.max_body_bytes);
    const error_code error = co_await connection.parse(parser);
    if (error) co_return error;
    if (boost::beast::iequals(parser.get()[wire::field::expect], "100-continue")) {
      co_await connection.send("HTTP/1.1 100 Continue\r\n\r\n", {});
    }
    co_return co_await connection.parse(parser);
  }

  awaitable<Response> respond(const Request& request) const {
    try {
      co_return handler_(request);
    } catch (const std::exception& error) {
      log(LogLevel::kError,
          fmt::format("{} {} failed: {}", request.method, request.path(), error.what()));
      co_return text_response(500, "Internal error.\n");
    }
  }

  ServerOptions options_;
  Handler handler_;
  std::optional<asio::ssl::context> tls_;
  asio::io_context io_{1};
  tcp::acceptor acceptor_{io_};
  asio::steady_timer sweep_timer_{io_};
  std::list<Connection> connections_;
  bool stopping_ = false;
  asio::thread_pool workers_;
  std::thread thread_;
};

Server::Server(ServerOptions options, Handler handler)
    : implementation_(std::make_unique<Implementation>(std::move(options), std::move(handler))) {}

Server::~Server() = default;

const Address& Server::address() const { return implementation_->address(); }

}  // namespace berth::http
