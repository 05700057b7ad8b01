#include "kube/scheduler/engine.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "kube/scheduler/likeness.h"
#include "kube/scheduler/preemption.h"
#include "kube/scheduler/shape_cache.h"

namespace berth::kube {
namespace {

std::string names_of(const std::vector<Symbol>& symbols, std::string_view separator) {
  std::vector<std::string> names;
  names.reserve(symbols.size());
  for (const Symbol& symbol : symbols) names.push_back(symbol.str());
  return join(names, separator);
}

// A pod that has been promised a node and fits it looks no further.
std::optional<HostId> kept_promise(const Cluster& cluster, const Pod& pod,
                                   const HostSet& feasible) {
  if (pod.nominated_node.empty()) return std::nullopt;
  const std::optional<HostId> host = cluster.find_node(pod.nominated_node);
  return host && feasible.contains(*host) ? host : std::nullopt;
}

bool has_room(const Cluster& cluster, const Profile& profile, const Pod& pod, HostId host) {
  const auto fits = [&](const ResourceName& resource, Amount amount) {
    return amount <= cluster.ledger().free(resource, host) || !profile.checks(resource);
  };
  return fits(kPods, 1) && std::ranges::all_of(pod.footprint().requests, [&](const auto& request) {
           return fits(request.resource, request.value);
         });
}

// Thousands of terms that are each about all the pods of a large cluster take minutes to count, and
// no other pod would be placed meanwhile.
bool is_too_dear(const PodAffinity& terms, View& view) {
  constexpr std::size_t kFewTerms = 64;
  constexpr std::size_t kMostSteps = 100'000'000;
  if (terms.size() <= kFewTerms) return false;
  view.catch_up();
  std::size_t steps = 0;
  absl::flat_hash_set<std::pair<const PodQuery*, const Topology*>> counts;
  for (const AffinityTerm& term : terms) {
    const bool is_new =
        counts.emplace(&*term.query, &view.nodes().topology(term.topology_key)).second;
    if (is_new) steps += view.pods().steps_to_count(*term.query);
  }
  return steps > kMostSteps;
}

void set_aside(Cluster& cluster, const VolumeChoice& choice, HostId host, bool assumed) {
  Claim claim = *cluster.catalog().find<Claim>(choice.claim);
  if (!choice.volume.empty()) {
    Volume volume = *cluster.catalog().find<Volume>(choice.volume);
    volume.claim = claim.name;
    volume.claim_uid = claim.uid;
    return cluster.put(Object(std::move(volume)));
  }
  // Until it is provisioned, its other pods can only wait or follow this one. When nothing is
  // going to be provisioned, that would tie the pods of a shared volume to one node for good.
  if (!assumed && (claim.spec.access_modes & (kReadWriteMany | kReadOnlyMany)) != 0) return;
  claim.selected_node = cluster.node(host).name;
  cluster.put(Object(std::move(claim)));
}

}  // namespace

struct Engine::Parts {
  explicit Parts(const Cluster& cluster)
      : view(cluster), shapes(view), scoring(view), preemptor(view) {}

