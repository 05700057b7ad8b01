#include "http/connection.h"

#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>

#include "http/tls.h"

namespace berth::http {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::awaitable;
using asio::ip::tcp;
using boost::system::error_code;

std::string text_of(const asio::ip::address& address) {
  if (!address.is_v6() || !address.to_v6().is_v4_mapped()) return address.to_string();
  return make_address_v4(asio::ip::v4_mapped, address.to_v6()).to_string();
}

Connection::Connection(tcp::socket socket, asio::ssl::context* tls) : socket_(std::move(socket)) {
  if (tls != nullptr) tls_.emplace(socket_, *tls);
}

awaitable<std::string> Connection::greet() {
  socket_.set_option(tcp::no_delay(true));
  if (tls_) co_await tls_->async_handshake(asio::ssl::stream_base::server, asio::use_awaitable);
  co_return text_of(socket_.remote_endpoint().address());
}

std::string Connection::certificates() {
  return tls_ ? client_certificates(tls_->native_handle()) : "";
}

awaitable<error_code> Connection::parse(Parser& parser,
                                        const std::function<void(std::size_t)>& grew) {
  const bool had_header = parser.is_header_done();
  while (had_header ? !parser.is_done() : !parser.is_header_done()) {
    error_code error = wire::error::need_more;
    if (received_.size() > 0) received_.consume(parser.put(received_.data(), error));
    if (!error) continue;
    if (error != wire::error::need_more) co_return error;
    // The parser bounds the header and the body, but not a line between two chunks.
    if (received_.size() > kMaxHeaderBytes) co_return error_code(wire::error::header_limit);
    grew(co_await receive());
  }
  // A long header has made the buffer large.
  if (received_.capacity() > kMaxHeaderBytes / 2) received_.shrink_to_fit();
  co_return error_code{};
}

awaitable<void> Connection::send(std::string_view head, std::string_view body) {
  const std::array parts{asio::buffer(head), asio::buffer(body)};
  if (tls_) {
    co_await asio::async_write(*tls_, parts, asio::use_awaitable);
  } else {
    co_await asio::async_write(socket_, parts, asio::use_awaitable);
  }
}

awaitable<void> Connection::drain() {
  socket_.shutdown(tcp::socket::shutdown_send);
  while (socket_.is_open()) {
    received_.clear();
    co_await receive();
  }
}

void Connection::close() {
  error_code ignored;
  socket_.close(ignored);
}

awaitable<std::size_t> Connection::receive() {
  constexpr std::size_t kReadBytes = std::size_t{16} << 10;
  const auto space = received_.prepare(kReadBytes);
  std::size_t size = 0;
  if (tls_) {
    size = co_await tls_->async_read_some(space, asio::use_awaitable);
  } else {
    size = co_await socket_.async_read_some(space, asio::use_awaitable);
  }
  received_.commit(size);
  co_return size;
}

}  // namespace berth::http
