#pragma once

#include <array>
#include <compare>
#include <optional>
#include <string>
#include <string_view>

namespace berth::openstack {

// Held as its usual text, in lower case with dashes, because it is written more often than read.
class Uuid {
 public:
  // Also takes capitals, braces, `urn:uuid:` and missing dashes, as OpenStack does.
  static std::optional<Uuid> parse(std::string_view text);
  static Uuid random();
  // The same name always gives the same one.
  static Uuid derived_from(std::string_view name);

  std::string_view str() const { return {text_.data(), text_.size()}; }

  bool operator==(const Uuid& other) const { return str() == other.str(); }
  std::strong_ordering operator<=>(const Uuid& other) const { return str() <=> other.str(); }
  template <typename H>
  friend H AbslHashValue(H state, const Uuid& self) {
    return H::combine_contiguous(std::move(state), self.text_.data(), self.text_.size());
  }

 private:
  static Uuid from_bytes(const unsigned char* bytes);

  std::array<char, 36> text_{};
};

}  // namespace berth::openstack
