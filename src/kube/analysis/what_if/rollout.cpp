#include "kube/analysis/what_if/rollout.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/intern.h"
#include "kube/admission/device_claims.h"
#include "kube/admission/ownership.h"
#include "kube/analysis/lookup.h"

namespace berth::kube::what_if {
namespace {

using enum WorkloadKind;
using enum UpdateStrategy::Type;

enum class Ending : std::uint8_t { kClean, kSoftSkew, kHardSkew, kHung };

Ending ending_of(const Update& update) {
  if (!update.completes()) return Ending::kHung;
  if (std::ranges::any_of(update.skews, &Imbalance::hard)) return Ending::kHardSkew;
  return update.skews.empty() ? Ending::kClean : Ending::kSoftSkew;
}

std::string describe_strategy(const Workload& workload, std::int64_t replicas) {
  const UpdateStrategy& strategy = workload.strategy;
  if (strategy.type != kRolling) return strategy.type == kRecreate ? "Recreate" : "OnDelete";
  if (workload.kind == kStatefulSet) {
    return strategy.partition == 0 ? "RollingUpdate"
                                   : fmt::format("RollingUpdate, partition {}", strategy.partition);
  }
  const auto spell = [](const Share& share, std::int64_t pods) {
    return share == Share{pods} ? share.str() : fmt::format("{} ({})", share.str(), pods);
  };
  const Pace pace = pace_of(workload, replicas);
  return fmt::format("RollingUpdate, maxSurge {}, maxUnavailable {}",
                     spell(strategy.max_surge, pace.surge),
                     spell(strategy.max_unavailable, pace.unavailable));
}

void count_own_revision(SpreadConstraint& constraint) {
  constraint.label_keys = edited(constraint.label_keys, [](LabelKeys& keys) {
    if (std::ranges::count(keys.same, kTemplateHashLabel) == 0) {
      keys.same.push_back(kTemplateHashLabel);
    }
  });
}

void spread_per_revision(Workload& workload) {
  workload.pod.spec = respec(workload.pod.spec, [](PodSpec& spec) {
    spec.spread = edited(spec.spread, [](Spread& spread) {
      for (SpreadConstraint& constraint : spread.hard.list) count_own_revision(constraint);
      for (SpreadConstraint& constraint : spread.soft.list) count_own_revision(constraint);
    });
  });
}

// Runs a rollout as it is, and again with each change that might make it end better.
class CureFinder {
 public:
  CureFinder(Simulation& simulation, const Workload& next, std::span<const PodId> pods,
             Rollout& result)
      : simulation_(simulation),
        server_(simulation.cluster()),
        next_(next),
        pods_(pods),
        result_(result) {}

  void run(const OnResult& on_result) {
    result_.update = rerun(next_, on_result);
    const Ending ending = ending_of(result_.update);
    if (ending != Ending::kClean && next_.kind == kDeployment) {
      consider("matchLabelKeys: [pod-template-hash] in each of the topologySpreadConstraints",
               spread_per_revision);
    }
    if (ending == Ending::kHung) consider_strategies();
    // A soft constraint gives way to much else. It is the rollout's doing only if it can be cured.
    if (result_.cures.empty() || ending != Ending::kSoftSkew) drop_soft_skews(result_.update);
    for (Cure& cure : result_.cures) drop_soft_skews(cure.update);
  }

 private:
  static void drop_soft_skews(Update& update) {
    std::erase_if(update.skews, [](const Imbalance& skew) { return !skew.hard; });
  }

  void consider_strategies() {
    const Pace pace = pace_of(next_, result_.update.wanted);
    if (next_.strategy.type == kOnDelete) {
      consider("spec.updateStrategy.type: RollingUpdate",
               [](Workload& workload) { workload.strategy.type = kRolling; });
    } else if (next_.strategy.paused) {
      consider("spec.paused: false", [](Workload& workload) { workload.strategy.paused = false; });
    } else if (next_.kind == kDaemonSet && pace.surge > 0) {
      consider("spec.updateStrategy.rollingUpdate: {maxSurge: 0, maxUnavailable: 1}",
               [](Workload& workload) { workload.strategy = {.max_unavailable = {1}}; });
    } else if (next_.kind == kDeployment && next_.strategy.type == kRolling) {
      consider_unavailable(pace.unavailable + 1);
    }
  }

