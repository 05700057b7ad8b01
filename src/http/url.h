#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace berth::http {

// Leaves only letters, digits and `-._~`, so the result is safe in a path segment or a query.
std::string percent_encode(std::string_view text);
// A `%` that two hexadecimal digits do not follow stands for itself.
std::string percent_decode(std::string_view text);

struct Parameter {
  std::string name;
  std::string value;

  bool operator==(const Parameter&) const = default;
};

// In order, repeats included.
std::vector<Parameter> parse_query(std::string_view query);
std::string format_query(const std::vector<Parameter>& parameters);

// Where a server listens.
struct Address {
  std::string host;
  std::uint16_t port = 0;  // 0 lets the system choose.
  // Otherwise 0.0.0.0 stands for every address of both families, as it does in Go.
  bool ipv4_only = false;
};

// HOST:PORT, [IPV6]:PORT, 0.0.0.0:PORT for every IPv4 address, or :PORT for every address. Throws
// InputError.
Address parse_address(std::string_view text);
std::string to_string(const Address& address);

// Whether only this machine can reach it.
bool is_loopback(const Address& address);

}  // namespace berth::http
