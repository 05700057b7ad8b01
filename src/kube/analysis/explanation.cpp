#include "kube/analysis/explanation.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "kube/admission/device_claims.h"
#include "kube/analysis/collision.h"
#include "kube/analysis/fate.h"
#include "kube/analysis/fix_search.h"
#include "kube/analysis/group_fixes.h"
#include "kube/analysis/node_troubles.h"
#include "kube/analysis/replay.h"
#include "kube/analysis/root_cause.h"
#include "kube/analysis/victim_choice.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/driver.h"
#include "kube/scheduler/groups/slots.h"

namespace berth::kube {
namespace {

// A queue of this length is scheduled in much less time than it takes to read a large cluster.
constexpr std::size_t kShortQueue = 20'000;

bool is_fellow(const Pod& a, const Pod& b) {
  return !a.spec->group.empty() && a.group_id() == b.group_id();
}

bool was_rejected(const Pod& pod) {
  const Verdict& failure = *pod.failure;
  return pod.phase == Phase::kFailed &&
         (failure.reason.starts_with("OutOf") || failure.message.starts_with("Pod was rejected"));
}

// Those that have not been placed since they arrived.
std::vector<PodId> still_waiting(const Scenario& scenario) {
  std::vector<PodId> waiting = scenario.arrivals().waiting;
  std::erase_if(waiting, [&](PodId id) { return !scenario.cluster().pod(id).is_waiting(); });
  return waiting;
}

// The waiting pods up to the last of `own`, in the order in which they are taken.
std::vector<PodId> queue_through(const Scenario& scenario, std::span<const PodId> own) {
  const Cluster& cluster = scenario.cluster();
  std::vector<PodId> queue = still_waiting(scenario);
  const auto rank = [&](PodId id) { return queue_rank(cluster.pod(id)); };
  if (!std::ranges::is_sorted(queue, {}, rank)) std::ranges::stable_sort(queue, {}, rank);
  while (!queue.empty() && !std::ranges::binary_search(own, queue.back())) queue.pop_back();
  return queue;
}

// All waiting pods or, of very many, those that bear on `own` the most.
std::vector<PodId> queue_for(const Scenario& scenario, std::span<const PodId> own) {
  std::vector<PodId> all = still_waiting(scenario);
  if (all.size() <= kShortQueue) return all;
  std::vector<PodId> queue = queue_through(scenario, own);
  if (!queue.empty()) return queue;
  const Cluster& cluster = scenario.cluster();
  std::ranges::copy_if(all, std::back_inserter(queue), [&](PodId id) {
    return cluster.pod(id).priority > cluster.pod(own.front()).priority;
  });
  return queue;
}

std::size_t count_ahead(const Scenario& scenario, PodId id) {
  return std::ranges::count_if(queue_through(scenario, {&id, 1}), [&](PodId other) {
    const Pod& pod = scenario.cluster().pod(other);
    return other != id && pod.spec->gates.empty() && !is_fellow(pod, scenario.cluster().pod(id));
  });
}

Outcome fate_after(Scenario& scenario, PodId id, std::vector<PodId> queue) {
  const Cluster::Trial trial(scenario.cluster());
  const std::vector<Outcome> outcomes =
      schedule(scenario.cluster(), scenario.engine(), std::move(queue));
  return fates_of(scenario, {&id, 1}, outcomes).front();
}

std::optional<Explanation::Standing> standing_of(HostId host, const Explanation& explanation) {
  const std::vector<HostId>& ranking = explanation.examination.ranking;
  const ScoreTable& table = explanation.examination.scores;
  if (std::ranges::count(ranking, host) == 0) return std::nullopt;
  const auto total = [&](HostId each) { return table.totals[index(each)]; };
  Explanation::Standing standing;
  standing.rank =
      1 + std::ranges::count_if(ranking, [&](HostId other) { return total(other) > total(host); });
  if (ranking.size() == 1) return standing;

  const HostId rival = ranking[ranking.front() == host ? 1 : 0];
  standing.rival = rival;
  Score widest = 0;
  for (const auto& [plugin, scores] : table.columns) {
    const Score gap =
        (scores[index(host)] - scores[index(rival)]) * (total(host) < total(rival) ? -1 : 1);
    if (gap <= widest || total(host) == total(rival)) continue;
    widest = gap;
    standing.decisive = plugin;
  }
  return standing;
}

// The root cause, if the rules' reasons do not give it away.
std::optional<std::string> hidden_cause(Scenario& scenario, PodId id) {
  using enum RootCause::Kind;
  const std::optional<RootCause> cause = RootCauses(scenario).of({id, Status::kUnschedulable});
  const auto is_hidden = [](RootCause::Kind kind) {
    return kind == kNodesOut || kind == kMissingLabel || kind == kClaim || kind == kNotOffered;
  };
  if (!cause || !is_hidden(cause->kind)) return std::nullopt;
  return fmt::format("The root cause is that {}{}{}.", cause->message,
                     cause->details.empty() ? "" : ": ", join(cause->details, "; "));
}

void note_devices(const ResourceClaim& claim, Explanation& result) {
  if (!claim.allocation ||
      std::ranges::count(result.devices, claim.name, &Explanation::Device::claim) != 0) {
    return;
  }
  for (const AllocatedDevice& device : claim.allocation->devices) {
    result.devices.push_back({claim.name, device});
  }
}

void note_planned_devices(Explanation& result) {
  for (const Placement& placement : result.examination.decision.plan.placements()) {
    for (const Reservation& reservation : placement.reservations) {
      if (const auto* claim = std::get_if<ResourceClaim>(&reservation.after)) {
        note_devices(*claim, result);
      }
    }
  }
}

// Against the pods that have a node, or the promise of one.
Explanation examine_pod(Scenario& scenario, PodId id) {
  Cluster& cluster = scenario.cluster();
  Explanation result{.pod = id};
  const Pod original = cluster.pod(id);
  result.evidence = evidence_about(cluster.catalog(), original, scenario.now());
  for (const Outcome& outcome : scenario.arrivals().settled) {
    if (outcome.pod == id && !outcome.host) result.stopped = outcome;
  }
  if (!original.spec->group.empty()) result.group = account_for_group(cluster, original.group_id());
  if (result.stopped && result.stopped->status == Status::kRefused) return result;
  if (!result.stopped && was_rejected(original)) {
    result.stopped = {id, Status::kRejected, {}, Symbol(original.failure->message)};
  }
  if (!result.stopped && original.node.empty() && !original.is_waiting()) {
    throw InputError(fmt::format("pod {} has no node and will get none: {}", original.full_name(),
                                 original.is_terminating()
                                     ? "it is being deleted"
                                     : fmt::format("its phase is {}", to_string(original.phase))));
  }
  if (!result.stopped && !original.node.empty()) {
    result.current = cluster.find_node(original.node);
    if (!result.current) {
      throw InputError(fmt::format("pod {} is on the node {}, which the input lacks",
                                   original.full_name(), original.node.str()));
    }
  }

  const auto note_hindrance = [&](std::vector<PodId> queue) {
    Outcome fate = fate_after(scenario, id, std::move(queue));
    if (!fate.runs()) result.hindrance = std::move(fate);
  };
  if (result.current && !original.is_finished()) note_hindrance({});

  result.asks_for_devices = asks_for_devices(cluster, original);
  for (const ResourceClaim* claim : all_claims_of(cluster, original)) note_devices(*claim, result);

  const Cluster::Trial trial(cluster);
  // A waiting pod keeps whatever an earlier attempt has left it.
  if (!original.node.empty()) release_claims(cluster, original, /*is_gone=*/false);
  cluster.unbind(id);
  const Pod pod = cluster.pod(id);
  Engine& engine = scenario.engine();
  result.examination = engine.examine(id);
  const Examination& examination = result.examination;
  if (examination.profile == nullptr) return result;
  const bool is_joint =
      original.is_waiting() && depends_on_group(cluster, pod) && !engine.screen(pod);
  if (is_joint) {
    const Gang gang = gather_gang(engine, pod.group_id());
    const GangDecision decision = decide_gang(cluster, engine, gang);
    result.group = account_for_group(cluster, engine, gang, decision);
    result.examination.decision = as_seen_by(id, gang, decision);
    if (!decision.victims().empty()) {
      result.victim_choice = "The group starts without them, and spares all others.";
    }
  } else if (result.group && original.is_waiting() && result.node()) {
    result.group = account_for_member(cluster, id, *result.node());
  } else if (result.group && original.is_waiting() && !pod.spec->gates.empty()) {
    result.group = account_for_gated_group(cluster, engine, pod.group_id());
  }

  if (const std::optional<HostId> host = result.node()) {
    result.standing = standing_of(*host, result);
  }
  if (!original.node.empty()) return result;

  if (result.asks_for_devices) {
    note_planned_devices(result);
    result.device_accounts = account_for_devices(pod, examination.verdicts, engine.view());
  }
  if (result.node()) note_hindrance({id});
  result.causes = node_troubles(examination.verdicts, pod, cluster);
  if (!examination.ranking.empty()) return result;
  result.collision = find_collision(examination.verdicts, pod, engine.view());
  if (auto cause = hidden_cause(scenario, id)) result.causes.insert(result.causes.begin(), *cause);
  if (!examination.decision.victims().empty() && !is_joint) {
    result.victim_choice = why_these_victims(cluster, engine, id, examination.decision);
  }
  return result;
}

void add_fixes(Explanation& result, Replicas replicas, std::vector<Fix> fixes) {
  result.replicas = std::move(replicas);
  result.fixes = std::move(fixes);
  const auto only_waits = [](const Fix& fix) { return !fix.nodes.empty() && fix.distance() == 0; };
  // A node that is starting will take it.
  if (std::ranges::any_of(result.fixes, only_waits)) result.collision.reset();
}

// The group's fixes go before the pod's own, but the disruptive fixes of either go last. A fix that
// both searches have found is named once.
void add_group_fixes(Scenario& scenario, PodId id, std::vector<PodId> ahead,
                     std::vector<Fix>& fixes) {
  const Cluster& cluster = scenario.cluster();
  if (!cluster.pod(id).is_waiting() || !depends_on_group(cluster, cluster.pod(id))) return;
  std::erase_if(ahead, [&](PodId other) { return is_fellow(cluster.pod(id), cluster.pod(other)); });
  std::vector<Fix> all = find_group_fixes(scenario, id, std::move(ahead));
  for (Fix& fix : fixes) {
    if (std::ranges::count(all, fix.description(), &Fix::description) == 0) {
      all.push_back(std::move(fix));
    }
  }
  std::ranges::stable_partition(all, [](const Fix& fix) {
    return !fix.moves.empty() || fix.distance() < distance::kDisruptive;
  });
  fixes = std::move(all);
}

Explanation explain_pod(Scenario& scenario, PodId id) {
  const Cluster& cluster = scenario.cluster();
  Explanation result = examine_pod(scenario, id);
  const Pod& pod = cluster.pod(id);
  if (pod.is_waiting()) result.ahead = count_ahead(scenario, id);

  const bool is_live = pod.is_waiting() || pod.holds_room();
  if (std::vector<PodId> queue = queue_for(scenario, {&id, 1});
      is_live && queue.size() <= kShortQueue + 1) {
    const Decision& decision = result.examination.decision;
    Outcome fate = fate_after(scenario, id, std::move(queue));
    const bool is_same =
        result.current ? fate.host == result.current
                       : fate.host == decision.host() &&
                             (result.group || std::ranges::equal(fate.victims, decision.victims()));
    const bool is_foreseen = result.hindrance && !fate.runs();
    result.is_scheduled = true;
    if (!is_same && !is_foreseen) result.in_schedule = std::move(fate);
  }

  const bool is_over = pod.is_finished() && pod.origin == Origin::kCluster;
  const bool runs = result.is_yes() && (!result.in_schedule || result.in_schedule->runs());
  if (runs || is_over || pod.is_terminating()) return result;
  Replicas replicas = replicas_of(cluster, id);
  std::vector<Fix> fixes = find_fixes(scenario, replicas, id);
  add_group_fixes(scenario, id, queue_through(scenario, {&id, 1}), fixes);
  add_fixes(result, std::move(replicas), std::move(fixes));
  return result;
}

// The replica that most needs explaining: one that does not run, preempts, has been turned down by
// the real scheduler, or waits. Of equals, the first to be decided.
const Outcome& neediest(const Cluster& cluster, const std::vector<Outcome>& fates,
                        const std::vector<Outcome>& outcomes) {
  absl::flat_hash_map<PodId, std::size_t> turns;
  for (const Outcome& fate : fates) turns[fate.pod] = outcomes.size();
  for (std::size_t turn = 0; turn < outcomes.size(); ++turn) {
    if (turns.contains(outcomes[turn].pod)) turns[outcomes[turn].pod] = turn;
  }
  return *std::ranges::min_element(fates, {}, [&](const Outcome& fate) {
    const bool is_peaceful = fate.runs() && fate.victims.empty();
    const bool is_undisputed = is_peaceful && cluster.pod(fate.pod).unscheduled.empty();
    return std::tuple(fate.runs(), is_peaceful, is_undisputed, turns[fate.pod]);
  });
}

// The members of a group fail together, and one that fits nowhere tells the most.
PodId hardest_of_group(Scenario& scenario, PodId id, const Replicas& replicas) {
  const Cluster& cluster = scenario.cluster();
  if (!cluster.pod(id).is_waiting() || cluster.pod(id).spec->group.empty()) return id;
  std::vector<PodId> waiting =
      gather_gang(scenario.engine(), cluster.pod(id).group_id()).whole.waiting;
  std::erase_if(waiting,
                [&](PodId each) { return !std::ranges::binary_search(replicas.pods, each); });
  if (std::ranges::count(waiting, id) == 0) return id;
  for (const std::vector<PodId>& alike : sort_by_likeness(cluster, waiting)) {
    if (!scenario.engine().decide(alike.front(), kIfItFitsNow).fits_now()) return alike.front();
  }
  const Slots slots(scenario.engine(), waiting, cluster.nodes());
  return slots.scarcest().samples.front();
}

// Of the pods that wait, those whose last outcome comes before that of `id`.
std::vector<PodId> decided_before(const Cluster& cluster, const std::vector<Outcome>& outcomes,
                                  PodId id) {
  const auto own = std::ranges::find(outcomes.rbegin(), outcomes.rend(), id, &Outcome::pod);
  std::vector<PodId> before;
  if (own == outcomes.rend()) return before;
  absl::flat_hash_set<PodId> seen{id};
  for (const Outcome& outcome : std::span(outcomes.begin(), own.base())) {
    const Pod& pod = cluster.pod(outcome.pod);
    if (pod.is_waiting() && !is_fellow(pod, cluster.pod(id)) && seen.insert(outcome.pod).second) {
      before.push_back(outcome.pod);
    }
  }
  return before;
}

// Of replicas that ask for GPUs, as they stand before any has had its turn.
std::string shortage_among(Scenario& scenario, const Replicas& replicas, std::vector<PodId> ahead) {
  Cluster& cluster = scenario.cluster();
  Engine& engine = scenario.engine();
  std::vector<PodId> waiting = replicas.pods;
  std::erase_if(waiting, [&](PodId id) {
    return !cluster.pod(id).is_waiting() || engine.screen(cluster.pod(id));
  });
  if (waiting.size() < 2 || engine.view().gpus().ask_of(cluster.pod(waiting.back())).count == 0) {
    return "";
  }
  std::erase_if(ahead, [&](PodId id) { return std::ranges::binary_search(replicas.pods, id); });
  const Cluster::Trial trial(cluster);
  schedule(cluster, engine, std::move(ahead));
  return shortage_for(engine, waiting, std::ssize(waiting));
}

Explanation explain_workload(Scenario& scenario, const Replicas& replicas) {
  Cluster& cluster = scenario.cluster();
  if (replicas.pods.empty()) return explain_pod(scenario, replicas.first(cluster));

  Explanation::Whole whole{replicas.reference(), replicas.wanted()};
  whole.is_composite = replicas.is_composite;
  if (replicas.workload != nullptr) whole.refusal = replicas.workload->refusal;
  std::vector<Outcome> outcomes;
  Outcome first;
  bool is_placed = false;
  {
    Cluster::Trial trial(cluster);
    outcomes = schedule(cluster, scenario.engine(), queue_for(scenario, replicas.pods));
    const std::vector<Outcome> fates = fates_of(scenario, replicas.pods, outcomes);
    for (const Outcome& fate : fates) {
      const bool is_rejected =
          fate.status == Status::kRejected && !cluster.pod(fate.pod).failure.empty();
      if (fate.runs()) {
        ++whole.running;
      } else if (fate.host || is_rejected) {
        ++whole.not_starting;
      }
      whole.victims.insert(whole.victims.end(), fate.victims.begin(), fate.victims.end());
    }
    first = neediest(cluster, fates, outcomes);
    first.pod = hardest_of_group(scenario, first.pod, replicas);
    // A long queue is not scheduled twice.
    is_placed = first.status == Status::kUnschedulable &&
                outcomes.size() > replicas.pods.size() + Replay::kMostRivals;
    if (is_placed) trial.keep();
  }

  const bool is_named_owner = replicas.workload != nullptr && !is_derived(*replicas.workload);
  Replicas owned = is_named_owner ? replicas : replicas_of(cluster, first.pod);
  // The members of a group may come from several manifests, and all must fit.
  if (replicas.kind == "PodGroup" && owned.pods.size() < replicas.pods.size()) owned = replicas;
  const bool is_fine = first.runs() && first.victims.empty();
  std::vector<Fix> fixes = is_fine ? std::vector<Fix>() : find_fixes(scenario, owned, first.pod);
  if (!is_fine) {
    add_group_fixes(scenario, first.pod, decided_before(cluster, outcomes, first.pod), fixes);
  }
  const std::string shortage =
      is_fine ? ""
              : shortage_among(scenario, replicas, decided_before(cluster, outcomes, first.pod));
  const bool shows_turn = !is_fine || outcomes.size() <= kShortQueue;
  if (!is_placed && shows_turn) {
    schedule(cluster, scenario.engine(), decided_before(cluster, outcomes, first.pod));
  }

  Explanation result = examine_pod(scenario, first.pod);
  if (!shows_turn) result.ahead = count_ahead(scenario, first.pod);
  if (result.is_yes() && !first.runs()) result.in_schedule = first;
  if (!result.group && !shortage.empty()) result.causes.insert(result.causes.begin(), shortage);
  result.whole = std::move(whole);
  add_fixes(result, std::move(owned), std::move(fixes));
  return result;
}

}  // namespace

std::optional<HostId> Explanation::node() const {
  if (stopped) return std::nullopt;
  if (current || !examination.decision.fits_now()) return current;
  return examination.decision.host();
}

std::string Explanation::message() const {
  if (node()) return "";
  return stopped ? stopped->message.str() : examination.decision.message();
}

bool Explanation::is_yes() const {
  if (whole) {
    const bool lacks_members = group && group->waiting == 0 && !group->fate.message.empty();
    return whole->running == whole->wanted && whole->refusal.empty() && !lacks_members;
  }
  // For a pod that is yet to be placed, the question is whether a scheduler finds it a node.
  return node() && (!hindrance || (!current && hindrance->status == Status::kScheduled));
}

Explanation explain(Scenario& scenario, const PodOrReplicas& asked) {
  if (const auto* id = std::get_if<PodId>(&asked)) return explain_pod(scenario, *id);
  return explain_workload(scenario, std::get<Replicas>(asked));
}

}  // namespace berth::kube