  // One more is nearly always enough. If not, the fewest lies between that and all of them.
  void consider_unavailable(std::int64_t too_few) {
    const auto with = [this](std::int64_t pods) {
      return prove(fmt::format("spec.strategy.rollingUpdate.maxUnavailable: {}{}", pods,
                               pods < next_.replicas ? "" : " (no pod runs for a while)"),
                   [&](Workload& workload) { workload.strategy.max_unavailable = {pods}; });
    };
    const auto recreated = [this] {
      return prove("spec.strategy.type: Recreate (no pod runs for a while)",
                   [](Workload& workload) { workload.strategy.type = kRecreate; });
    };
    if (std::optional<Cure> cure = with(too_few)) {
      result_.cures.push_back(std::move(*cure));
      // With all pods unavailable, Recreate is the plainer way to say the same.
      if (too_few < next_.replicas) return;
      if (std::optional<Cure> plain = recreated()) result_.cures.push_back(std::move(*plain));
      return;
    }
    std::optional<Cure> best = recreated();
    if (!best) return;
    for (std::int64_t enough = next_.replicas; enough - too_few > 1;) {
      const std::int64_t middle = std::midpoint(too_few, enough);
      if (std::optional<Cure> cure = with(middle)) {
        enough = middle;
        best = std::move(cure);
      } else {
        too_few = middle;
      }
    }
    result_.cures.push_back(std::move(*best));
  }

  template <typename Edit>
  void consider(std::string setting, Edit edit) {
    if (auto cure = prove(std::move(setting), edit)) result_.cures.push_back(std::move(*cure));
  }

  // nullopt unless the rollout ends better with the edit.
  template <typename Edit>
  std::optional<Cure> prove(std::string setting, Edit edit) {
    Workload changed = next_;
    edit(changed);
    if (changed == next_) return std::nullopt;
    Update outcome = rerun(changed);
    if (ending_of(outcome) >= ending_of(result_.update)) return std::nullopt;
    return Cure{std::move(setting), std::move(outcome)};
  }

  Update rerun(const Workload& version, const OnResult& on_result = {}) {
    const Cluster::Trial trial(simulation_.cluster());
    Members members{.old = {pods_.begin(), pods_.end()}};
    Update outcome = update(simulation_, server_, version, members);
    if (on_result) on_result();
    return outcome;
  }

  Simulation& simulation_;
  ApiServer server_;
  const Workload& next_;
  std::span<const PodId> pods_;
  Rollout& result_;
};

}  // namespace

Workload hold_back(Catalog& catalog, std::string_view text, const Symbol& ns) {
  const Workload* found = resolve_workload(catalog, text, ns);
  if (found == nullptr ||
      (found->kind != kDeployment && found->kind != kStatefulSet && found->kind != kDaemonSet)) {
    throw InputError(fmt::format(
        "{} cannot be rolled out: name a deployment/NAME, statefulset/NAME or daemonset/NAME",
        text));
  }
  if (!found->role.empty()) {
    throw InputError(fmt::format("{} has several kinds of pod: ask `berth check` about it", text));
  }
  Workload next = *found;
  Workload standing = next;
  standing.pod = next.earlier.value_or(next.pod);
  // The pods of an observed workload stay, however they differ from its template.
  standing.observed = true;
  standing.may_be_edited = false;
  catalog.put(std::move(standing));
  return next;
}

Rollout rollout(Scenario& scenario, Workload next, const OnResult& on_result) {
  Simulation simulation(scenario);
  Cluster& cluster = simulation.cluster();
  const auto* standing = cluster.catalog().find<Workload>(next.key());
  next.replicas = standing->replicas;
  next.injected = standing->injected;
  std::vector<PodId> pods = std::move(pods_by_workload(cluster)[standing]);
  const auto is_made_up = [&](PodId id) { return cluster.pod(id).origin == Origin::kWorkload; };
  std::vector<PodId> given = pods;
  std::erase_if(given, is_made_up);
  Rollout result{.workload = next.reference(),
                 .is_restart = !has_new_template(cluster, next, given)};

  // The pods that were lacking are the new version's to make. Only a Deployment scales its old
  // version first, and that can be followed only if the input has the old template.
  if (!result.is_restart && !given.empty() && (next.kind != kDeployment || !next.earlier)) {
    for (const PodId id : std::exchange(pods, given)) {
      if (is_made_up(id)) remove_pod(cluster, id);
    }
  }
  result.backlog = simulation.settle();
  CureFinder(simulation, next, pods, result).run(on_result);
  result.strategy = describe_strategy(next, result.update.wanted);
  return result;
}

}  // namespace berth::kube::what_if
