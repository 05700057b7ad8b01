#include "kube/analysis/what_if/injection.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/admission/ownership.h"

namespace berth::kube::what_if {

std::optional<std::string> injection_warning(const Cluster& cluster, const Workload& workload) {
  std::vector<PodId> pods = std::move(pods_by_workload(cluster)[&workload]);
  std::erase_if(pods, [&](PodId id) { return cluster.pod(id).origin != Origin::kCluster; });
  const Pod* pod = youngest_of(cluster, pods);
  if (pod == nullptr) return std::nullopt;
  std::vector<std::string> added;
  for (const Container& container : pod->spec->containers) {
    if (!container.resources.requests.empty() &&
        std::ranges::count(workload.pod.spec->containers, container.name, &Container::name) == 0) {
      added.push_back(container.name.str());
    }
  }
  if (added.empty()) return std::nullopt;
  return fmt::format(
      "pod {} has containers that its template lacks ({}). If a webhook adds them, new pods need "
      "more room than this answer gives them",
      pod->full_name(), join(added, ", "));
}

}  // namespace berth::kube::what_if
