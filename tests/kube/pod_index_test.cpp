// Queries that are counted in parts, against matching every pod.

#include <gtest/gtest.h>

#include "kube/fixtures.h"

namespace berth::kube {
namespace {

bool is_about(const AffinityTerm& term, const Pod& pod, const Cluster& cluster) {
  return matches(*term.query, pod.ns, *pod.labels, cluster.catalog());
}

// The nodes that share a domain with a running pod for which the test holds.
template <typename Test>
HostSet nodes_near(const Cluster& cluster, const Symbol& key, Test test) {
  HostSet near(cluster.nodes().width());
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    const std::optional<HostId> home = cluster.host_of(id);
    const Symbol* domain = home && test(pod) ? cluster.node(*home).labels.find(key) : nullptr;
    if (domain == nullptr) return;
    for (const HostId host : cluster.nodes()) {
      const Symbol* other = cluster.node(host).labels.find(key);
      if (other != nullptr && *other == *domain) near.insert(host);
    }
  });
  return near;
}

TEST(PodIndex, CountsInPartsWhatMatchingEveryPodCounts) {
  std::size_t split = 0;
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    RandomCluster maker(seed, /*negations=*/80);
    Cluster cluster(maker.inventory(40, 0));
    View view(cluster);
    for (int step = 0; step < 60; ++step) {
      const PodId id = cluster.put(maker.pod());
      const Pod pod = cluster.pod(id);
      view.catch_up();

      HostSet allowed = cluster.nodes();
      view.pods().remove_forbidding(pod, allowed);
      HostSet expected = cluster.nodes();
      for (const Symbol& key : {kHostnameLabel, kZoneLabel, Symbol("rack")}) {
        expected -= nodes_near(cluster, key, [&](const Pod& other) {
          return std::ranges::any_of(*other.spec->pod_affinity, [&](const AffinityTerm& term) {
            return term.kind == AffinityTerm::Kind::kForbidden && term.topology_key == key &&
                   is_about(term, pod, cluster);
          });
        });
      }
      ASSERT_TRUE(allowed == expected) << "seed " << seed;

      for (const AffinityTerm& term : *pod.spec->pod_affinity) {
        const HostGroups& domains = view.nodes().topology(term.topology_key);
        const auto [whole, exception] = view.pods().count_in_parts(term.query, domains);
        const GroupCounts& plain = view.pods().count(term.query, domains);
        for (const HostId host : cluster.nodes()) {
          ASSERT_EQ(whole.on(host) - (exception ? exception->on(host) : 0), plain.on(host));
        }
        split += exception != nullptr ? 1 : 0;
        allowed = expected = cluster.nodes();
        view.pods().remove_near(term.query, domains, allowed);
        expected -= nodes_near(cluster, term.topology_key,
                               [&](const Pod& other) { return is_about(term, other, cluster); });
        ASSERT_TRUE(allowed == expected) << "seed " << seed;
      }
      cluster.bind(id, host_at(maker.random().below(40)), false);
      if (maker.random().chance(30)) cluster.remove(id);
    }
  }
  EXPECT_GT(split, 50U);
}

}  // namespace
}  // namespace berth::kube
