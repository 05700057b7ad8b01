#include "kube/scheduler/engine.h"

#include <fmt/core.h>

#include <algorithm>

#include "kube/cluster/group_standing.h"
#include "kube/scheduler/likeness.h"
#include "kube/scheduler/preemption.h"
#include "kube/scheduler/shape_cache.h"

namespace berth::kube {
namespace {

// A pod that has been promised a node and fits it looks no further.
std::optional<HostId> kept_promise(const Cluster& cluster, const Pod& pod,
                                   const HostSet& feasible) {
  if (pod.nominated_node.empty()) return std::nullopt;
  const std::optional<HostId> host = cluster.find_node(pod.nominated_node);
  return host && feasible.contains(*host) ? host : std::nullopt;
}

Decision without_node(Failure failure) {
  return {.failure = std::make_shared<const Failure>(std::move(failure))};
}

Failure failure_by_error(const Refusal& refusal) {
  if (refusal.kind == Refusal::Kind::kUnsupported) return {Status::kUnsupported, refusal.text};
  return {.untried =
              fmt::format("running \"{}\" filter plugin: {}", refusal.plugin->name(), refusal.text),
          .is_error = true,
          .refusal = refusal};
}

// Counts the extenders' reasons against the nodes that pass every filter.
void add_objections(const Advice& advice, const Cluster& cluster, const HostSet& feasible,
                    Diagnosis& diagnosis, Failure& failure) {
  for (const HostId host : feasible) {
    const Advice::Objection& objection = advice.refused.at(cluster.node(host).name);
    if (objection.text) ++failure.objections[*objection.text];
    if (!objection.eviction_may_help) diagnosis.curable.erase(host);
  }
  // There is no telling what would change an extender's mind.
  if (!feasible.empty() || advice.evictions) failure.retry_on = kAnyChange;
}

// While nothing changes, like pods fail alike.
class KnownFailures {
 public:
  using Key = std::pair<Likeness, Ask::Otherwise>;

  static bool can_hold(const Cluster& cluster, const Pod& pod, const Profile& profile) {
    return pod.node.empty() && pod.nominated_node.empty() &&
           !profile.traits(cluster, pod).differs_from_replicas;
  }
  // Returns whether any are left.
  bool forget_before(std::uint64_t revision) {
    constexpr std::size_t kMost = 1 << 16;
    if (std::exchange(revision_, revision) != revision || known_.size() == kMost) {
      if (!known_.empty()) known_.clear();
    }
    return !known_.empty();
  }
  // Null if it is not known yet.
  std::shared_ptr<const Failure>& at(const Key& key) { return known_[key]; }

 private:
  absl::flat_hash_map<Key, std::shared_ptr<const Failure>> known_;
  std::uint64_t revision_ = 0;
};

}  // namespace

struct Engine::Parts {
  explicit Parts(const Cluster& cluster)
      : view(cluster), shapes(view), scoring(view), preemptor(view) {}

