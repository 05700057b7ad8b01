// The index of free GPUs against a fresh one and plain sums, under random change.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "kube/fixtures.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

std::string gpu_cluster(Random& random) {
  std::string yaml = "{kind: DeviceClass, metadata: {name: gpu}, spec: {}}\n";
  for (int i = 0; i < 10; ++i) {
    const bool has_plugin = i % 2 == 0;
    yaml += fmt::format(
        "---\n{{kind: Node, metadata: {{name: n{}}}, status: {{allocatable: {{cpu: {}, pods: 50, "
        "nvidia.com/gpu: {}}}}}}}\n",
        i, random.pick({8, 16}), has_plugin ? random.pick({0, 2, 8}) : 0);
    if (has_plugin) continue;
    yaml += fmt::format(
        "---\n{{kind: ResourceSlice, metadata: {{name: n{0}}}, spec: {{driver: gpu.example.com, "
        "nodeName: n{0}, pool: {{name: n{0}, generation: 1, resourceSliceCount: 1}}, devices: "
        "[{{name: a, {1}}}, {{name: b, {1}}}]}}}}\n",
        i, "allowMultipleAllocations: true, capacity: {share: {value: 10}}");
  }
  for (int i = 0; i < 60; ++i) {
    const bool has_claim = random.chance(50);
    if (has_claim) {
      yaml += fmt::format(
          "---\n{{kind: ResourceClaim, metadata: {{name: c{}}}, spec: {{devices: {{requests: "
          "[{{name: "
          "gpu, exactly: {{deviceClassName: gpu, capacity: {{requests: {{share: "
          "{}}}}}}}}}]}}}}}}\n",
          i, random.pick({2, 3, 5, 10}));
    }
    yaml += fmt::format(
        "---\n{{kind: Pod, metadata: {{name: p{0}, uid: p{0}}}, status: {{phase: Pending}}, spec: "
        "{{containers: [{{resources: {{requests: {{cpu: {1}, nvidia.com/gpu: {2}}}, limits: "
        "{{nvidia.com/gpu: {2}}}}}}}], resourceClaims: [{3}]}}}}\n",
        i, random.between(1, 4), has_claim ? 0 : random.pick({0, 1, 1, 2, 4}),
        has_claim ? fmt::format("{{name: gpu, resourceClaimName: c{}}}", i) : "");
  }
  return yaml;
}

TEST(GpuIndexTest, CostsWhatAFreshLookAtEachNodeGives) {
  for (std::uint64_t seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Inventory inventory = inventory_from(gpu_cluster(random));
    inventory.features = Features(FeatureChoice::parse("1.36", {}), {});
    const Config config = default_config(inventory.features);
    Scene scene(std::move(inventory), config);
    Cluster& cluster = scene.cluster;
    int shares = 0;
    for (int step = 0; step < 80; ++step) {
      const PodId id = pod_named(cluster, fmt::format("p{}", random.below(60)));
      if (!cluster.pod(id).is_waiting()) {
        cluster.unbind(id);
      } else if (place(cluster, scene.engine, id)) {
        shares += cluster.pod(id).spec->resource_claims.empty() ? 0 : 1;
      }
      GpuIndex& kept = scene.engine.view().gpus();
      const GpuAsk ask = kept.ask_of(cluster.pod(id));
      std::vector<double> costs(cluster.ledger().width());
      kept.cost_of(ask, cluster.nodes(), costs);
      Engine fresh(cluster, config);
      for (const HostId host : cluster.nodes()) {
        GpuRoom room = fresh.view().gpus().room_on(host);
        // Those bits go by the mix, which the fresh one has learnt at another time.
        room.suits = kept.room_on(host).suits;
        ASSERT_EQ(room, kept.room_on(host));
        const double added = kept.mix().waste(room.after(ask)) - kept.mix().waste(room);
        ASSERT_DOUBLE_EQ(costs[index(host)], added + static_cast<double>(room.free()) / kWholeGpu);
      }
    }
    EXPECT_GT(shares, 5);
  }
}

}  // namespace
}  // namespace berth::kube
