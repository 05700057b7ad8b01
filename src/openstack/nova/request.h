#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/subnet.h"
#include "openstack/nova/hardware/topology.h"
#include "openstack/nova/json_query.h"
#include "openstack/nova/properties.h"
#include "openstack/placement/cloud/query.h"

namespace berth::nova {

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

// What the flavor says under a key such as `hw:name`, and the image under `hw_name`.
struct Wish {
  std::string key;
  std::string_view flavor;
  std::string_view image;

  std::string_view either() const { return flavor.empty() ? image : flavor; }
  // These throw InputError if the two differ.
  std::string_view agreed() const;
  bool is_on() const;
};

struct Request {
  std::string instance_uuid;
  std::string project_id;
  std::string user_id;
  Flavor flavor;
  Properties image;  // As known_image_properties gives them.
  std::string image_id;
  std::string image_disk_format;
  bool boots_from_volume = false;
  bool rebuild = false;

  std::vector<GuestCell> numa_cells;
  std::vector<PciRequest> pci_requests;
  std::optional<Networks> networks;

  // What ports, devices and prefilters ask of Placement. Its unsuffixed groups join the flavor's.
  placement::Query besides;
  placement::Condition<openstack::Uuid> aggregates;
  // What the prefilters have made of that, in words: "in the zone east".
  std::vector<std::string> confinements;

  std::string zone;
  Target forced;       // From ZONE:HOST:NODE. It skips the filters.
  Target destination;  // It does not.
  std::vector<std::string> ignore_hosts;
  std::string home_cell;  // That of a server which may move to another.

  std::vector<std::string> same_host;
  std::vector<std::string> different_host;
  std::optional<JsonQuery> query;
  std::optional<Subnet> near;
  ServerGroup group;

  // Takes ZONE, ZONE:HOST, ZONE:HOST:NODE, ZONE::NODE, and each without the zone.
  // Throws InputError.
  void set_availability_zone(std::string_view written);
  // Takes the hints `build_near_host_ip` and `cidr`. Throws InputError.
  void set_near(std::string_view address, std::string_view cidr);

  // Each is empty if there is no such key.
  std::string_view image_property(std::string_view name) const { return value_of(image, name); }
  std::string_view extra_spec(std::string_view key) const {
    return value_of(flavor.extra_specs, key);
  }
  Wish wish(std::string_view key) const;
};

}  // namespace berth::nova
