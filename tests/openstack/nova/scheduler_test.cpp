#include "openstack/nova/scheduler.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "openstack/nova/extra_spec.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/placement_request.h"
#include "random.h"

namespace berth::nova {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Scenario random_scenario(Random& random) {
  Scenario scenario{default_config()};
  for (const char* name : {"NumInstancesFilter", "IoOpsFilter", "JsonFilter"}) {
    if (random.chance(50)) scenario.config.filters.push_back(&filter_named(name));
  }
  scenario.config.max_instances_per_host = random.between(2, 6);
  for (int number = 0; number < 8; ++number) {
    Host host{"host" + std::to_string(random.below(6)), "node" + std::to_string(number)};
    host.vcpus_total = 16;
    host.vcpus_used = random.between(0, 4) * 4;
    host.total_usable_ram_mb = 16384;
    host.free_ram_mb = random.between(0, 4) * 4096;
    host.num_io_ops = random.between(0, 7);
    host.failed_builds = random.chance(10) ? 1 : 0;
    if (random.chance(30)) host.metadata["ram_weight_multiplier"] = {"-2"};
    scenario.hosts.push_back(host);
  }
  scenario.stocks.resize(scenario.hosts.size());
  Request& request = scenario.request;
  request.instance_uuid = "first";
  request.flavor = {.vcpus = random.between(1, 4), .memory_mb = 2048};
  request.query.emplace(R"([">", "$free_ram_mb", 4000])");
  request.group.policy = static_cast<Policy>(random.below(5));
  request.group.max_server_per_host = random.between(1, 2);
  return scenario;
}

Plan decide_from_hosts(Scenario scenario, std::size_t count) {
  return decide(scenario, *supply_from_hosts(scenario), {count});
}

// The plain twin of a batch: a whole new decision for each server. Empty if one finds no node.
std::vector<HostId> one_at_a_time(Scenario scenario, const std::vector<Server>& servers) {
  std::vector<HostId> nodes;
  for (const Server& server : servers) {
    scenario.request.instance_uuid = server.instance_uuid;
    const std::optional<HostId> node = decide_from_hosts(scenario, 1).servers[0].node;
    if (!node) return {};
    nodes.push_back(*node);
    Host& host = scenario.hosts[index(*node)];
    host.vcpus_used += scenario.request.flavor.vcpus;
    host.free_ram_mb -= scenario.request.flavor.memory_mb;
    ++host.num_instances;
    ++host.num_io_ops;
    host.instances.push_back(server.instance_uuid);
    scenario.request.group.members.insert(server.instance_uuid);
    scenario.request.group.hosts.insert(host.host);
  }
  return nodes;
}

TEST(Batch, PlacesAsOneRequestAfterAnotherWould) {
  int placed = 0;
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Random random(seed);
    const Scenario scenario = random_scenario(random);
    const Plan plan = decide_from_hosts(scenario, random.between(2, 8));
    std::vector<HostId> nodes;
    for (const Server& server : plan.servers) {
      if (server.node) nodes.push_back(*server.node);
    }
    ASSERT_EQ(nodes, one_at_a_time(scenario, plan.servers)) << "seed " << seed;
    ASSERT_EQ(nodes.empty(), !plan.refusal.empty());
    placed += nodes.empty() ? 0 : 1;
  }
  EXPECT_THAT(placed, testing::AllOf(testing::Gt(40), testing::Lt(110)));
}

std::string asked(Properties extra_specs, Properties image = {}) {
  const Flavor flavor{"", "", 2, 512, 10, 5, 1025, std::move(extra_specs)};
  const std::string query =
      describe(placement_request({.flavor = flavor, .image = std::move(image)}));
  EXPECT_THAT(query, testing::EndsWith("&root_required=!COMPUTE_STATUS_DISABLED"));
  return query.substr(0, query.rfind('&'));
}

TEST(PlacementRequest, IsWhatNovaWouldAsk) {
  EXPECT_EQ(asked({}), "resources=DISK_GB:17,MEMORY_MB:512,VCPU:2");
  EXPECT_EQ(asked({{"resources:CUSTOM_GOLD", "1"},
                   {"resources:VCPU", "0"},
                   {"resources:MEMORY_MB", "0"},
                   {"resources:DISK_GB", "0"},
                   {"trait:CUSTOM_OLD", "forbidden"}},
                  {{"trait:CUSTOM_UEFI", "required"}}),
            "resources=CUSTOM_GOLD:1&required=CUSTOM_UEFI,!CUSTOM_OLD");
  EXPECT_EQ(asked({{"resources1:VCPU", "4"},
                   {"resources2:VGPU", "1"},
                   {"trait2:CUSTOM_T4", "required"},
                   {"group_policy", "isolate"}}),
            "resources=DISK_GB:17,MEMORY_MB:512&resources1=VCPU:4&resources2=VGPU:1&"
            "required2=CUSTOM_T4&group_policy=isolate");
}

TEST(PlacementRequest, NamesASpecThatMakesNoSense) {
  for (const auto& [key, value] : Properties{{"resources:VGPU", "two"},
                                             {"resources:vgpu", "1"},
                                             {"trait:CUSTOM_A", "preferred"},
                                             {"group_policy", "apart"}}) {
    const Properties specs{{key, value}};
    EXPECT_THAT([&] { asked(specs); }, ThrowsMessage<InputError>(HasSubstr(key)));
  }
  EXPECT_THROW(asked({{"trait1:CUSTOM_A", "required"}}), InputError);
}

TEST(ExtraSpec, NumbersAreOnlyComparedWithNumbers) {
  EXPECT_FALSE(meets_spec("many", "!= 4"));
  EXPECT_THROW(meets_spec("4", "== four"), InputError);
}

}  // namespace
}  // namespace berth::nova
