#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/analysis/checks.h"

namespace berth::kube {
namespace {

using enum FindingKind;

constexpr std::string_view kGetEverything =
    "The answers hold only for what the input has. `berth snapshot` saves all that berth reads.";

}  // namespace

void check_quotas(const Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  const Quotas quotas(cluster, /*stored_only=*/true);
  for (const auto& [ns, accounts] : quotas.accounts()) {
    for (const QuotaAccount& account : accounts) {
      const ResourceQuota& quota = *account.quota;
      // The quota controller stops counting a pod some time after its grace period.
      const bool is_unsure = std::ranges::any_of(account.pods, [&](PodId id) {
        return cluster.pod(id).is_terminating() && cluster.pod(id).deadline < scenario.now();
      });
      if (!quota.reported || is_unsure) continue;
      Finding finding{kQuotaDrift, "resourcequota/" + quota.name.str()};
      std::vector<std::string> parts;
      for (const QuotaAccount::Line& line : account.lines) {
        const auto reported = quota.reported->find(line.name);
        if (reported == quota.reported->end() || reported->second == line.used) continue;
        parts.push_back(fmt::format("{} {} where the pods add up to {}", line.name,
                                    reported->second.str(), line.used.str()));
        finding.amounts[line.name] =
            quota_amount(line.name, reported->second) - quota_amount(line.name, line.used);
      }
      if (parts.empty()) continue;
      finding.message = fmt::format("Its status counts {}.", join(parts, ", and "));
      finding.advice =
          "The API server admits pods by the status. Look again in five minutes, when the quota "
          "controller has recounted; if it still differs and the input has all of the namespace's "
          "pods, check that controller.";
      findings.push_back(std::move(finding));
    }
  }
}

void check_volume_limits(Scenario& scenario, Findings& findings) {
  const Cluster& cluster = scenario.cluster();
  if (cluster.catalog().all<CsiNode>().empty()) return;
  View& view = scenario.engine().view();
  for (const HostId host : cluster.nodes()) {
    const AttachmentIndex::Attached& attached = view.attached(host);
    if (attached.limits == nullptr) continue;
    for (const auto& [driver, limit] : attached.limits->limits) {
      const std::int64_t count = attached.count(driver);
      if (count <= limit) continue;
      findings.push_back(
          {kVolumeLimitExceeded,
           node_reference(cluster.node(host)),
           fmt::format("It has or needs {} of {}, which can attach {} there.",
                       counted(count, "volume"), driver.str(), limit),
           "Pods whose volumes cannot attach stay in ContainerCreating. Move some to other nodes.",
           {{"attachable-volumes-csi-" + driver.str(), count - limit}}});
    }
  }
}

void check_references(const Cluster& cluster, Findings& findings) {
  const Catalog& catalog = cluster.catalog();
  // For each missing object, those that refer to it.
  std::map<std::string, std::vector<std::string>> missing;
  cluster.pods().for_each([&](PodId id, const Pod& pod) {
    if (pod.origin != Origin::kCluster || pod.is_finished()) return;
    if (const auto host = cluster.host_of(id); host && !cluster.nodes().contains(*host)) {
      missing["node/" + pod.node.str()].push_back("pod/" + pod.full_name());
    }
    for (const Mount& mount : *pod.spec->mounts) {
      if (!mount.has_claim() || !cluster.knows_storage() || !pod.holds_room()) {
        continue;
      }
      if (const Name claim = pod.claim_of(mount); catalog.find<Claim>(claim) == nullptr) {
        missing["persistentvolumeclaim/" + claim.str()].push_back("pod/" + pod.full_name());
      }
    }
  });
  for (const auto& [name, claim] : catalog.all<Claim>()) {
    if (claim.bound && !claim.lost && catalog.find<Volume>(claim.volume) == nullptr) {
      missing["persistentvolume/" + claim.volume.str()].push_back("persistentvolumeclaim/" +
                                                                  name.str());
    }
  }
  for (const auto& [name, metrics] : catalog.all<NodeMetrics>()) {
    if (!cluster.find_node(name.name)) {
      missing["node/" + name.str()].emplace_back("its NodeMetrics");
    }
  }
  for (const auto& [object, referrers] : missing) {
    findings.push_back(
        {kIncompleteInput, object,
         fmt::format("It is not in the input, but is named by {}.", list_some(referrers, 3)),
         std::string(kGetEverything)});
  }
}

}  // namespace berth::kube
