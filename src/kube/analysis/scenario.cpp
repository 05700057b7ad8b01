#include "kube/analysis/scenario.h"

#include "kube/scheduler/driver.h"

namespace berth::kube {

Scenario::Scenario(Cluster& cluster, const Config& config, std::optional<Timestamp> now,
                   std::vector<Unchecked> gaps)
    : cluster_(cluster),
      config_(config),
      now_(now),
      arrivals_(arrive(cluster_)),
      unchecked_(std::move(gaps)) {}

std::vector<Outcome> Scenario::place_all(const std::function<void(std::size_t)>& progress) {
  std::vector<Outcome> outcomes = schedule(cluster_, engine(), arrivals_.waiting, {}, progress);
  outcomes.insert(outcomes.begin(), arrivals_.settled.begin(), arrivals_.settled.end());
  return outcomes;
}

}  // namespace berth::kube
