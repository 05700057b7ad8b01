#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>

namespace berth::http {

struct ServerOptions;

using TlsContext = std::unique_ptr<SSL_CTX, void (*)(SSL_CTX*)>;

// With the certificate that the files hold now or, without files, one for localhost whose key never
// leaves memory. Throws InputError.
TlsContext make_tls_context(const ServerOptions& options);

// Differs whenever the certificate's or the key's file has been written or replaced.
std::string certificate_stamp(const ServerOptions& options);

}  // namespace berth::http
