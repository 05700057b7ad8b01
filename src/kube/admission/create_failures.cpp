#include "kube/admission/create_failures.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::kube {
namespace {

// The word that follows the label in the message, or nothing.
Symbol word_after(std::string_view message, std::string_view label) {
  const std::size_t at = message.find(label);
  if (at == std::string_view::npos) return {};
  message.remove_prefix(at + label.size());
  return Symbol(message.substr(0, message.find_first_of(",: \"")));
}

// Whether the message blames an object of the input. If so, berth's own admission says whether the
// cause still holds.
bool blames_known_object(const Catalog& catalog, const Symbol& ns, std::string_view message) {
  const auto has_quota = [&](std::string_view label) {
    return catalog.find<ResourceQuota>(Name{ns, word_after(message, label)}) != nullptr;
  };
  const bool is_about_bounds = message.find(" usage per ") != std::string_view::npos ||
                               message.find(" ratio per ") != std::string_view::npos;
  return has_quota("exceeded quota: ") || has_quota("failed quota: ") ||
         has_quota("status unknown for quota: ") ||
         (is_about_bounds && !catalog.in<LimitRange>(ns).empty()) ||
         catalog.find<PriorityClass>(word_after(message, "no PriorityClass with name ")) !=
             nullptr ||
         catalog.find<RuntimeClass>(word_after(message, "RuntimeClass \"")) != nullptr;
}

const Workload* top_of(const Catalog& catalog, const Workload& workload) {
  const Workload* above = catalog.find(workload.name.ns, *workload.controller);
  return above != nullptr && workload.kind != WorkloadKind::kJob ? above : &workload;
}

const Workload* subject_of(const Catalog& catalog, const WarningEvent& event) {
  if (const Workload* named = catalog.find(event.about.ns, {event.kind, event.about.name})) {
    // A ReplicaSet that has been scaled to 0 is of an earlier version.
    const bool is_retired = named->kind == WorkloadKind::kReplicaSet && named->replicas == 0;
    return is_retired ? nullptr : top_of(catalog, *named);
  }
  if (event.kind != "ReplicaSet") return nullptr;
  const std::string& name = event.about.name.str();
  return catalog.find(event.about.ns,
                      {Symbol("Deployment"), Symbol(name.substr(0, name.rfind('-')))});
}

// An event outlives its cause. A pod that was created after the event shows that the cause is gone.
bool is_overtaken(const Cluster& cluster, const OwnedPods& owned, const Workload* workload,
                  const WarningEvent& event) {
  const auto pods = owned.find(workload);
  return pods != owned.end() && event.time && std::ranges::any_of(pods->second, [&](PodId id) {
           return cluster.pod(id).created >= event.time;
         });
}

}  // namespace

std::map<std::string, std::string> believe_create_failures(Cluster& cluster, const OwnedPods& owned,
                                                           std::vector<Unchecked>& doubts) {
  const Catalog& catalog = cluster.catalog();
  // By key, with the time of the event that says so.
  std::map<Name, std::pair<std::optional<Timestamp>, std::string>> failures;
  for (const auto& [name, event] : catalog.all<WarningEvent>()) {
    const Workload* workload =
        event.says.reason == "FailedCreate" ? subject_of(catalog, event) : nullptr;
    if (workload == nullptr || is_overtaken(cluster, owned, workload, event)) continue;
    auto& newest = failures[workload->key()];
    if (event.time >= newest.first) newest = {event.time, event.says.message};
  }
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (workload.strategy.paused && !workload.earlier && !owned.contains(&workload) &&
        !workload.observed) {
      failures[key].second = "it is paused, so its controller makes no ReplicaSet";
    }
    if (workload.create_failure.empty()) continue;
    failures[top_of(catalog, workload)->key()].second = workload.create_failure;
  }

  std::map<std::string, std::string> said;
  for (auto& [key, failure] : failures) {
    Workload workload = *catalog.find<Workload>(key);
    std::string& message = failure.second;
    said[workload.reference()] = message;
    // Reading the new version has shown that it is refused.
    if (workload.restarts && !workload.create_failure.empty()) continue;
    if (blames_known_object(catalog, key.ns, message)) {
      message.clear();
    } else if (workload.restarts) {
      doubts.push_back({Unchecked::Kind::kAdmission, workload.reference(),
                        fmt::format("the new version of {} may be refused as the last one is: {}",
                                    workload.reference(), std::exchange(message, ""))});
    }
    workload.create_failure = std::move(message);
    cluster.put(Object(std::move(workload)));
  }
  return said;
}

}  // namespace berth::kube
