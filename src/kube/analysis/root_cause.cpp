#include "kube/analysis/root_cause.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/spelling.h"
#include "base/text.h"
#include "kube/admission/claims.h"
#include "kube/analysis/device_causes.h"
#include "kube/analysis/listing.h"
#include "kube/scheduler/groups/gang.h"

namespace berth::kube {
namespace {

using CauseKind = RootCause::Kind;

// How many pods get the remarks that take a look at each node.
constexpr std::size_t kMostInDepth = 30;

// Empty if the claim is sound, or will get its volume once its pod has a node.
std::string trouble_with(const Claim* claim, const Catalog& catalog) {
  if (claim == nullptr) return "a claim does not exist";
  if (claim->lost) return "a claim has lost its volume";
  if (claim->deleting) return "a claim is being deleted";
  if (claim->bound) return "";
  if (!claim->volume.empty()) return "a claim is not bound to the volume that it names";
  if (!claim->spec.storage_class) {
    const bool has_default = std::ranges::any_of(
        catalog.all<StorageClass>(), [](const auto& each) { return each.second.is_default; });
    return has_default ? "a claim has no storage class, and has not been given the default one"
                       : "a claim has no storage class, and no class is the default";
  }
  const std::string& name = claim->storage_class().str();
  if (name.empty()) return "a claim asks for no storage class, and no volume suits it";
  const auto* storage_class = catalog.find<StorageClass>(claim->storage_class());
  if (storage_class == nullptr) {
    std::vector<std::string_view> known;
    for (const auto& [key, each] : catalog.all<StorageClass>()) known.emplace_back(key.name.str());
    const std::optional<std::string_view> nearest = nearest_word(name, known);
    return fmt::format("a claim names the storage class {}, which does not exist{}", name,
                       did_you_mean(nearest));
  }
  if (storage_class->waits_for_consumer || (claim->is_new && storage_class->provisions())) {
    return "";
  }
  return fmt::format("the storage class {} has not provided a claim with a volume", name);
}

std::optional<RootCause> cause_among_claims(const Pod& pod, const Cluster& cluster) {
  if (!cluster.knows_storage()) return std::nullopt;
  for (const Mount& mount : *pod.spec->mounts) {
    if (!mount.has_claim()) continue;
    const Name name = pod.claim_of(mount);
    std::string trouble = trouble_with(cluster.catalog().find<Claim>(name), cluster.catalog());
    if (!trouble.empty()) {
      return RootCause{CauseKind::kClaim, std::move(trouble), {"claim " + name.str()}};
    }
  }
  return std::nullopt;
}

RootCause not_offered(const ResourceName& resource, const Cluster& cluster) {
  RootCause cause{CauseKind::kNotOffered, "no node offers " + resource.str()};
  std::set<std::string_view> offered;
  std::vector<HostId> listing;
  for (const HostId host : cluster.nodes()) {
    const Node& node = cluster.node(host);
    if (node.capacity[resource] > 0 || std::ranges::count(node.exhausted, resource) != 0) {
      listing.push_back(host);
    }
    for (const auto& [other, amount] : node.allocatable) offered.insert(other.str());
  }
  if (!listing.empty()) {
    cause.details.push_back("its allocatable is 0 on " + list_nodes(cluster, listing, 3));
  } else if (const auto nearest =
                 nearest_word(resource.str(), std::vector(offered.begin(), offered.end()))) {
    cause.message += fmt::format(" (did you mean {}?)", *nearest);
  }
  return cause;
}

// Takes nodes away from a pod that fits none, from the most lasting reason to the most passing one.
// The root cause is the step that takes the last of them.
class Funnel {
 public:
  Funnel(const Pod& pod, const Verdicts& verdicts, View& view, const NodesOut& nodes_out,
         DeviceCauses& device_causes, bool in_depth)
      : pod_(pod),
        verdicts_(verdicts),
        view_(view),
        cluster_(view.cluster()),
        nodes_out_(nodes_out),
        device_causes_(device_causes),
        in_depth_(in_depth),
        left_(cluster_.nodes()),
        busy_(cluster_.ledger().width()) {}

