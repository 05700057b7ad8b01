#include "kube/analysis/other_cures.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/admission/kubelet.h"
#include "kube/admission/quota.h"
#include "kube/rules/request_cut.h"

namespace berth::kube {
namespace {

// A limit that the replicas would pass, with `used` as it would be with all of them.
struct Overdraft {
  const ResourceQuota* quota;
  QuotaAccount::Line line;
};

std::vector<Overdraft> overdrafts(Cluster& cluster, std::span<const PodId> replicas,
                                  const Symbol& ns) {
  const Cluster::Trial trial(cluster);
  Quotas quotas(cluster);
  if (!quotas.accounts().contains(ns)) return {};
  const std::vector<QuotaAccount> before = quotas.accounts().at(ns);
  for (const PodId id : replicas) {
    if (cluster.pod(id).phase == Phase::kNew) quotas.charge(cluster.pod(id), cluster);
  }
  std::vector<Overdraft> found;
  for (std::size_t i = 0; i < before.size(); ++i) {
    const QuotaAccount& account = quotas.accounts().at(ns)[i];
    for (std::size_t j = 0; j < account.lines.size(); ++j) {
      const QuotaAccount::Line& line = account.lines[j];
      if (line.used > std::max(line.hard, before[i].lines[j].used)) {
        found.push_back({account.quota, line});
      }
    }
  }
  return found;
}

void select_nodes(Fix& fix, const Symbol& label, const Symbol& value) {
  fix.edit(&PodSpec::node_affinity, [&](NodeAffinity& affinity) {
    affinity.selector.require({label, Operator::kIn, {value}});
  });
}

}  // namespace

bool request_within_quota(Cluster& cluster, std::span<const PodId> replicas, Fix& fix) {
  const std::vector<Overdraft> all = overdrafts(cluster, replicas, fix.pod.ns);
  const Amounts requests = fix.pod.footprint().requests;
  for (const auto& [quota, line] : all) {
    if (line.kind != QuotaAccount::Line::Kind::kRequests) return false;
    const Amount excess = to_amount(line.resource, line.used) - to_amount(line.resource, line.hard);
    const Amount each = (excess - 1) / std::ssize(replicas) + 1;
    if (!cut_request(fix, line.resource, requests[line.resource] - each, cluster.catalog())) {
      return false;
    }
  }
  return !all.empty();
}

bool raise_quota(Cluster& cluster, std::span<const PodId> replicas, Fix& fix) {
  std::map<Name, ResourceQuota> raised;
  for (const auto& [quota, line] : overdrafts(cluster, replicas, fix.pod.ns)) {
    raised.try_emplace(quota->name, *quota).first->second.hard[line.name] = line.used;
    fix.add(fmt::format("raise {} from {} to {} in the quota {}", line.name, line.hard.str(),
                        line.used.str(), quota->name.str()),
            distance::kNotable);
  }
  for (auto& [name, quota] : raised) fix.objects.emplace_back(std::move(quota));
  return !raised.empty();
}

bool give_claims_a_class(const Cluster& cluster, std::span<const PodId> replicas, Fix& fix) {
  const Catalog& catalog = cluster.catalog();
  std::vector<Symbol> classes;
  for (const auto& [name, each] : catalog.all<StorageClass>()) {
    if (each.provisions()) {
      classes.insert(each.is_default ? classes.begin() : classes.end(), name.name);
    }
  }
  const std::size_t choice = fix.is_alternative ? 1 : 0;
  if (choice >= classes.size()) return false;

  std::set<std::string> names;
  for (const PodId id : replicas) {
    const Pod& pod = cluster.pod(id);
    for (const Mount& mount : *pod.spec->mounts) {
      const Claim* claim = catalog.claim_behind(pod, mount);
      if (claim == nullptr || claim->spec.storage_class || !claim->volume.empty()) continue;
      if (!names.insert(claim->name.str()).second) continue;
      Claim classed = *claim;
      classed.spec.storage_class = classes[choice];
      classed.is_new = true;
      fix.objects.emplace_back(std::move(classed));
    }
  }
  if (names.empty()) return false;
  fix.add(fmt::format("set storageClassName: {} in the claim{} {}", classes[choice].str(),
                      names.size() == 1 ? "" : "s",
                      list_some(std::vector(names.begin(), names.end()), 3)),
          distance::kRoutine);
  return true;
}

bool leave_to_scheduler(const Cluster& cluster, Fix& fix) {
  const std::size_t steps = fix.steps.size();
  const std::optional<HostId> host = cluster.find_node(fix.pod.node);
  const bool is_wrong_os = host && check_os(fix.pod, cluster.node(*host));
  if (const Symbol named = std::exchange(fix.edited.node, {}); !named.empty()) {
    const Symbol* hostname = host ? cluster.node(*host).labels.find(kHostnameLabel) : nullptr;
    if (hostname == nullptr || is_wrong_os || fix.is_alternative) {
      fix.add("remove nodeName, so that the scheduler chooses a node", distance::kModest);
    } else {
      fix.add(fmt::format("replace nodeName with the nodeSelector {}: {}", kHostnameLabel.str(),
                          hostname->str()),
              distance::kTrifling);
      select_nodes(fix, kHostnameLabel, *hostname);
    }
  }
  if (is_wrong_os) {
    const Symbol* labelled = fix.pod.labels->find(kOsLabel);
    const Symbol os = labelled != nullptr ? *labelled : fix.pod.spec->os;
    fix.add(fmt::format("add {}: {} to the nodeSelector", kOsLabel.str(), os.str()),
            distance::kTrifling);
    select_nodes(fix, kOsLabel, os);
  }
  return fix.steps.size() > steps;
}

}  // namespace berth::kube
