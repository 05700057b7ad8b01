#pragma once

#include <openssl/types.h>

#include <map>
#include <memory>
#include <string>

namespace berth::http {

struct ServerOptions;

// A server's certificates, and how it speaks TLS. For one thread. It must outlive the connections,
// and the options must outlive it.
class Tls {
 public:
  // Without files, it makes up a certificate whose key never leaves memory. Throws InputError.
  explicit Tls(const ServerOptions& options);
  Tls(const Tls&) = delete;
  Tls& operator=(const Tls&) = delete;

  // For a host name or an address. A connection changes over by itself if the client names a host.
  SSL_CTX* context_for(std::string name) const;
  // Takes up files that have changed, if all can be used, and logs what came of it.
  void renew();

 private:
  using Context = std::shared_ptr<SSL_CTX>;

  Context make_context();
  void load();
  std::string stamp() const;

  const ServerOptions& options_;
  // By name or pattern. The empty name has the default one.
  std::map<std::string, Context> contexts_;
  std::string stamp_in_use_;
  std::string stamp_tried_;
};

// What the client has sent in the handshake, in PEM, its own certificate first.
std::string client_certificates(const SSL* connection);

}  // namespace berth::http
