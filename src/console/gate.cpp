#include "console/gate.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <openssl/crypto.h>
#include <strings.h>

#include <algorithm>

#include "base/error.h"

namespace berth::console {
namespace {

constexpr std::size_t kShortestToken = 16;

// A Host header without its port and brackets.
std::string host_name(std::string_view header) {
  return std::string(header.starts_with('[') ? header.substr(1, header.find(']') - 1)
                                             : header.substr(0, header.find(':')));
}

bool is_ip_address(const std::string& host) {
  in6_addr parsed{};
  return inet_pton(AF_INET, host.c_str(), &parsed) == 1 ||
         inet_pton(AF_INET6, host.c_str(), &parsed) == 1;
}

}  // namespace

TokenGate::TokenGate(const http::Address& listen, std::vector<std::string> hosts, std::string token)
    : is_local_(http::is_loopback(listen)), hosts_(std::move(hosts)), token_(std::move(token)) {
  for (std::string& host : hosts_) {
    if (host.empty() || host.find('/') != host.npos) {
      throw InputError(fmt::format("--allow-host: \"{}\" is not a host name", host));
    }
    // A proxy may change the port, and it is the name that can be rebound.
    if (!is_ip_address(host)) host = host_name(host);
  }
  hosts_.push_back(listen.host);
  if (!is_local_ && token_.empty()) {
    throw InputError(fmt::format(
        "other machines can reach {}, so the console needs a token: give it --token-file FILE",
        to_string(listen)));
  }
  const auto is_visible = [](char c) { return c > ' ' && c <= '~'; };
  if (!token_.empty() &&
      (token_.size() < kShortestToken || !std::ranges::all_of(token_, is_visible))) {
    throw InputError(fmt::format(
        "the token must be {} or more ASCII characters without spaces: `openssl rand -hex 16` "
        "makes one",
        kShortestToken));
  }
}

bool TokenGate::knows_host(const http::Request& request) const {
  const std::string host = host_name(request.headers.find("Host").value_or(""));
  const auto is_host = [&](const std::string& known) {
    return strcasecmp(known.c_str(), host.c_str()) == 0;
  };
  // An address, unlike a name, cannot be rebound.
  return http::is_loopback({host}) || (!is_local_ && is_ip_address(host)) ||
         std::ranges::any_of(hosts_, is_host);
}

std::optional<Gate::Refusal> TokenGate::turn_away(const http::Request& request) const {
  if (token_.empty()) return std::nullopt;
  const std::string wanted = "Bearer " + token_;
  const std::string_view given = request.headers.find("Authorization").value_or("");
  if (given.size() == wanted.size() &&
      CRYPTO_memcmp(given.data(), wanted.data(), wanted.size()) == 0) {
    return std::nullopt;
  }
  return Refusal{401, "The token is in the file that was given as --token-file."};
}

bool is_cross_origin(const http::Request& request) {
  if (const auto site = request.headers.find("Sec-Fetch-Site")) {
    return site != "same-origin" && site != "none";
  }
  // Browsers leave that header out of plain HTTP to another machine.
  const auto origin = request.headers.find("Origin");
  return origin &&
         !origin->ends_with(fmt::format("://{}", request.headers.find("Host").value_or("")));
}

}  // namespace berth::console
