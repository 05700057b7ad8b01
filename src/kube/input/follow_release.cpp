#include "kube/input/follow_release.h"

#include <fmt/core.h>

#include <map>

#include "base/text.h"
#include "kube/model/follow.h"

namespace berth::kube {
namespace {

class Omissions {
 public:
  void add(const std::vector<std::string>& clauses, const std::string& object, bool is_new) {
    for (const std::string& clause : clauses) {
      if (is_new) {
        gaps_.push_back({Unchecked::Kind::kField, object, fmt::format("{} {}", object, clause)});
      } else {
        ++stored_.try_emplace(clause, object, 0).first->second.second;
      }
    }
  }

  std::vector<Unchecked> finish() && {
    for (const auto& [clause, holders] : stored_) {
      const auto& [first, count] = holders;
      const std::string others =
          count == 1 ? "" : fmt::format(", like {},", counted(count - 1, "other object"));
      gaps_.push_back(
          {Unchecked::Kind::kField, first, fmt::format("{}{} {}", first, others, clause)});
    }
    return std::move(gaps_);
  }

 private:
  std::vector<Unchecked> gaps_;
  // For each clause, the first object and how many there are.
  std::map<std::string, std::pair<std::string, std::int64_t>> stored_;
};

}  // namespace

std::vector<Unchecked> follow_release(Inventory& inventory, std::span<Pod> more_pods) {
  const Features& features = inventory.features;
  Omissions omissions;
  const auto follow_pod = [&](Pod& pod) {
    const std::vector<std::string> clauses = follow(features, pod);
    if (clauses.empty()) return;
    omissions.add(clauses, "pod/" + pod.full_name(), pod.phase == Phase::kNew);
  };
  inventory.pods.for_each([&](PodId id, const Pod&) { follow_pod(inventory.pods.edit(id)); });
  for (Pod& pod : more_pods) follow_pod(pod);

  std::vector<Workload> changed;
  for (const auto& [key, workload] : inventory.catalog.all<Workload>()) {
    Interned<PodSpec> spec = workload.pod.spec;
    const std::vector<std::string> clauses =
        follow(features, spec, workload.observed && !workload.uid.empty());
    if (!clauses.empty()) omissions.add(clauses, workload.reference(), !workload.observed);
    if (spec == workload.pod.spec && !workload.earlier) continue;
    Workload& copy = changed.emplace_back(workload);
    // An earlier version that is the same must stay so.
    if (copy.earlier && copy.earlier->spec == copy.pod.spec) {
      copy.earlier->spec = spec;
    } else if (copy.earlier) {
      follow(features, copy.earlier->spec, /*is_stored=*/true);
    }
    copy.pod.spec = spec;
  }
  for (Workload& workload : changed) inventory.catalog.put(std::move(workload));
  return std::move(omissions).finish();
}

}  // namespace berth::kube
