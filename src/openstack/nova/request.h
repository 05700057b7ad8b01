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

  // The request has only named it, so it must still be looked up.
  bool is_only_named() const { return vcpus == 0 && memory_mb == 0 && extra_specs.empty(); }
};

enum class Policy : std::uint8_t {
  kNone,
  kAffinity,
  kAntiAffinity,
  kSoftAffinity,
  kSoftAntiAffinity
};

// From Nova's word for it, such as `anti-affinity`. nullopt for any other word.
std::optional<Policy> policy_named(std::string_view word);

struct ServerGroup {
  Policy policy = Policy::kNone;
  std::set<std::string> members;
  std::set<std::string> hosts;  // Those that hold a member, by `host`.
  std::int64_t max_server_per_host = 1;

  // A filter enforces such a policy. A soft one is only weighed.
  bool has_hard_policy() const {
    return policy == Policy::kAffinity || policy == Policy::kAntiAffinity;
  }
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
  // The aggregates that the prefilters have added, in words: "in the zone east".
  std::vector<std::string> confinements;

  std::string zone;
  Target forced;       // From ZONE:HOST:NODE. The filters are skipped.
  Target destination;  // The filters still apply.
  std::vector<std::string> ignore_hosts;
  std::string home_cell;  // The present cell of a server that may change cells.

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
