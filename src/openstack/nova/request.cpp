#include "openstack/nova/request.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace berth::nova {

std::optional<Policy> policy_named(std::string_view word) {
  if (word == "affinity") return Policy::kAffinity;
  if (word == "anti-affinity") return Policy::kAntiAffinity;
  if (word == "soft-affinity") return Policy::kSoftAffinity;
  if (word == "soft-anti-affinity") return Policy::kSoftAntiAffinity;
  return std::nullopt;
}

std::int64_t ServerGroup::members_on(const Host& host) const {
  if (members.empty()) return 0;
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

void Request::set_near(std::string_view address, std::string_view cidr) {
  if (address.empty()) return;
  const std::string written = fmt::format("{}{}", address, cidr.empty() ? "/24" : cidr);
  near = Subnet::parse(written);
  if (!near) {
    throw InputError(fmt::format(
        "build_near_host_ip and cidr: expected the like of 192.0.2.1 and /24, found '{}'",
        written));
  }
}

Wish Request::wish(std::string_view key) const {
  std::string property(key);
  std::ranges::replace(property, ':', '_');
  return {std::string(key), extra_spec(key), image_property(property)};
}

std::string_view Wish::agreed() const {
  if (!flavor.empty() && !image.empty() && flavor != image) {
    throw InputError(fmt::format("{}: the flavor says {}, and the image {}", key, flavor, image));
  }
  return either();
}

bool Wish::is_on() const {
  if (means_true(flavor) != means_true(image)) agreed();
  return means_true(either());
}

}  // namespace berth::nova
