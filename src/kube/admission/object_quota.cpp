#include "kube/admission/object_quota.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/admission/quota.h"

namespace berth::kube {
namespace {

// configmap/shop/settings, of a charge that is named configmap/settings.
std::string reference_of(const QuotaCharge& charge) {
  std::string reference = charge.name.name.str();
  return reference.insert(reference.find('/'), "/" + charge.name.ns.str());
}

}  // namespace

std::optional<std::string> charge_object(Cluster& cluster, const Symbol& ns,
                                         const QuotaAmounts& amounts) {
  std::vector<ResourceQuota> charged;
  for (const auto& [name, quota] : cluster.catalog().in<ResourceQuota>(ns)) {
    // Scopes are about pods.
    if (!quota.scopes.empty()) continue;
    ResourceQuota after = quota;
    Excess excess;
    for (const auto& [line, amount] : amounts) {
      const auto hard = quota.hard.find(line);
      if (hard == quota.hard.end()) continue;
      excess.consider(line, amount, after.counted[line], hard->second);
      after.counted[line] += amount;
    }
    if (auto message = excess.message(quota)) return message;
    if (after.counted != quota.counted) charged.push_back(std::move(after));
  }
  for (ResourceQuota& quota : charged) cluster.put(Object(std::move(quota)));
  return std::nullopt;
}

void refund_object(Cluster& cluster, const Symbol& ns, const QuotaAmounts& amounts) {
  std::vector<ResourceQuota> refunded;
  for (const auto& [name, quota] : cluster.catalog().in<ResourceQuota>(ns)) {
    if (!quota.scopes.empty()) continue;
    ResourceQuota& after = refunded.emplace_back(quota);
    for (auto& [line, counted] : after.counted) {
      const auto amount = amounts.find(line);
      if (amount != amounts.end()) counted -= std::min(counted, amount->second);
    }
  }
  for (ResourceQuota& quota : refunded) cluster.put(Object(std::move(quota)));
}

std::map<std::string, std::string> charge_new_objects(Cluster& cluster,
                                                      std::vector<Unchecked>& doubts) {
  const Catalog& catalog = cluster.catalog();
  std::vector<const QuotaCharge*> charges;
  for (const auto& [name, charge] : catalog.all<QuotaCharge>()) charges.push_back(&charge);
  std::ranges::sort(charges, {}, &QuotaCharge::position);

  std::map<std::string, std::string> refused;
  for (const QuotaCharge* charge : charges) {
    std::optional<std::string> message = charge_object(cluster, charge->name.ns, charge->amounts);
    if (!message) continue;
    const std::string reference = reference_of(*charge);
    if (charge->may_exist) {
      doubts.push_back({Unchecked::Kind::kQuota, reference,
                        fmt::format("{} is refused unless it exists already, which the input does "
                                    "not show: {}",
                                    reference, *message)});
      continue;
    }
    if (const auto* workload = catalog.find<Workload>(charge->name)) {
      Workload blocked = *workload;
      blocked.create_failure = *message;
      cluster.put(Object(std::move(blocked)));
    }
    refused[reference] = std::move(*message);
  }
  return refused;
}

}  // namespace berth::kube
