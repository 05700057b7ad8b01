#include "kube/admission/workloads.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/replicator.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

bool includes(const ResourceList& all, const ResourceList& some) {
  return std::ranges::all_of(some, [&](const auto& entry) {
    return all.has(entry.resource) && all[entry.resource] == entry.value;
  });
}

// Admission may add to the node selector.
bool has_nodes_of(const NodeAffinity& made, const NodeAffinity& stated) {
  return made.required == stated.required && made.preferred == stated.preferred &&
         std::ranges::all_of(stated.selector.requirements, [&](const Requirement& wanted) {
           return std::ranges::count(made.selector.requirements, wanted) != 0;
         });
}

// The workloads that make pods themselves, in the order of the input.
std::vector<const Workload*> makers(const Catalog& catalog) {
  std::vector<const Workload*> found;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    const bool delegated =
        workload.kind != kJob && catalog.find(workload.name.ns, *workload.controller) != nullptr;
    if (!delegated && !workload.deleting) found.push_back(&workload);
  }
  std::ranges::stable_sort(found, {}, &Workload::position);
  return found;
}

// The ReplicaSets that want pods, of each workload that has more than one such: it is rolling out.
std::map<const Workload*, std::vector<const Workload*>> rolling_parts(const Catalog& catalog) {
  std::map<const Workload*, std::vector<const Workload*>> parts;
  for (const auto& [key, workload] : catalog.all<Workload>()) {
    if (workload.kind != kReplicaSet || workload.replicas == 0) continue;
    if (const Workload* owner = catalog.find(key.ns, *workload.controller)) {
      parts[owner].push_back(&workload);
    }
  }
  std::erase_if(parts, [](const auto& each) { return each.second.size() < 2; });
  return parts;
}

void check_total(const Cluster& cluster, std::span<const Workload* const> workloads) {
  std::int64_t total = 0;
  for (const Workload* workload : workloads) {
    const bool everywhere =
        workload->kind == kDaemonSet && workload->pod.spec->node_affinity.empty();
    total += everywhere ? static_cast<std::int64_t>(cluster.node_count())
                        : workload->most_new_pods.value_or(workload->replicas);
    if (total - std::ssize(cluster.pods()) > kMaxReplicas) {
      throw InputError(fmt::format(
          "{}: spec.replicas: with these {}, the input is past the limit of {} new replicas in all",
          workload->reference(), workload->replicas, kMaxReplicas));
    }
  }
}

class Expander {
 public:
  Expander(Cluster& cluster, const Workload& workload, std::vector<PodId> pods)
      : cluster_(cluster), workload_(workload), pods_(std::move(pods)) {
    std::erase_if(pods_, [&](PodId id) {
      if (!cluster.pod(id).is_finished()) return false;
      // A StatefulSet deletes such a pod, to use its name again.
      if (workload.kind == kStatefulSet) remove_pod(cluster, id);
      return true;
    });
  }

  // Takes away the pods that a new version of the workload ends.
  Revision revise() {
    Revision revision{workload_.reference()};
    if (workload_.kind == kJob || workload_.kind == kCronJob) return revision;
    // A controller that does not roll out uses a new template only for its future pods.
    const bool rolls = workload_.kind != kReplicaSet && workload_.kind != kReplicationController;
    if (rolls && !workload_.is_held && has_new_template(cluster_, workload_, pods_)) {
      revision.outdated = remove_from(0);
    } else if ((!workload_.observed || workload_.earlier) && workload_.kind != kDaemonSet) {
      // A StatefulSet loses its highest ordinals, the others their pending and youngest pods.
      std::ranges::stable_sort(pods_, {}, [&](PodId id) {
        const Pod& pod = cluster_.pod(id);
        const bool ordered = workload_.kind == kStatefulSet;
        const std::size_t pending = pod.node.empty() ? 1 : 0;
        return std::tuple(pod.is_terminating(), ordered ? pod.name.size() : pending,
                          ordered ? std::string_view(pod.name) : "", pod.created);
      });
      revision.surplus = remove_from(static_cast<std::size_t>(workload_.replicas));
    }
    return revision;
  }

  // Adds the pods that it lacks. `parts` are its ReplicaSets.
  void fill(std::span<const Workload* const> parts, std::vector<PodId>& added) {
    if (workload_.is_held) return;
    if (workload_.kind == kDaemonSet) return fill_nodes(added);
    if (workload_.kind == kStatefulSet) return fill_ordinals(added);
    const std::size_t before = added.size();
    for (const Workload* part : parts) fill_replica_set(*part, added);
    const std::int64_t active =
        static_cast<std::int64_t>(added.size() - before) +
        std::ranges::count_if(pods_, [&](PodId id) { return !cluster_.pod(id).is_terminating(); });
    for (std::int64_t left = std::min(workload_.replicas - active, most_new()); left > 0; --left) {
      added.push_back(cluster_.put(replicator().next()));
    }
  }

 private:
  std::int64_t most_new() const { return workload_.most_new_pods.value_or(workload_.replicas); }

  // Pods that are terminating already hold their room for as long as they take.
  std::size_t remove_from(std::size_t first) {
    std::size_t removed = 0;
    for (std::size_t i = pods_.size(); i-- > first;) {
      if (cluster_.pod(pods_[i]).is_terminating()) continue;
      remove_pod(cluster_, pods_[i]);
      pods_.erase(pods_.begin() + static_cast<std::ptrdiff_t>(i));
      ++removed;
    }
    return removed;
  }

