#include "base/subnet.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace berth {
namespace {

// Empty if it is not an address.
std::string bytes_of_address(const std::string& text) {
  const bool is_v6 = text.find(':') != text.npos;
  std::array<char, sizeof(in6_addr)> bytes{};
  if (inet_pton(is_v6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) return {};
  return {bytes.data(), is_v6 ? sizeof(in6_addr) : sizeof(in_addr)};
}

std::string leading_ones(std::int64_t bits, std::size_t bytes) {
  std::string mask;
  for (; mask.size() < bytes; bits -= 8) {
    mask += static_cast<char>(0xff00 >> std::clamp<std::int64_t>(bits, 0, 8));
  }
  return mask;
}

}  // namespace

std::optional<Subnet> Subnet::parse(std::string_view text) {
  const std::size_t slash = text.find('/');
  Subnet subnet;
  subnet.text_ = text;
  subnet.network_ = bytes_of_address(std::string(text.substr(0, slash)));
  if (subnet.network_.empty()) return std::nullopt;
  const std::int64_t width = 8 * std::ssize(subnet.network_);
  const std::string size(slash == text.npos ? std::to_string(width) : text.substr(slash + 1));
  const std::optional<std::int64_t> length = parse_integer(size);
  const std::string netmask = bytes_of_address(size);
  for (std::int64_t bits = 0; bits <= width; ++bits) {
    subnet.mask_ = leading_ones(bits, subnet.network_.size());
    if (length == bits || netmask == subnet.mask_) return subnet;
  }
  return std::nullopt;
}

bool Subnet::contains(const std::string& address) const {
  const std::string bytes = bytes_of_address(address);
  if (bytes.size() != network_.size()) return false;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    if (((bytes[at] ^ network_[at]) & mask_[at]) != 0) return false;
  }
  return true;
}

}  // namespace berth
