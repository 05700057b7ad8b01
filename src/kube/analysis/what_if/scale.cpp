#include "kube/analysis/what_if/scale.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/error.h"
#include "kube/admission/device_claims.h"
#include "kube/analysis/owners.h"
#include "kube/analysis/what_if/scale_down.h"
#include "kube/cluster/budgets.h"

namespace berth::kube::what_if {
namespace {

class Scaler {
 public:
  Scaler(Simulation& simulation, std::span<const ScalePlan::Target> targets, Scaling& result)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        server_(cluster_),
        owners_(cluster_.catalog()),
        targets_(targets),
        result_(result) {
    server_.learn_from_pods();
  }

  // Returns the pods that wait for a node in the end, if any is a target's or a victim's.
  std::vector<PodId> run() {
    for (const Outcome& outcome : simulation_.hopeless()) outcomes_[outcome.pod] = outcome;
    for (std::size_t row = 0; row < targets_.size(); ++row) take_stock(row);
    std::vector<PodId> waiting = simulation_.waiting();
    std::vector<PodId> victims;
    for (const std::size_t row : order_of_growth()) make_pod(row, waiting, victims);
    for (Outcome& outcome : simulation_.schedule(std::move(waiting))) {
      if (outcome.runs()) simulation_.start(outcome.pod);
      std::ranges::copy(outcome.victims, std::back_inserter(victims));
      outcomes_[outcome.pod] = std::move(outcome);
    }
    for (const Member& member : members_) judge(member);
    note_victims(std::move(victims));
    return lacks_nodes_ ? simulation_.waiting() : std::vector<PodId>();
  }

 private:
  // One of the pods that a target is to have.
  struct Member {
    std::size_t row;
    // Unset if it was refused.
    std::optional<PodId> pod;
    std::string name;
    Symbol refusal;
  };

  const Workload* workload_at(std::size_t row) const {
    const auto* workload = std::get_if<const Workload*>(&targets_[row].subject);
    return workload != nullptr ? *workload : nullptr;
  }

  void take_stock(std::size_t row) {
    const ScalePlan::Target& target = targets_[row];
    copiers_.emplace_back(cluster_, target.subject, target.pods);
    std::vector<PodId> pods;
    for (const PodId id : target.pods) {
      const Pod& pod = cluster_.pod(id);
      if (pod.phase == Phase::kNew) {
        remove(id);
      } else if (!pod.is_finished() && !pod.is_terminating()) {
        pods.push_back(id);
      }
    }
    result_.rows.push_back({target.object, std::ssize(pods), target.replicas});
    const Workload* workload = workload_at(row);
    barriers_.push_back(workload != nullptr ? barrier_of(*workload, pods) : Symbol());
    if (std::ssize(pods) > target.replicas) shrink(workload, pods, target.replicas);
    for (const PodId id : pods) members_.push_back({row, id});
    if (workload == nullptr) return;
    Workload scaled = *workload;
    scaled.replicas = target.replicas;
    cluster_.put(Object(std::move(scaled)));
  }

  // Why the controller makes no further pod, if it makes none.
  Symbol barrier_of(const Workload& workload, std::span<const PodId> pods) const {
    if (workload.kind != WorkloadKind::kStatefulSet || workload.strategy.parallel) return {};
    for (const PodId id : pods) {
      const Pod& pod = cluster_.pod(id);
      if (!pod.holds_room() || is_healthy(pod)) continue;
      return Symbol(pod.full_name() +
                    " is not ready, and podManagementPolicy OrderedReady waits for it");
    }
    return {};
  }

  // A StatefulSet loses its highest ordinals.
  void shrink(const Workload* workload, std::vector<PodId>& pods, std::int64_t replicas) {
    std::vector<PodId> leaving;
    if (workload != nullptr && workload->kind == WorkloadKind::kStatefulSet) {
      std::ranges::sort(pods, {}, [&](PodId id) {
        const std::string& name = cluster_.pod(id).name;
        return std::pair(name.size(), std::string_view(name));
      });
      leaving.assign(pods.begin() + replicas, pods.end());
    } else {
      leaving = ScaleDownOrder(cluster_, pods).take(std::ssize(pods) - replicas);
    }
    for (const PodId id : leaving) remove(id);
    std::erase_if(pods, [&](PodId id) { return !cluster_.pods().contains(id); });
  }

  void remove(PodId id) {
    if (cluster_.pod(id).phase != Phase::kNew) server_.quotas().release(cluster_.pod(id), cluster_);
    outcomes_.erase(id);
    remove_pod(cluster_, id);
  }

