#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace berth {

// A range of IPv4 or IPv6 addresses.
class Subnet {
 public:
  // Takes `ADDRESS/BITS`, `ADDRESS/NETMASK`, or an address alone.
  static std::optional<Subnet> parse(std::string_view text);

  // False for text that is not an address of the same family.
  bool contains(const std::string& address) const;
  const std::string& str() const { return text_; }

 private:
  std::string text_;
  std::string network_;  // The bytes of the address,
  std::string mask_;     // and as many of the mask.
};

}  // namespace berth