  View view;
  ShapeCache shapes;
  Scoring scoring;
  Preemptor preemptor;
  // While nothing changes, like pods fail alike.
  absl::flat_hash_map<Likeness, Decision> failures;
  std::uint64_t failures_edition = 0;
};

Engine::Engine(const Cluster& cluster, const Config& config)
    : cluster_(cluster), config_(config), parts_(std::make_unique<Parts>(cluster)) {}

Engine::~Engine() = default;

View& Engine::view() {
  parts_->view.catch_up();
  return parts_->view;
}

// Nothing for a pod that is to be tried on the nodes.
std::optional<Decision> Engine::screen(const Pod& pod, const Profile* profile) const {
  const auto decided = [&](Status status, std::string_view message) {
    return Decision{.status = status, .message = Symbol(message), .edition = cluster_.edition()};
  };
  const PodSpec& spec = *pod.spec;
  if (profile == nullptr) {
    return decided(
        Status::kUnsupported,
        fmt::format("spec.schedulerName: berth has no profile named {}",
                    spec.scheduler_name.empty() ? "default-scheduler" : spec.scheduler_name.str()));
  }
  if (!spec.gates.empty() && profile->settings().honours_gates) {
    return decided(Status::kGated, "Scheduling is blocked due to non-empty scheduling gates");
  }
  if (!spec.resource_claims.empty()) {
    return decided(
        Status::kUnsupported,
        fmt::format("spec.resourceClaims: berth cannot evaluate dynamic resource claims ({})",
                    names_of(*spec.resource_claims, ", ")));
  }
  if (is_too_dear(*spec.pod_affinity, parts_->view)) {
    return decided(
        Status::kUnsupported,
        fmt::format("spec.affinity: berth cannot evaluate {} terms that are about so many pods",
                    spec.pod_affinity->size()));
  }
  if (cluster_.node_count() == 0) {
    return decided(Status::kUnschedulable, "no nodes available to schedule pods");
  }
  return std::nullopt;
}

Decision Engine::decide(const Pod& pod) {
  constexpr std::size_t kMostFailures = 1 << 16;
  const Profile* profile = config_.profile_for(pod);
  if (std::optional<Decision> early = screen(pod, profile)) return std::move(*early);

  auto& failures = parts_->failures;
  if (!failures.empty()) {
    if (parts_->failures_edition != cluster_.edition() || failures.size() == kMostFailures) {
      failures.clear();
    } else if (const auto known = failures.find(Likeness(pod));
               known != failures.end() && Likeness::describes(pod)) {
      return known->second;
    }
  }
  if (const std::optional<HostId> host = find_node(pod, *profile)) {
    return {.status = Status::kScheduled, .host = host, .edition = cluster_.edition()};
  }
  const Filtering filtering(*profile, pod, parts_->view);
  Decision decision = fail(filtering, filtering.judge(), /*thorough=*/false);
  if (!decision.host && Likeness::describes(pod)) {
    parts_->failures_edition = cluster_.edition();
    failures.emplace(Likeness(pod), decision);
  }
  return decision;
}

std::optional<HostId> Engine::find_node(const Pod& pod) {
  const Profile* profile = config_.profile_for(pod);
  return screen(pod, profile) ? std::nullopt : find_node(pod, *profile);
}

std::optional<HostId> Engine::find_node(const Pod& pod, const Profile& profile) {
  View& current = view();
  const SetPool::Loan loan(current.sets());
  ScoreColumn& column = parts_->shapes.column_for(profile, pod);
  HostSet& feasible = current.sets().copy(column.fitting());
  Filtering(profile, pod, current).narrow(feasible, Filtering::Rules::kAllButResources);
  if (feasible.empty()) return std::nullopt;
  if (const std::optional<HostId> host = kept_promise(cluster_, pod, feasible)) return host;
  return parts_->scoring.best(profile, pod, feasible, column);
}

Decision Engine::fail(const Filtering& filtering, const Verdicts& verdicts, bool thorough) {
  Decision decision{.edition = cluster_.edition()};
  const auto note = [&](const Reason& reason) {
    decision.causes |= 1U << static_cast<int>(reason.cause);
  };
  for (const Rejection& rejection : verdicts.rejections) note(rejection.reason);
  for (const auto& [host, reasons] : verdicts.with_nominees) std::ranges::for_each(reasons, note);

  const Diagnosis diagnosis(verdicts, parts_->view);
  Preemption preemption;
  if (filtering.profile().preempts()) {
    preemption = parts_->preemptor.find(filtering, verdicts, diagnosis, thorough);
  }
  if (preemption.host) {
    decision.status = Status::kScheduled;
    decision.host = preemption.host;
    decision.victims = std::move(preemption.victims);
    decision.message = Symbol(diagnosis.sentence);
  } else {
    decision.message =
        Symbol(failure_message(filtering.profile(), verdicts, diagnosis, preemption.excuse));
    const std::optional<HostId> nominated = cluster_.find_node(filtering.pod().nominated_node);
    decision.keeps_nomination = nominated && diagnosis.curable.contains(*nominated) &&
                                (preemption.is_ineligible || !filtering.profile().preempts());
  }
  return decision;
}

Examination Engine::examine(const Pod& pod) {
  const Profile* profile = config_.profile_for(pod);
  const std::optional<Decision> early = screen(pod, profile);
  if (early && early->status == Status::kUnsupported) return {*early};

  const Filtering filtering(*profile, pod, view());
  Examination result{.profile = profile, .verdicts = filtering.judge()};
  const HostSet& feasible = result.verdicts.feasible;
  if (feasible.empty()) {
    result.decision = early ? *early : fail(filtering, result.verdicts, /*thorough=*/true);
    return result;
  }
  result.scores = parts_->scoring.table(*profile, pod, feasible);
  HostId best = *feasible.begin();
  for (const HostId host : feasible) {
    if (result.scores.totals[index(host)] > result.scores.totals[index(best)]) best = host;
  }
  result.decision =
      early.value_or(Decision{.status = Status::kScheduled,
                              .host = kept_promise(cluster_, pod, feasible).value_or(best),
                              .edition = cluster_.edition()});
  return result;
}

void Engine::keep_feasible(const Pod& pod, HostSet& hosts) {
  const Profile* profile = config_.profile_for(pod);
  if (screen(pod, profile)) return hosts.clear();
  Filtering(*profile, pod, view()).narrow(hosts &= cluster_.nodes(), Filtering::Rules::kAll);
}

bool Engine::fits(const Pod& pod, HostId host) {
  HostSet only(cluster_.ledger().room());
  only.insert(host);
  keep_feasible(pod, only);
  return only.contains(host);
}

std::optional<std::vector<VolumeChoice>> commit(Cluster& cluster, Engine& engine, PodId id,
                                                const Decision& decision, bool assumed) {
  const Pod& pod = cluster.pod(id);
  const HostId host = *decision.host;
  const Profile& profile = *engine.config().profile_for(pod);
  const bool is_fresh = decision.edition == cluster.edition() && decision.victims.empty();
  if (!has_room(cluster, profile, pod, host) || (!is_fresh && !engine.fits(pod, host))) {
    return std::nullopt;
  }
  std::vector<VolumeChoice> choices;
  if (!pod.spec->mounts.empty() && profile.filters_with(Plugin::kVolumeBinding)) {
    choices = choose_volumes(pod, engine.view(), host);
    for (const VolumeChoice& choice : choices) set_aside(cluster, choice, host, assumed);
  }
  cluster.bind(id, host, assumed);
  return choices;
}

}  // namespace berth::kube