  // The row of each new pod. All workloads grow at once, and would end at the same time.
  std::vector<std::size_t> order_of_growth() const {
    std::int64_t total = 0;
    for (const Scaling::Row& row : result_.rows) {
      total += std::clamp<std::int64_t>(row.wanted - row.before, 0, kMostCopies + 1);
    }
    if (total > kMostCopies) {
      throw InputError(fmt::format("that is past the limit of {} new pods", kMostCopies));
    }
    std::vector<std::pair<double, std::size_t>> turns;
    turns.reserve(total);
    for (std::size_t row = 0; row < result_.rows.size(); ++row) {
      const std::int64_t lacking = result_.rows[row].wanted - result_.rows[row].before;
      for (std::int64_t i = 0; i < lacking; ++i) {
        turns.emplace_back(static_cast<double>(i) / static_cast<double>(lacking), row);
      }
    }
    std::ranges::sort(turns);
    std::vector<std::size_t> rows;
    rows.reserve(turns.size());
    for (const auto& [turn, row] : turns) rows.push_back(row);
    return rows;
  }

  void make_pod(std::size_t row, std::vector<PodId>& waiting, std::vector<PodId>& victims) {
    Pod pod = copiers_[row].next();
    Member& member = members_.emplace_back(Member{row, {}, pod.full_name(), barriers_[row]});
    if (!member.refusal.empty()) return;
    const Submission submission = simulation_.submit(server_, std::move(pod));
    member.pod = submission.pod;
    member.refusal = submission.refusal;
    if (member.pod && cluster_.pod(*member.pod).is_waiting()) waiting.push_back(*member.pod);
    for (const PodId victim : submission.victims) {
      victims.push_back(victim);
      if (cluster_.pod(victim).is_waiting()) waiting.push_back(victim);
    }
  }

  // nullopt if it runs.
  std::optional<Outcome> trouble_of(PodId id) {
    const Pod& pod = cluster_.pod(id);
    if (pod.holds_room()) {
      const Symbol trouble =
          pod.phase == Phase::kPending ? simulation_.trouble_on_node(id) : Symbol();
      return trouble.empty() ? std::nullopt : std::optional(Outcome{.pod = id, .message = trouble});
    }
    const auto known = outcomes_.find(id);
    if (known != outcomes_.end() && !known->second.message.empty()) return known->second;
    if (pod.is_waiting()) return simulation_.obstacle(id);
    return Outcome{.pod = id, .message = why_not_replaced(cluster_.catalog(), pod)};
  }

  void judge(const Member& member) {
    Scaling::Row& row = result_.rows[member.row];
    const std::optional<Outcome> trouble = member.pod ? trouble_of(*member.pod) : std::nullopt;
    if (member.pod && !trouble) {
      ++row.reached;
      return;
    }
    result_.still_pending.push_back(trouble ? Stranded{cluster_.pod(*member.pod).full_name(),
                                                       row.object, trouble->message,
                                                       trouble->status == Status::kUnsupported}
                                            : Stranded{member.name, row.object, member.refusal});
    lacks_nodes_ |= member.pod && cluster_.pod(*member.pod).is_waiting();
    if (!result_.first_stop) result_.first_stop = member.row;
    if (!row.limited_by.empty()) return;
    row.limited_by = result_.still_pending.back().message;
    row.is_refused = !member.pod;
  }

  void note_victims(std::vector<PodId> victims) {
    if (victims.empty()) return;
    std::ranges::sort(victims);
    victims.erase(std::ranges::unique(victims).begin(), victims.end());
    std::set<std::string_view> scaled;
    for (const ScalePlan::Target& target : targets_) scaled.insert(target.object);
    for (const PodId id : victims) {
      const Pod& pod = cluster_.pod(id);
      if (pod.is_terminating()) continue;
      const std::optional<Outcome> trouble = trouble_of(id);
      const Victim& victim =
          result_.preempted.emplace_back(Victim{pod.full_name(), owners_.of(pod), !trouble});
      if (!trouble || scaled.contains(victim.owner)) continue;
      result_.still_pending.push_back(
          {victim.pod, victim.owner,
           Symbol("it is preempted, and then: " + trouble->message.str())});
      lacks_nodes_ |= pod.is_waiting();
    }
  }

  Simulation& simulation_;
  Cluster& cluster_;
  ApiServer server_;
  Owners owners_;
  std::span<const ScalePlan::Target> targets_;
  Scaling& result_;
  // By row.
  std::deque<Copier> copiers_;
  std::vector<Symbol> barriers_;
  // Those that exist, and then the new ones in the order in which they are made.
  std::vector<Member> members_;
  absl::flat_hash_map<PodId, Outcome> outcomes_;
  bool lacks_nodes_ = false;
};

}  // namespace

Scaling scale(Scenario& scenario, const ScalePlan& plan, const NodeChoice& choice,
              const OnResult& on_result) {
  Simulation simulation(scenario);
  Scaling result{.unknown = {plan.unknown().begin(), plan.unknown().end()},
                 .unchecked = {plan.unchecked().begin(), plan.unchecked().end()},
                 .backlog = simulation.settle()};
  const std::vector<PodId> waiting = Scaler(simulation, plan.targets(), result).run();
  if (on_result) on_result();
  if (waiting.empty()) return result;
  const NodeChoice chosen =
      choice.types.empty() ? kinds_in_cluster(simulation.cluster(), waiting) : choice;
  if (!chosen.types.empty()) result.growth = add_nodes(simulation, chosen, waiting);
  return result;
}

}  // namespace berth::kube::what_if