  RootCause root_cause() {
    if (auto cause = narrow_by(Depends::kOnObjects)) return *cause;
    if (auto cause = narrow_by_devices()) return *cause;
    if (auto cause = narrow_by_size()) return *cause;
    const HostSet suitable = left_;
    const HostSet out = suitable & nodes_out_.closed_to(*pod_.spec->tolerations);

    left_ -= turned_down_by(Depends::kOnTolerations);
    if (left_.empty()) return out.empty() ? tainted(*suitable.begin()) : outage(out, "");

    // Nodes that are out are the cause only if they would make the difference.
    const HostSet usable = left_;
    const HostSet crowded = turned_down_by(Depends::kOnRoom) | busy_;
    const HostSet missed = (out & nodes_out_.down()) | (out - crowded);
    left_ -= crowded;
    if (left_.empty()) {
      constexpr std::size_t kOneIn = 10;
      const bool is_much = missed.size() * kOneIn >= usable.size() + out.size();
      return is_much || nodes_out_.is_whole_zone(missed)
                 ? outage(missed, "the other nodes are full")
                 : full(usable, crowded, missed);
    }

    std::optional<RootCause> cause = narrow_by(Depends::kOnPods);
    if (!cause) return {CauseKind::kFull, "the room that is left is promised to other pods"};
    const HostSet freeing = missed - (turned_down_by(Depends::kOnPods) - nodes_out_.down());
    if (freeing.empty()) return *cause;
    return outage(freeing, cause->message);
  }

 private:
  static Depends depends(const Rejection& rejection) {
    return rejection.reason.plugin->info->depends;
  }

  HostSet turned_down_by(Depends rules) const {
    HostSet hosts(cluster_.ledger().width());
    for (const Rejection& rejection : verdicts_.rejections) {
      if (depends(rejection) == rules && !lacks_devices(rejection.reason)) hosts |= rejection.hosts;
    }
    return hosts;
  }

  std::optional<RootCause> narrow_by(Depends rules) {
    for (const Rejection& rejection : verdicts_.rejections) {
      if (depends(rejection) != rules || lacks_devices(rejection.reason)) continue;
      const HostId first = *left_.begin();
      left_ -= rejection.hosts;
      if (!left_.empty()) continue;
      // kube-scheduler's other reasons begin with "node(s)".
      const std::string lead =
          is_about_devices(rejection.reason) ? "on the remaining nodes: " : "the remaining ";
      RootCause cause{CauseKind::kConstraint, lead + rejection.reason.text()};
      std::string detail = detail_of({rejection.reason, pod_, first, view_});
      if (!detail.empty()) cause.details.push_back(std::move(detail));
      return cause;
    }
    return std::nullopt;
  }

  // A node whose devices are only in use stays, and counts as full.
  std::optional<RootCause> narrow_by_devices() {
    const HostSet before = left_;
    for (const auto& [reason, hosts] : verdicts_.rejections) {
      if (!lacks_devices(reason)) continue;
      busy_ |= device_causes_.busy_among(hosts & left_, pod_);
      left_ -= hosts - busy_;
      if (left_.empty()) return device_causes_.of_unsuitable(before, pod_);
    }
    return std::nullopt;
  }

  std::optional<RootCause> narrow_by_size() {
    const NodeLedger& ledger = cluster_.ledger();
    for (const auto& [reason, hosts] : verdicts_.rejections) {
      if (reason.lacks_resource() && ledger.largest_capacity(reason.resource) == 0 &&
          !cluster_.leaves_to_devices(reason.resource)) {
        return not_offered(reason.resource, cluster_);
      }
    }
    for (const auto& [reason, hosts] : verdicts_.rejections) {
      if (!reason.lacks_resource()) continue;
      const HostSet before = left_;
      ledger.keep_large_enough(reason.resource, reason.amount, left_);
      // Devices stand in for the resource on those that are not turned down.
      left_ |= before - hosts;
      if (left_.empty()) return too_large(reason, before);
    }
    return std::nullopt;
  }

  RootCause too_large(const Reason& reason, const HostSet& hosts) const {
    const ResourceName& resource = reason.resource;
    Amount most = 0;
    for (const HostId host : hosts) {
      most = std::max(most, cluster_.node(host).allocatable[resource]);
    }
    if (most == 0) {
      return {CauseKind::kNotOffered, "no suitable node offers " + resource.str()};
    }
    const bool is_largest = most == cluster_.ledger().largest_capacity(resource);
    return {
        CauseKind::kTooLarge,
        fmt::format("a pod is larger than any {}node: the most {} that one has is {}",
                    is_largest ? "" : "suitable ", resource.str(), describe_amount(resource, most)),
        {"it requests " + describe_amount(resource, reason.amount)}};
  }

