#include "openstack/common/uuid.h"

#include <uuid/uuid.h>

#include <algorithm>

namespace berth::openstack {

Uuid Uuid::from_bytes(const unsigned char* bytes) {
  std::array<char, UUID_STR_LEN> terminated{};
  uuid_unparse_lower(bytes, terminated.data());
  Uuid uuid;
  std::copy_n(terminated.begin(), uuid.text_.size(), uuid.text_.begin());
  return uuid;
}

std::optional<Uuid> Uuid::parse(std::string_view text) {
  if (text.starts_with("urn:uuid:")) text.remove_prefix(9);
  if (text.starts_with('{') && text.ends_with('}')) text = text.substr(1, text.size() - 2);
  Uuid uuid;
  std::size_t at = 0;
  for (const char written : text) {
    if (written == '-') continue;
    const char digit = written >= 'A' && written <= 'F' ? char(written - 'A' + 'a') : written;
    const bool is_digit = (digit >= '0' && digit <= '9') || (digit >= 'a' && digit <= 'f');
    if (!is_digit || at == uuid.text_.size()) return std::nullopt;
    if (at == 8 || at == 13 || at == 18 || at == 23) uuid.text_[at++] = '-';
    uuid.text_[at++] = digit;
  }
  return at == uuid.text_.size() ? std::optional(uuid) : std::nullopt;
}

Uuid Uuid::random() {
  uuid_t bytes;
  uuid_generate_random(bytes);
  return from_bytes(bytes);
}

Uuid Uuid::derived_from(std::string_view name) {
  uuid_t bytes;
  uuid_generate_sha1(bytes, *uuid_get_template("dns"), name.data(), name.size());
  return from_bytes(bytes);
}

}  // namespace berth::openstack