  // During a rollout, the new ReplicaSet wants pods although the Deployment has all of its
  // replicas.
  void fill_replica_set(const Workload& part, std::vector<PodId>& added) {
    if (!workload_.observed || workload_.earlier || part.pod.spec != workload_.pod.spec) return;
    const std::int64_t active = std::ranges::count_if(pods_, [&](PodId id) {
      const Pod& pod = cluster_.pod(id);
      return pod.controller->name == part.name.name && !pod.is_terminating();
    });
    const std::int64_t lacking = std::min(part.replicas, most_new()) - active;
    if (lacking <= 0) return;
    Workload maker = part;
    maker.injected = workload_.injected;
    Replicator replicator(cluster_, std::move(maker), nullptr);
    for (std::int64_t i = 0; i < lacking; ++i) added.push_back(cluster_.put(replicator.next()));
  }

  void fill_ordinals(std::vector<PodId>& added) {
    for (std::int64_t i = 0, left = most_new(); i < workload_.replicas && left > 0; ++i) {
      const std::int64_t ordinal = workload_.first_ordinal + i;
      const std::optional<PodId> holder =
          cluster_.pods().find(workload_.name.ns, workload_.pod_name(ordinal));
      if (holder) continue;
      --left;
      added.push_back(cluster_.put(replicator().with_ordinal(ordinal)));
    }
  }

  void fill_nodes(std::vector<PodId>& added) {
    absl::flat_hash_set<Symbol> served;
    for (const PodId id : pods_) {
      const Pod& pod = cluster_.pod(id);
      served.insert(pod.node.empty() ? daemon_node(pod) : pod.node);
    }
    for (const HostId host : cluster_.nodes()) {
      const Node& node = cluster_.node(host);
      if (!served.contains(node.name) && replicator().wants(node)) {
        added.push_back(cluster_.put(replicator().for_node(node)));
      }
    }
  }

  Replicator& replicator() {
    if (!replicator_) replicator_.emplace(cluster_, workload_, youngest_of(cluster_, pods_));
    return *replicator_;
  }

  Cluster& cluster_;
  const Workload& workload_;
  std::vector<PodId> pods_;
  std::optional<Replicator> replicator_;
};

}  // namespace

// Admission and webhooks add to a pod, so it need only have what the template states. Webhooks also
// rewrite images, so those of a workload that a cluster has stored are not compared.
bool could_come_from(const Pod& pod, const Workload& workload) {
  const PodSpec& made = *pod.spec;
  const PodSpec& stated = *workload.pod.spec;
  const auto has_container = [&](const Container& wanted) {
    const auto found = std::ranges::find(made.containers, wanted.name, &Container::name);
    return found != made.containers.end() && (workload.observed || found->image == wanted.image) &&
           includes(found->resources.requests, wanted.resources.requests) &&
           includes(found->resources.limits, wanted.resources.limits);
  };
  // A template has been given the default tolerations, which a pod written by hand may lack.
  const auto has_toleration = [&](const Toleration& wanted) {
    return wanted.key.str().starts_with("node.kubernetes.io/") ||
           std::ranges::count(*made.tolerations, wanted) != 0;
  };
  const auto has_claim = [&](const PodClaim& wanted) {
    return std::ranges::count(*made.resource_claims, wanted) != 0;
  };
  const bool same_nodes =
      workload.kind == kDaemonSet || has_nodes_of(*made.node_affinity, *stated.node_affinity);
  return pod.labels->includes(*workload.pod.labels) && same_nodes &&
         std::ranges::all_of(stated.containers, has_container) &&
         std::ranges::all_of(*stated.tolerations, has_toleration) &&
         made.pod_affinity == with_label_keys(stated.pod_affinity, *pod.labels) &&
         made.spread == with_label_keys(stated.spread, *pod.labels) &&
         std::ranges::all_of(*stated.resource_claims, has_claim) &&
         made.host_ports == stated.host_ports && made.runtime_class == stated.runtime_class &&
         includes(made.pod_level->requests, stated.pod_level->requests) &&
         (stated.priority_class.empty() || made.priority_class == stated.priority_class);
}

bool has_new_template(const Cluster& cluster, const Workload& workload,
                      std::span<const PodId> pods) {
  if (workload.earlier) return *workload.earlier != workload.pod;
  // In a cluster, a workload's pods may differ from it for good reasons.
  return (!workload.observed || workload.may_be_edited) && !pods.empty() &&
         std::ranges::none_of(pods, [&](PodId id) {
           return cluster.pod(id).origin != Origin::kCluster ||
                  could_come_from(cluster.pod(id), workload);
         });
}

Expansion expand_workloads(Cluster& cluster, OwnedPods owned) {
  const std::vector<const Workload*> workloads = makers(cluster.catalog());
  check_total(cluster, workloads);

  auto parts = rolling_parts(cluster.catalog());

  Expansion expansion;
  std::vector<Expander> expanders;
  expanders.reserve(workloads.size());
  for (const Workload* workload : workloads) {
    Revision revision =
        expanders.emplace_back(cluster, *workload, std::move(owned[workload])).revise();
    if (revision.outdated + revision.surplus != 0) {
      expansion.revisions.push_back(std::move(revision));
    }
  }

  // New pods take over the ids of those just removed, so the order is noted first.
  std::vector<PodId> written;
  written.reserve(cluster.pods().size());
  cluster.pods().for_each([&](PodId id, const Pod&) { written.push_back(id); });
  auto next = written.begin();
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    for (; next != written.end() && index(*next) < workloads[i]->position.first; ++next) {
      expansion.order.push_back(*next);
    }
    expanders[i].fill(parts[workloads[i]], expansion.order);
  }
  expansion.order.insert(expansion.order.end(), next, written.end());
  return expansion;
}

}  // namespace berth::kube
