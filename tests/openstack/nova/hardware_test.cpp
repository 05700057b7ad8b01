#include <gmock/gmock.h>

#include <array>

#include "openstack/nova/consumption.h"
#include "openstack/nova/filter.h"
#include "openstack/nova/input/nova_objects.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/placement_request.h"
#include "openstack/nova/prefilters.h"
#include "random.h"

namespace berth::nova {
namespace {

Host random_hardware(Random& random) {
  Host host;
  for (std::int64_t id = 0, cells = random.between(1, 4); id < cells; ++id) {
    NumaCell cell{.id = id, .socket = id / 2, .shared_cpus = 4, .memory_mb = 8192};
    const std::int64_t threads = random.between(1, 2);
    for (int core = 0; core < 6; ++core) {
      cell.dedicated_cpus += threads;
      cell.dedicated_cpus_free += cell.cores.emplace_back(threads, random.between(0, threads)).free;
    }
    cell.pages = {{4, 1 << 20, 1 << 20}, {2048, 2048, random.between(0, 4) * 512}};
    host.numa_cells.push_back(cell);
    host.pci_pools.push_back({random.between(0, 3), id});
  }
  return host;
}

Request random_guest(Random& random) {
  Request request;
  const auto policy = static_cast<CpuPolicy>(random.below(3));
  const auto threads = static_cast<ThreadPolicy>(random.below(3));
  const auto pages = static_cast<PageSize>(-random.between(0, 3));
  for (std::int64_t id = 0, cells = random.between(1, 3); id < cells; ++id) {
    const bool pinned = policy != CpuPolicy::kShared;
    request.numa_cells.push_back({id, policy == CpuPolicy::kDedicated ? 0 : random.between(1, 2),
                                  pinned ? random.between(1, 3) : 0, 1024, pages, policy, threads,
                                  pinned && id == 0 && random.chance(30)});
  }
  if (random.chance(40)) {
    request.pci_requests.push_back({"any", 1, {{}}, static_cast<PciAffinity>(random.below(4))});
  }
  return request;
}

// What is left of each thing that is never overcommitted: CPUs to pin, huge pages, devices.
std::array<std::int64_t, 3> left_on(const Host& host) {
  std::array<std::int64_t, 3> left{};
  for (const NumaCell& cell : host.numa_cells) {
    std::int64_t on_cores = 0;
    for (const Core& core : cell.cores) on_cores += std::max<std::int64_t>(core.free, 0);
    EXPECT_EQ(on_cores, cell.dedicated_cpus_free);
    EXPECT_GE(cell.pages.back().free, 0);
    EXPECT_LE(cell.shared_cpus_used, cell.shared_cpus);
    left[0] += on_cores;
    left[1] += cell.pages.back().free;
  }
  for (const PciPool& pool : host.pci_pools) left[2] += std::max<std::int64_t>(pool.count, 0);
  return left;
}

TEST(Hardware, WhatPassesIsTakenInFullAndNeverOverbooks) {
  const Filter& filter = filter_named("NUMATopologyFilter");
  const Config config{.filters = {&filter}};
  int placed = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Host host = random_hardware(random);
    for (int server = 0; server < 10; ++server) {
      const Request request = random_guest(random);
      const Verdict verdict = filter.judge(host, request, config);
      ASSERT_EQ(filter.passes(host, request, config), verdict.passes);
      ASSERT_NE(verdict.comparison, "");
      if (!verdict.passes) continue;
      std::array<std::int64_t, 3> expected = left_on(host);
      for (const GuestCell& cell : request.numa_cells) {
        expected[0] -= cell.cpus_to_pin();
        expected[1] -= cell.page_size == PageSize::kLarge ? 512 : 0;
      }
      expected[2] -= std::ssize(request.pci_requests);
      consume(host, request, config, true);
      std::array<std::int64_t, 3> left = left_on(host);
      if (request.numa_cells[0].page_size == PageSize::kAny) expected[1] = left[1];
      ASSERT_EQ(left, expected);
      ++placed;
    }
  }
  EXPECT_THAT(placed, testing::AllOf(testing::Gt(300), testing::Lt(1500)));
}

TEST(Hardware, LimitsAreHandedOnOnlyIfTheFilterRan) {
  const Host host{.cpu_allocation_ratio = 4, .ram_allocation_ratio = 1.5};
  const Request request{.numa_cells = {{}}};
  const Config config{.filters = {&filter_named("NUMATopologyFilter")}};
  EXPECT_THAT(numa_limits(host, request, config, true),
              testing::Optional(testing::FieldsAre(4, 1.5)));
  EXPECT_FALSE(numa_limits(host, request, config, false));
  EXPECT_FALSE(numa_limits(host, request, {}, true));
  EXPECT_FALSE(numa_limits(host, {}, config, true));
}

TEST(RequestSpec, GivesCellsPortsAndGroups) {
  JsonParser parser;
  const Value spec = parser.parse(R"({"nova_object.data": {
    "image": {"nova_object.data": {"properties": {"nova_object.data": {
      "hw_qemu_guest_agent": true, "traits_required": ["CUSTOM_A"]}}}},
    "numa_topology": {"nova_object.data": {"emulator_threads_policy": "isolate", "cells": [
      {"nova_object.data": {"id": 1, "cpuset": [0], "pcpuset": [1, 2], "memory": 512, "pagesize": -2,
                            "cpu_policy": "mixed", "cpu_thread_policy": "require"}}]}},
    "pci_requests": {"nova_object.data": {"requests": [{"nova_object.data": {
      "count": 1, "alias_name": null, "numa_policy": "socket",
      "spec": [{"physical_network": "left", "remote_managed": "True"}]}}]}},
    "scheduler_hints": {"query": ["not JSON, and no filter reads it"]},
    "requested_resources": [{"nova_object.data": {"requester_id": "port",
      "resources": {"NET_BW_EGR_KILOBIT_PER_SEC": 9}, "required_traits": ["CUSTOM_B"]}}]}})");
  Request request{.flavor = {.vcpus = 3}};
  read_spec_details(spec, default_config(), request);
  EXPECT_EQ(request.image_property("hw_qemu_guest_agent"), "True");
  EXPECT_THAT(request.numa_cells, testing::ElementsAre(testing::FieldsAre(
                                      1, 1, 2, 512, PageSize::kLarge, CpuPolicy::kMixed,
                                      ThreadPolicy::kRequire, true)));
  EXPECT_EQ(request.pci_requests.at(0).affinity, PciAffinity::kSocket);

  request.zone = "east";
  const Aggregate east{
      openstack::Uuid::derived_from("east"), "east", {}, {{"availability_zone", "east"}}};
  EXPECT_FALSE(apply_prefilters(request, default_config(), {&east, 1}));
  EXPECT_EQ(describe(placement_request(request)),
            fmt::format("resources=VCPU:3&required=CUSTOM_A&member_of={}&"
                        "resourcesport=NET_BW_EGR_KILOBIT_PER_SEC:9&requiredport=CUSTOM_B&"
                        "root_required=COMPUTE_REMOTE_MANAGED_PORTS,!COMPUTE_STATUS_DISABLED",
                        east.uuid.str()));
}

}  // namespace
}  // namespace berth::nova
