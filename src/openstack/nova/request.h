#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "openstack/nova/json_query.h"

namespace berth::nova {

using Properties = std::map<std::string, std::string, std::less<>>;

struct Flavor {
  std::string id;
  std::string name;
  std::int64_t vcpus = 0;
  std::int64_t memory_mb = 0;
  std::int64_t root_gb = 0;
  std::int64_t ephemeral_gb = 0;
  std::int64_t swap_mb = 0;
  Properties extra_specs;
};

enum class Policy : std::uint8_t {
  kNone,
  kAffinity,
  kAntiAffinity,
  kSoftAffinity,
  kSoftAntiAffinity
};

struct ServerGroup {
  Policy policy = Policy::kNone;
  std::set<std::string> members;
  std::set<std::string> hosts;  // Those that hold a member, by `host`.
  std::int64_t max_server_per_host = 1;

  std::int64_t members_on(const Host& host) const;
};

// A host, a node, or both. An empty name stands for any.
struct Target {
  std::string host;
  std::string node;

  bool given() const { return !host.empty() || !node.empty(); }
};

struct Request {
  std::string instance_uuid;
  std::string project_id;
  std::string user_id;
  Flavor flavor;
  Properties image;
  bool boots_from_volume = false;

  std::string zone;
  Target forced;       // From ZONE:HOST:NODE. It skips the filters.
  Target destination;  // It does not.
  std::vector<std::string> ignore_hosts;

  std::vector<std::string> same_host;
  std::vector<std::string> different_host;
  std::optional<JsonQuery> query;
  ServerGroup group;

  // Takes ZONE, ZONE:HOST, ZONE:HOST:NODE, ZONE::NODE, and each without the zone.
  // Throws InputError.
  void set_availability_zone(std::string_view written);
  // Empty if the image does not have it.
  std::string_view image_property(std::string_view name) const;
};

}  // namespace berth::nova
