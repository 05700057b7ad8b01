#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "http/certificate.h"
#include "http/message.h"
#include "http/url.h"

namespace berth::http {

// Where a request waits for a worker. The last three have workers of their own, so that none of
// them holds up another. Anonymous requests are quick, and share those of kKnown.
enum class Lane : std::uint8_t {
  kAnonymous,
  kKnown,
  kUnchecked,  // It takes time to learn who sent it. Only so many may wait, and more get 503.
  kLong,       // From a known client, and it may take long.
};

// Tells clients from strangers by the head of a request. Without one, everybody is a stranger.
// Strangers together may hold only so much memory, and lose their connections first.
struct Guard {
  // Runs on the thread of all input and output, and must not block.
  std::function<Lane(const Request& head)> lane;
  // Runs on a worker before a body is waited for, unless that is short and the client is known. If
  // it gives an answer, the body is never kept.
  std::function<std::optional<Response>(const Request& head)> screen;
  // If set, it may answer a whole request on the thread of all input and output, which saves two
  // changes of thread. It must neither block nor throw.
  std::function<std::optional<Response>(const Request& request)> answer_at_once;
};

// For the clients that ask for one of these hosts, or that ask for none at one of these addresses.
struct NamedCertificate {
  std::string certificate_file;
  std::string key_file;
  // *.example.com stands for one label. Without any, those in the certificate count.
  std::vector<std::string> names;
};

// One that is kept in memory. It serves all hosts if there are no files.
struct OwnCertificate {
  std::string host;
  // Asked several times a second, on the thread of all input and output.
  std::function<KeyPair()> current;
};

struct ServerOptions {
  Address address;
  // Whether other processes may listen on it too.
  bool shares_port = false;
  // PEM files. With them, the server speaks only TLS 1.2 or newer. They are read again within a
  // second of a change; while they cannot be used, the pair from before stays.
  std::string certificate_file;
  std::string key_file;
  // Without the files, the server then speaks TLS with a self-signed certificate.
  bool self_signed = false;
  std::vector<NamedCertificate> named_certificates;
  std::optional<OwnCertificate> own_certificate;
  // A client may still connect without one.
  bool asks_for_certificates = false;
  bool tls13_only = false;
  // For TLS 1.2, by their IANA names. Without any, OpenSSL chooses.
  std::vector<std::string> cipher_suites;
  // Whether the lines of a header that is repeated stay apart. Otherwise commas join them.
  bool keeps_header_lines = false;
  std::size_t max_body_bytes = std::size_t{1} << 20;
  // With this many open, a new connection displaces the one that has kept us waiting longest.
  std::size_t max_connections = 4096;
  // The time that a client has to send a whole request, and again to take the whole response.
  std::chrono::seconds idle_timeout{60};
  std::size_t workers = 16;  // In each lane.
  std::optional<Guard> guard;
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
