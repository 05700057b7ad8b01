#include "kube/analysis/fix.h"

#include "base/text.h"

namespace berth::kube {

bool Fix::changes_cluster() const {
  return !nodes.empty() || !objects.empty() || !awaited.empty() || !moves.empty();
}

bool Fix::changes_claim_template() const {
  return std::ranges::any_of(objects, [](const Object& each) {
    return std::holds_alternative<ResourceClaimTemplate>(each);
  });
}

double Fix::distance() const {
  double sum = 0;
  for (const Step& step : steps) sum += step.distance;
  return sum;
}

std::vector<std::string> Fix::texts() const {
  std::vector<std::string> all;
  all.reserve(steps.size());
  for (const Step& step : steps) all.push_back(step.text);
  return all;
}

std::string Fix::description() const { return join(texts(), ", and "); }

}  // namespace berth::kube
