#include "openstack/nova/properties.h"

#include <fmt/core.h>

#include "base/error.h"
#include "openstack/common/words.h"

namespace berth::nova {

std::string_view value_of(const Properties& properties, std::string_view key) {
  const auto found = properties.find(key);
  return found == properties.end() ? std::string_view() : found->second;
}

bool means_true(std::string_view word) {
  if (word.empty()) return false;
  const std::string lower = openstack::lower_case(word);
  return lower == "t" || lower == "y" || openstack::parse_truth(lower) == true;
}

void refuse_property(std::string_view key, std::string_view value, std::string_view expected) {
  throw InputError(fmt::format("{}={}: expected {}", key, value, expected));
}

}  // namespace berth::nova