  RootCause tainted(HostId host) const {
    RootCause cause{CauseKind::kTaint, "every suitable node has a taint that is not tolerated"};
    for (const Rejection& rejection : verdicts_.rejections) {
      if (depends(rejection) != Depends::kOnTolerations || !rejection.hosts.contains(host)) {
        continue;
      }
      const std::string detail = detail_of({rejection.reason, pod_, host, view_});
      if (!detail.empty()) cause.message += ", such as " + detail;
    }
    return cause;
  }

  RootCause outage(const HostSet& out, std::string others) const {
    RootCause cause{CauseKind::kNodesOut, nodes_out_.describe(out)};
    if (!others.empty()) cause.details.push_back(std::move(others));
    return cause;
  }

  // It names a resource that all of the nodes lack, or else each one that some do.
  RootCause full(const HostSet& usable, const HostSet& crowded, const HostSet& missed) const {
    if ((usable - busy_).empty()) {
      RootCause cause = device_causes_.of_busy(usable, pod_);
      if (!missed.empty()) cause.details.push_back(nodes_out_.describe(missed));
      return cause;
    }
    std::vector<std::string> everywhere;
    std::vector<std::string> somewhere;
    std::vector<std::string> details;
    for (const auto& [reason, hosts] : verdicts_.rejections) {
      if (!reason.lacks_room() || !hosts.intersects(usable)) continue;
      const std::string name = reason.lacks_resource() ? reason.resource.str() : "places for pods";
      somewhere.push_back(name);
      if (!(usable - hosts).empty()) continue;
      everywhere.push_back(name);
      if (std::string text = scattered(reason, usable); !text.empty()) {
        details.push_back(std::move(text));
      }
    }
    if (busy_.intersects(usable)) somewhere.emplace_back("devices");
    if (!missed.empty()) details.push_back(nodes_out_.describe(missed));
    return {CauseKind::kFull,
            fmt::format("{} full: out of {}",
                        crowded == cluster_.nodes() ? "the cluster is" : "the suitable nodes are",
                        everywhere.empty() ? join(somewhere, " or ") : join(everywhere, " and ")),
            std::move(details)};
  }

  // Empty unless the nodes have enough of the resource between them.
  std::string scattered(const Reason& reason, const HostSet& hosts) const {
    if (!in_depth_) return "";
    Amount most = 0;
    Amount total = 0;
    for (const HostId host : hosts) {
      const Amount free =
          std::max<Amount>(saturated(cluster_.ledger().free(reason.resource, host)), 0);
      most = std::max(most, free);
      total = saturated_sum(total, free);
    }
    if (total < reason.amount) return "";
    return fmt::format("{} {} is free in all, but at most {} on one node", reason.resource.str(),
                       describe_amount(reason.resource, total),
                       describe_amount(reason.resource, most));
  }

