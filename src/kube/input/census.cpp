#include "kube/input/census.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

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

QuotaAmounts service_cost(Value service) {
  const Value spec = service["spec"];
  const bool balances = spec["type"].string() == "LoadBalancer";
  if (!balances && spec["type"].string() != "NodePort") return {};
  const bool allocates = !balances || spec["allocateLoadBalancerNodePorts"].boolean(true);
  std::int64_t ports = 0;
  for (const Value port : spec["ports"].items()) {
    if (allocates || port["nodePort"]) ++ports;
  }
  return {{"services.loadbalancers", Quantity::from_units(balances ? 1 : 0)},
          {"services.nodeports", Quantity::from_units(ports)}};
}

}  // namespace berth::kube
