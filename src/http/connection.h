#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <functional>
#include <optional>
#include <string>

namespace berth::http {

inline constexpr std::size_t kMaxHeaderBytes = std::size_t{64} << 10;

// An IPv4 address is written as such, also on a socket for both families.
std::string text_of(const boost::asio::ip::address& address);

// The bytes between the server and one client. Transport errors are thrown, and end it. Only for
// the server's own files: the header is heavy.
class Connection {
 public:
  template <typename T>
  using Task = boost::asio::awaitable<T>;
  using Parser = boost::beast::http::request_parser<boost::beast::http::string_body>;

  // It keeps what it needs of the TLS context.
  Connection(boost::asio::ip::tcp::socket socket, boost::asio::ssl::context* tls);

  // Gives the client's address.
  Task<std::string> greet();
  // What the client has sent in that greeting, in PEM.
  std::string certificates();
  // Feeds the parser until it has the header or, if it has that, the whole request. Tells `grew`
  // the size of each piece that it had to wait for.
  Task<boost::system::error_code> parse(Parser& parser,
                                        const std::function<void(std::size_t)>& grew);
  // What has arrived, and the parser has not had.
  std::size_t buffered() const { return received_.size(); }
  Task<void> send(std::string_view head, std::string_view body);
  // Closing with unread input resets the connection, and the client would lose our refusal.
  Task<void> drain();

  void close();
  bool is_open() const { return socket_.is_open(); }

 private:
  Task<std::size_t> receive();

  boost::asio::ip::tcp::socket socket_;
  std::optional<boost::asio::ssl::stream<boost::asio::ip::tcp::socket&>> tls_;
  boost::beast::flat_buffer received_;
};

}  // namespace berth::http
