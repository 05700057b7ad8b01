#include "kube/analysis/scenario.h"

#include "kube/scheduler/driver.h"

namespace berth::kube {

std::vector<Outcome> Scenario::place_all(const std::function<void(std::size_t)>& progress) {
  std::vector<Outcome> outcomes = schedule(cluster_, engine(), arrivals_.waiting, {}, progress);
  outcomes.insert(outcomes.begin(), arrivals_.settled.begin(), arrivals_.settled.end());
  return outcomes;
}

}  // namespace berth::kube
