#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "http/message.h"
#include "http/url.h"

namespace berth::http {

struct ServerOptions {
  Address address;
  // PEM files. With them, the server speaks only TLS 1.2 or newer.
  std::string certificate_file;
  std::string key_file;
  // Without the files, TLS all the same, under a certificate that is made on the spot.
  bool self_signed = false;
  bool tls13_only = false;
  // For TLS 1.2, by their IANA names. Without any, OpenSSL chooses.
  std::vector<std::string> cipher_suites;
  std::size_t max_body_bytes = std::size_t{1} << 20;
  // With this many open, a new connection displaces the one that has waited longest for a request.
  std::size_t max_connections = 4096;
  // The time that a client has to send a whole request, and again to take the whole response.
  std::chrono::seconds idle_timeout{60};
  std::size_t workers = 16;
};

// Runs on a worker thread, several at a time, and may block. An exception is logged and gives 500.
using Handler = std::function<Response(const Request&)>;

// An HTTP/1.1 server. One thread does all the input and output, so a slow client holds no worker.
class Server {
 public:
  // Listens at once. Throws InputError if the address or the certificate cannot be used.
  Server(ServerOptions options, Handler handler);
  // Stops accepting, answers the requests that have arrived, and closes every connection.
  ~Server();

  // With the port that the system chose.
  const Address& address() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace berth::http
