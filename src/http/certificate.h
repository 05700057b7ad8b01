#pragma once

#include <openssl/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/timestamp.h"

// X.509 certificates. As text, all are in PEM.

namespace berth::http {

struct KeyPair {
  std::string certificate;
  std::string key;
};

// For localhost, and for a year.
KeyPair make_self_signed();
// For that host too, a name or an address.
KeyPair make_self_signed(const std::string& host, Timestamp end);
// This many cryptographically random bytes, in hexadecimal.
std::string random_hex(std::size_t bytes);

struct Certificate {
  std::string text;
  Timestamp end;
};
std::vector<Certificate> certificates_in(std::string_view text);
// Whether the chain's first certificate is valid for the host.
bool is_for_host(std::string_view chain, const std::string& host);

std::string to_pem(X509* certificate);
// Its common name, and the DNS names among its alternative ones.
std::vector<std::string> host_names_in(X509* certificate);
bool has_certificate(std::string_view text);

struct Subject {
  std::string common_name;
  std::vector<std::string> organisations;
};

// The subject of the chain's first certificate, if that is valid now, is meant for a client, and
// leads to one of the authorities.
std::optional<Subject> verify_client(std::string_view chain, std::string_view authorities);

}  // namespace berth::http