  View view;
  ShapeCache shapes;
  Scoring scoring;
  Preemptor preemptor;
  KnownFailures failures;
  const std::shared_ptr<const Failure> unexplained = std::make_shared<const Failure>();
};

Engine::Engine(const Cluster& cluster, const Config& config)
    : cluster_(cluster), config_(config), parts_(std::make_unique<Parts>(cluster)) {}

Engine::~Engine() = default;

View& Engine::view() {
  parts_->view.catch_up();
  return parts_->view;
}

// nullopt for a pod that is to be tried on the nodes.
std::optional<Failure> Engine::screen(const Pod& pod, const Profile* profile) {
  if (profile == nullptr) {
    const Symbol& name = pod.spec->scheduler_name;
    return Failure{Status::kUnsupported,
                   fmt::format("spec.schedulerName: berth has no profile named {}",
                               name.empty() ? "default-scheduler" : name.str())};
  }
  if (!pod.spec->unsupported.empty()) {
    return Failure{Status::kUnsupported, pod.spec->unsupported.str()};
  }
  for (const Plugin* plugin : profile->gates()) {
    if (auto why = plugin->rule->gate(pod, cluster_)) {
      return Failure{Status::kGated, std::move(*why)};
    }
  }
  View& current = view();
  for (const Plugin& plugin : profile->all()) {
    if (auto why = plugin.rule->unsupported(pod, current)) {
      return Failure{Status::kUnsupported, std::move(*why)};
    }
  }
  if (cluster_.node_count() != 0) return std::nullopt;
  return Failure{Status::kUnschedulable, "no nodes available to schedule pods"};
}

Decision Engine::decide(PodId id, const Ask& ask) {
  const Pod& pod = cluster_.pod(id);
  const Profile* profile = config_.profile_for(pod);
  if (std::optional<Failure> early = screen(pod, profile)) return without_node(std::move(*early));

  const bool explains = ask.otherwise != Ask::Otherwise::kGiveUp && ask.within == nullptr;
  KnownFailures& failures = parts_->failures;
  if (failures.forget_before(cluster_.revision()) && explains &&
      KnownFailures::can_hold(cluster_, pod, *profile)) {
    if (const auto& known = failures.at({Likeness(pod), ask.otherwise})) return {.failure = known};
  }
  const Filtering filtering(*profile, pod, parts_->view);
  Decision decision = choose(id, filtering, ask);
  if (decision.fits_now() || !explains) return decision;

  decision = fail(id, filtering, filtering.judge(), ask.otherwise == Ask::Otherwise::kPreempt);
  if (decision.plan.empty() && KnownFailures::can_hold(cluster_, pod, *profile)) {
    failures.at({Likeness(pod), ask.otherwise}) = decision.failure;
  }
  return decision;
}

// Chooses among the nodes that the pod fits now.
Decision Engine::choose(PodId id, const Filtering& filtering, const Ask& ask) {
  SetPool& sets = parts_->view.sets();
  const SetPool::Loan loan(sets);
  ScoreColumn* const column = ask.scores ? &parts_->shapes.column_for(filtering) : nullptr;
  HostSet& feasible = sets.copy(ask.scores ? column->fitting() : cluster_.nodes());
  if (ask.within != nullptr) feasible &= *ask.within;
  filtering.narrow(feasible, ask.scores ? Filtering::Rules::kUncached : Filtering::Rules::kAll);
  if (feasible.empty()) return {.failure = parts_->unexplained};
  if (!ask.scores) return {plan_for(id, *feasible.begin())};

  const Pod& pod = filtering.pod();
  Decision decision;
  std::optional<HostId> host = kept_promise(cluster_, pod, feasible);
  if (ask.listed != 0) {
    decision.feasible = feasible.size();
    decision.best =
        parts_->scoring.best_few(filtering.profile(), pod, feasible, *column, ask.listed);
    host = host.value_or(decision.best.front().host);
  }
  if (!host) host = parts_->scoring.best(filtering.profile(), pod, feasible, *column);
  decision.plan = plan_for(id, *host);
  return decision;
}

std::optional<Decision> Engine::decide_with(PodId id, const Advice& advice, std::size_t listed) {
  const Pod& pod = cluster_.pod(id);
  const Profile* profile = config_.profile_for(pod);
  if (std::optional<Failure> early = screen(pod, profile)) return without_node(std::move(*early));

  const Filtering filtering(*profile, pod, view());
  const Verdicts verdicts = filtering.judge();
  if (!advice.approved.empty()) {
    HostSet hosts(verdicts.feasible.width());
    for (const Symbol& name : advice.approved) {
      if (const std::optional<HostId> host = cluster_.find_node(name)) hosts.insert(*host);
    }
    hosts &= verdicts.feasible;
    if (hosts.empty()) return std::nullopt;
    return choose_with(id, *profile, hosts, advice, listed);
  }
  for (const HostId host : verdicts.feasible) {
    if (!advice.refused.contains(cluster_.node(host).name)) return std::nullopt;
  }
  Decision decision = fail(id, filtering, verdicts, /*preempts=*/true, &advice);
  if (decision.plan.empty() && advice.evictions && !advice.evictions->empty()) return std::nullopt;
  return decision;
}

Decision Engine::choose_with(PodId id, const Profile& profile, const HostSet& hosts,
                             const Advice& advice, std::size_t listed) {
  const ScoreTable table = parts_->scoring.table(profile, cluster_.pod(id), hosts);
  std::vector<std::pair<double, HostId>> ranking;
  for (const HostId host : hosts) {
    const auto points = advice.points.find(cluster_.node(host).name);
    ranking.emplace_back(
        table.totals[index(host)] + (points != advice.points.end() ? points->second : 0), host);
  }
  std::ranges::stable_sort(ranking, std::greater(), [](const auto& each) { return each.first; });
  Decision decision{.plan = plan_for(id, ranking.front().second), .feasible = ranking.size()};
  ranking.resize(std::min(listed, ranking.size()));
  for (const auto& [total, host] : ranking) {
    decision.best.push_back(table.of(host));
    decision.best.back().total = static_cast<Score>(std::clamp<double>(total, -kMostInt, kMostInt));
  }
  return decision;
}

std::vector<Eviction> Engine::evictions_for(PodId id) {
  const Pod& pod = cluster_.pod(id);
  const Filtering filtering(*config_.profile_for(pod), pod, view());
  const Verdicts verdicts = filtering.judge();
  return parts_->preemptor.list(filtering,
                                Diagnosis(verdicts, parts_->view).curable - verdicts.feasible);
}

Plan Engine::plan_for(PodId id, HostId host, std::vector<PodId> victims) {
  Plan plan;
  Placement& placement = plan.placements_.emplace_back(Placement{id, host, std::move(victims)});
  if (!placement.victims.empty()) return plan;
  placement.reservations = reservations_for(cluster_.pod(id), host);
  plan.basis_.emplace(cluster_, cluster_.pod(id));
  return plan;
}

std::vector<Reservation> Engine::reservations_for(const Pod& pod, HostId host) {
  View& current = view();
  const SetPool::Loan loan(current.sets());
  std::vector<Reservation> all;
  for (const Plugin* plugin : config_.profile_for(pod)->reservers()) {
    for (Reservation& reservation : plugin->rule->reserve(pod, current, host)) {
      all.emplace_back(std::move(reservation)).plugin = plugin;
    }
  }
  return all;
}

std::vector<std::optional<Remark>> Engine::ask_postfilters(const Filtering& filtering,
                                                           const Verdicts& verdicts,
                                                           Failure& failure) {
  const SetPool::Loan loan(parts_->view.sets());
  std::vector<std::optional<Remark>> remarks;
  for (const Plugin* plugin : filtering.profile().postfilters()) {
    std::optional<Remark>& remark = remarks.emplace_back();
    if (plugin->rule->preempts()) continue;
    remark = plugin->rule->postfilter(filtering.pod(), parts_->view,
                                      {verdicts.refusal, verdicts.rejections});
    for (Reservation& release : std::exchange(remark->releases, {})) {
      failure.releases.emplace_back(std::move(release)).plugin = plugin;
    }
  }
  return remarks;
}

Decision Engine::fail(PodId id, const Filtering& filtering, const Verdicts& verdicts, bool preempts,
                      const Advice* advice) {
  if (verdicts.refusal && verdicts.refusal->kind != Refusal::Kind::kUnschedulable) {
    return without_node(failure_by_error(*verdicts.refusal));
  }
  const Profile& profile = filtering.profile();
  Diagnosis diagnosis(verdicts, parts_->view);
  Failure failure{.nodes = cluster_.node_count(),
                  .refusal = verdicts.refusal,
                  .reasons = diagnosis.reasons,
                  .retry_on = kNodesChanged};
  const auto note = [&](const Reason& reason) {
    failure.retry_on |= reason.cause->retry_on;
    failure.lacks_room |= reason.lacks_room();
  };
  if (verdicts.refusal) failure.retry_on |= verdicts.refusal->retry_on;
  for (const Rejection& rejection : verdicts.rejections) note(rejection.reason);
  for (const auto& [host, reasons] : verdicts.with_nominees) std::ranges::for_each(reasons, note);
  if (advice != nullptr) add_objections(*advice, cluster_, verdicts.feasible, diagnosis, failure);
  if (!preempts) return without_node(std::move(failure));

  std::vector<std::optional<Remark>> remarks = ask_postfilters(filtering, verdicts, failure);
  Preemption preemption;
  if (profile.preempts()) {
    preemption = parts_->preemptor.find(filtering, verdicts, diagnosis);
  }
  if (preemption.host && advice != nullptr && advice->evictions) {
    preemption = parts_->preemptor.choose(filtering, *advice);
  }
  if (preemption.host) {
    preemption.victims =
        with_whole_groups(cluster_, std::move(preemption.victims), filtering.pod().priority);
    if (cluster_.features().announces_preemption) {
      failure.note = fmt::format(
          " preemption: found a potential placement for pod on node {}, preempting {} victims",
          cluster_.node(*preemption.host).name.str(), preemption.victims.size());
    }
    Decision decision = without_node(std::move(failure));
    decision.plan = plan_for(id, *preemption.host, std::move(preemption.victims));
    return decision;
  }
  const std::optional<HostId> nominated = cluster_.find_node(filtering.pod().nominated_node);
  const bool was_tried = profile.preempts() && preemption.futility.bar == Futility::Bar::kNone &&
                         preemption.futility.errors.empty();
  failure.keeps_nomination = nominated && diagnosis.curable.contains(*nominated) && !was_tried;
  failure.remarks = std::move(remarks);
  failure.futility = std::move(preemption.futility);
  return without_node(std::move(failure));
}

Examination Engine::examine(PodId id, std::size_t listed) {
  const Pod& pod = cluster_.pod(id);
  const Profile* profile = config_.profile_for(pod);
  std::optional<Failure> early = screen(pod, profile);
  if (early && early->status == Status::kUnsupported) return {without_node(std::move(*early))};

  const Filtering filtering(*profile, pod, view(), Way::kPlain);
  Examination result{.profile = profile, .verdicts = filtering.judge()};
  Decision& decision = result.decision;
  const HostSet& feasible = result.verdicts.feasible;
  if (!feasible.empty()) {
    result.scores = parts_->scoring.table(*profile, pod, feasible);
    for (const HostId host : feasible) result.ranking.push_back(host);
    std::ranges::stable_sort(result.ranking, std::greater(),
                             [&](HostId host) { return result.scores.totals[index(host)]; });
  }
  if (early) {
    decision = without_node(std::move(*early));
  } else if (feasible.empty()) {
    decision = fail(id, filtering, result.verdicts, /*preempts=*/true);
  } else {
    decision.plan =
        plan_for(id, kept_promise(cluster_, pod, feasible).value_or(result.ranking.front()));
  }
  if (listed != 0) decision.feasible = result.ranking.size();
  for (std::size_t i = 0; i < std::min(listed, result.ranking.size()); ++i) {
    decision.best.push_back(result.scores.of(result.ranking[i]));
  }
  return result;
}

void Engine::keep_feasible(const Pod& pod, HostSet& hosts) {
  const Profile* profile = config_.profile_for(pod);
  if (screen(pod, profile)) return hosts.clear();
  hosts &= cluster_.nodes();
  Filtering(*profile, pod, view()).narrow(hosts, Filtering::Rules::kAll);
}

bool Engine::fits(const Pod& pod, HostId host) {
  HostSet only(cluster_.ledger().width());
  only.insert(host);
  keep_feasible(pod, only);
  return only.contains(host);
}

}  // namespace berth::kube
