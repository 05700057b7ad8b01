#include "kube/analysis/scenario.h"

#include <algorithm>

#include "kube/admission/startup.h"
#include "kube/analysis/doubts.h"
#include "kube/scheduler/driver.h"

namespace berth::kube {
namespace {

// A scheduler that has bound a pod exists, as does one that a group is declared for, and most of
// them keep to the default rules. Any other name may be a mistake, and its pods stay unsupported.
Config with_other_schedulers(Config config, const Cluster& cluster) {
  const auto believe = [&](const Pod& pod) {
    if (pod.spec->scheduler_name.empty() || config.profile_for(pod) != nullptr) return;
    if (!config.stand_in) config.stand_in.emplace(Value(), cluster.features());
    config.other_schedulers.push_back(pod.spec->scheduler_name);
  };
  cluster.pods().for_each([&](PodId, const Pod& pod) {
    if (!pod.spec->group.empty() || (pod.origin == Origin::kCluster && !pod.node.empty())) {
      believe(pod);
    }
  });
  for (const auto& [key, workload] : cluster.catalog().all<Workload>()) {
    if (workload.is_in_group()) believe({.spec = workload.pod.spec});
  }
  return config;
}

}  // namespace

Scenario::Scenario(Cluster& cluster, const Config& config, std::optional<Timestamp> now,
                   std::vector<Unchecked> gaps)
    : cluster_(cluster),
      config_(with_other_schedulers(config, cluster)),
      now_(now),
      arrivals_(arrive(cluster_)),
      unchecked_(std::move(gaps)) {
  for (Outcome& outcome : arrivals_.settled) {
    if (outcome.host && may_not_start(cluster_, cluster_.pod(outcome.pod))) {
      hand_to_kubelet(cluster_, engine(), outcome);
    }
  }
  if (std::string caveat = cluster_.features().caveat(); !caveat.empty()) {
    unchecked_.push_back({Unchecked::Kind::kVersion, "", std::move(caveat)});
  }
  std::ranges::copy(arrivals_.doubts, std::back_inserter(unchecked_));
  std::ranges::move(find_doubts(cluster_, config_), std::back_inserter(unchecked_));
}

Scenario::Scenario(Cluster& copy, const Scenario& other)
    : cluster_(copy),
      config_(other.config_),
      now_(other.now_),
      arrivals_(other.arrivals_),
      unchecked_(other.unchecked_),
      progress_(other.progress_) {}

std::vector<Outcome> Scenario::place_all(const std::function<void(std::size_t)>& progress) {
  std::vector<Outcome> outcomes = schedule(cluster_, engine(), arrivals_.waiting, {}, progress);
  outcomes.insert(outcomes.begin(), arrivals_.settled.begin(), arrivals_.settled.end());
  return outcomes;
}

}  // namespace berth::kube