  const Pod& pod_;
  const Verdicts& verdicts_;
  View& view_;
  const Cluster& cluster_;
  const NodesOut& nodes_out_;
  DeviceCauses& device_causes_;
  bool in_depth_;
  // Never empty before a step.
  HostSet left_;
  // Those that lack only free devices, as far as devices go.
  HostSet busy_;
};

}  // namespace

RootCauses::RootCauses(Scenario& scenario) : scenario_(scenario), cluster_(scenario.cluster()) {}

RootCauses::~RootCauses() = default;

std::optional<RootCause> RootCauses::of(const Outcome& outcome) {
  const Pod& pod = cluster_.pod(outcome.pod);
  const std::string& message = outcome.message.str();
  switch (outcome.status) {
    case Status::kUnschedulable:
      if (auto cause = of_unschedulable(pod)) return cause;
      if (!depends_on_group(cluster_, pod)) return std::nullopt;
      return RootCause{CauseKind::kGroup, "a group cannot start whole", {group_reference(pod)}};
    case Status::kRefused: return of_refused(pod, outcome.message);
    case Status::kScheduled:
      return RootCause{CauseKind::kNotStarting, "a pod will not start on its node", {message}};
    case Status::kRejected:
      return RootCause{CauseKind::kRejected,
                       "a kubelet rejects a pod with " + pod.failure->reason,
                       {"on " + pod.node.str()}};
    case Status::kGated:
      if (pod.spec->gates.empty()) {
        return cause_of_hold(pod, cluster_.catalog())
            .value_or(RootCause{CauseKind::kClaim, "a pod's claims hold it back", {message}});
      }
      return RootCause{CauseKind::kGated, "a scheduling gate holds a pod back", {message}};
    case Status::kUnsupported: break;
  }
  return RootCause{CauseKind::kUnsupported, "berth cannot evaluate a pod", {message}};
}

std::optional<RootCause> RootCauses::of_unschedulable(const Pod& pod) {
  if (cluster_.node_count() == 0) return RootCause{CauseKind::kNoNodes, "there are no nodes"};
  const Profile* profile = scenario_.config().profile_for(pod);
  if (profile == nullptr) return std::nullopt;
  View& view = scenario_.engine().view();
  const Verdicts verdicts = Filtering(*profile, pod, view).judge();
  if (!verdicts.feasible.empty()) return std::nullopt;
  if (verdicts.refusal) {
    if (auto cause = cause_of_device_refusal(pod, *verdicts.refusal, cluster_)) return cause;
    return cause_among_claims(pod, cluster_)
        .value_or(RootCause{CauseKind::kConstraint, verdicts.refusal->text});
  }
  const bool one_reason_suffices = std::ranges::any_of(
      verdicts.rejections, [&](const Rejection& each) { return each.hosts == cluster_.nodes(); });
  if (one_reason_suffices) {
    if (std::optional<RootCause> cause = of_missing_label(pod)) return cause;
  }
  if (!nodes_out_) nodes_out_.emplace(view);
  if (!device_causes_) device_causes_ = std::make_unique<DeviceCauses>(view);
  return Funnel(pod, verdicts, view, *nodes_out_, *device_causes_, ++funnelled_ <= kMostInDepth)
      .root_cause();
}

std::optional<RootCause> RootCauses::of_missing_label(const Pod& pod) {
  const NodeAffinity& affinity = *pod.spec->node_affinity;
  Selector needed = affinity.selector;
  for (const SpreadConstraint& constraint : pod.spec->spread->hard.list) {
    needed.require({constraint.topology_key, Operator::kExists});
  }
  if (needed.empty() && !affinity.required) return std::nullopt;
  if (!node_labels_) node_labels_ = KnownLabels::of_nodes(cluster_);
  const auto unmet_in = [&](const NodeTerm& term) {
    return node_labels_->first_unmet(term.labels);
  };
  const Requirement* unmet = node_labels_->first_unmet(needed);
  if (unmet == nullptr && affinity.required && !affinity.required->empty() &&
      std::ranges::all_of(*affinity.required, unmet_in)) {
    unmet = unmet_in(affinity.required->front());
  }
  if (unmet == nullptr) return std::nullopt;
  if (unmet->key == kHostnameLabel && unmet->op == Operator::kIn) {
    return RootCause{
        CauseKind::kMissingLabel, "no node has the hostname that a pod selects", {unmet->str()}};
  }
  return RootCause{CauseKind::kMissingLabel,
                   "no node has the label " + unmet->str() + hint_for(*unmet)};
}

const std::string& RootCauses::hint_for(const Requirement& unmet) {
  const auto [entry, added] = hints_.try_emplace(unmet);
  if (added && hints_.size() <= kMostInDepth) entry->second = node_labels_->hint_for(unmet);
  return entry->second;
}

RootCause RootCauses::of_refused(const Pod& pod, const Symbol& message) {
  if (!claim_refusal(cluster_.catalog(), pod).empty()) {
    return {CauseKind::kRefused, "the API server refuses a claim", {message.str()}};
  }
  if (!quotas_) quotas_.emplace(cluster_);
  if (!quotas_->check(pod)) {
    return {CauseKind::kRefused, "the API server refuses a pod", {message.str()}};
  }
  const auto own = cluster_.catalog().in<ResourceQuota>(pod.ns);
  const std::string quota = std::ranges::distance(own) == 1
                                ? "the quota " + own.begin()->first.str()
                                : "a quota of the namespace " + pod.ns.str();
  return {CauseKind::kQuota, quota + " refuses a pod", {message.str()}};
}

}  // namespace berth::kube
