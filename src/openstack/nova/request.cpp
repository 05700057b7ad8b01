#include "openstack/nova/request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace berth::nova {

std::int64_t ServerGroup::members_on(const Host& host) const {
  return std::ranges::count_if(host.instances,
                               [this](const std::string& one) { return members.contains(one); });
}

void Request::set_availability_zone(std::string_view written) {
  std::vector<std::string_view> parts = split(written, ":");
  if (parts.size() > 3) {
    throw InputError(fmt::format(
        "availability zone '{}': expected ZONE, ZONE:HOST, ZONE:HOST:NODE or ZONE::NODE", written));
  }
  parts.resize(3);
  zone = parts[0];
  forced = {std::string(parts[1]), std::string(parts[2])};
}

std::string_view Request::image_property(std::string_view name) const {
  const auto found = image.find(name);
  return found == image.end() ? std::string_view() : found->second;
}

}  // namespace berth::nova
