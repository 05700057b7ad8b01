#pragma once

#include <openssl/types.h>

#include <span>
#include <string>

// The server's TLS settings that Asio has no call for.

namespace berth::http {

// Throws InputError for a cipher suite that OpenSSL does not know.
void restrict_tls(SSL_CTX* context, bool tls13_only, std::span<const std::string> cipher_suites);

// For localhost. The key never leaves memory.
void use_self_signed_certificate(SSL_CTX* context);

}  // namespace berth::http
