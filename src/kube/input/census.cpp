#include "kube/input/census.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "kube/model/decode.h"

namespace berth::kube {
namespace {

const Quantity kOneObject = Quantity::from_units(1);

// "deployments.apps". A custom resource may choose another plural, but hardly any does.
std::string resource_of(std::string_view kind, std::string_view api_version) {
  std::string name = absl::AsciiStrToLower(std::string(kind));
  if (name.ends_with('y') && !name.ends_with("ay") && !name.ends_with("ey")) {
    name.replace(name.size() - 1, 1, "ie");
  } else if (name.ends_with('s')) {
    name += 'e';
  }
  const std::size_t slash = api_version.find('/');
  if (slash == std::string_view::npos) return name + "s";
  return fmt::format("{}s.{}", name, api_version.substr(0, slash));
}

// What its controller creates for a new version, before any pod.
std::string_view line_of_revision(const Workload& workload) {
  switch (workload.kind) {
    case WorkloadKind::kDeployment: return "count/replicasets.apps";
    case WorkloadKind::kCronJob: return "count/jobs.batch";
    case WorkloadKind::kStatefulSet:
    case WorkloadKind::kDaemonSet: return "count/controllerrevisions.apps";
    default: return "";
  }
}

QuotaAmounts growth(QuotaAmounts after, const QuotaAmounts& before) {
  for (const auto& [line, amount] : before) after[line] -= amount;
  std::erase_if(after, [](const auto& each) { return each.second <= Quantity(); });
  return after;
}

}  // namespace

void Census::count(std::string_view kind, std::string_view api_version, const Name& name,
                   bool is_applied, QuotaAmounts cost) {
  unfiled_.push_back({Symbol(kind), Symbol(api_version), name, is_applied, std::move(cost)});
}

void Census::count_stored(const Catalog& catalog) {
  const auto take = [&](std::string_view kind, const Name& name, QuotaAmounts cost = {}) {
    const Kind* known = find_kind(kind, "");
    if (known != nullptr) count(kind, known->api_version, name, false, std::move(cost));
  };
  const auto take_all = [&](std::string_view kind, const auto& objects) {
    for (const auto& [name, object] : objects) take(kind, name);
  };
  for (const auto& [key, each] : catalog.all<Workload>()) take(each.kind_name(), each.name);
  for (const auto& [name, each] : catalog.all<Service>()) take("Service", name, each.cost);
  for (const auto& [name, each] : catalog.all<Claim>()) {
    take("PersistentVolumeClaim", name, quota_cost(each));
  }
  take_all("HorizontalPodAutoscaler", catalog.all<Autoscaler>());
  take_all("LimitRange", catalog.all<LimitRange>());
  take_all("PodDisruptionBudget", catalog.all<DisruptionBudget>());
  take_all("ResourceClaimTemplate", catalog.all<ResourceClaimTemplate>());
  take_all("ResourceQuota", catalog.all<ResourceQuota>());
}

void Census::file_counted() {
  for (auto& [kind, api_version, name, is_applied, cost] : unfiled_) {
    const std::string resource = resource_of(kind.str(), api_version.str());
    Entry& entry = entries_[workload_key(kind.str(), name)];
    entry.line = Symbol("count/" + resource);
    entry.position = entries_.size();
    // The oldest kinds have a line without the prefix too.
    cost[entry.line.str()] = cost[resource] = kOneObject;
    (is_applied ? entry.applied : entry.stored) = std::move(cost);
  }
  unfiled_.clear();
}

void Census::take_as_stored() {
  file_counted();
  for (auto& [name, entry] : entries_) {
    if (entry.applied && !entry.is_new_claim()) entry.stored = std::exchange(entry.applied, {});
  }
}

void Census::settle(Catalog& catalog) {
  if (catalog.all<ResourceQuota>().empty()) return;
  file_counted();
  std::map<Symbol, QuotaAmounts> seen;
  for (const auto& [name, entry] : entries_) {
    if (!entry.stored) continue;
    for (const auto& [line, amount] : *entry.stored) seen[name.ns][line] += amount;
  }
  // Admission charges the new ones, as it does those that are made for pods.
  for (const auto& [name, claim] : catalog.all<ResourceClaim>()) {
    if (claim.is_new) continue;
    for (const auto& [line, amount] : quota_cost(*claim.spec)) seen[name.ns][line] += amount;
  }
  // The API server goes by a quota's status. That also counts what the input lacks.
  std::map<Symbol, QuotaAmounts> reported;
  for (const auto& [name, known] : catalog.all<ResourceQuota>()) {
    if (!known.scopes.empty()) continue;
    ResourceQuota quota = known;
    for (const auto& [line, hard] : quota.hard) {
      const bool is_reported = quota.reported && quota.reported->contains(line);
      quota.counted[line] = is_reported ? quota.reported->at(line) : seen[name.ns][line];
      const std::string key = line.starts_with("count/") ? line : "count/" + line;
      reported[name.ns][key] = quota.counted[line];
    }
    catalog.put(std::move(quota));
  }

  for (const auto& [name, entry] : entries_) {
    if (!entry.applied || entry.is_new_claim() || !reported.contains(name.ns)) continue;
    QuotaCharge charge{name, growth(*entry.applied, entry.stored.value_or(QuotaAmounts()))};
    const auto* workload = catalog.find<Workload>(name);
    if (workload != nullptr && (!entry.stored || workload->restarts)) {
      charge.amounts[std::string(line_of_revision(*workload))] = kOneObject;
    }
    const std::string& line = entry.line.str();
    charge.may_exist = !entry.stored && seen[name.ns][line] < reported[name.ns][line];
    charge.position = entry.position;
    if (!charge.amounts.empty()) catalog.put(std::move(charge));
  }
}

}  // namespace berth::kube
