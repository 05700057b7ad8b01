#include "kube/analysis/fix_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "kube/analysis/listing.h"
#include "kube/analysis/manifest.h"
#include "kube/analysis/moves.h"
#include "kube/analysis/neighbours.h"
#include "kube/analysis/node_kinds.h"
#include "kube/analysis/other_cures.h"
#include "kube/analysis/patch.h"
#include "kube/analysis/replay.h"
#include "kube/analysis/sizing.h"
#include "kube/rules/device_shortage.h"
#include "kube/rules/request_cut.h"

namespace berth::kube {
namespace {

constexpr std::size_t kMostFixes = 8;
// How many times one fix is extended, each time for the next replica that is stuck.
constexpr std::size_t kMostRounds = 16;
// How many attempts go on to try a higher priority.
constexpr std::size_t kMostRaised = 3;
// The search ends when it has placed about kMostPlacements pods and made kLeastReplays replays.
constexpr std::size_t kMostPlacements = 60'000;
constexpr std::size_t kLeastReplays = 4;

// How a fix deals with what an eviction would remove. In the order in which they are tried.
enum class Means : std::uint8_t { kCure, kOtherCure, kWait, kMove, kPriority };

// Preemption frees no device, but a pod that ends or moves does.
bool is_left_to(Means means, const Reason& reason) {
  if (means <= Means::kOtherCure) return false;
  return reason.eviction_may_help() || (means != Means::kPriority && lacks_devices(reason));
}

// A fix that may not do for all replicas yet.
struct Attempt {
  Fix fix;
  Means means = Means::kCure;
  // The resources of which the replicas are to ask less, once it is known how much.
  std::vector<ResourceName> scarce;
};

struct HigherPriority {
  PriorityClass priority_class;
  bool exists = false;
  std::string step;
};

// In the order in which to try them: the higher classes that exist, the pod's own priority with
// leave to preempt, and then a priority just above that of each running pod.
std::vector<HigherPriority> higher_priorities(const Cluster& cluster, const Pod& pod) {
  constexpr std::size_t kMostTried = 6;
  constexpr Priority kHighestForUsers{1'000'000'000};
  std::vector<HigherPriority> options;
  for (const auto& [name, each] : cluster.catalog().all<PriorityClass>()) {
    const bool is_higher =
        each.value > pod.priority || (each.value == pod.priority && !pod.may_preempt);
    if (!is_higher || each.value > kHighestForUsers || !each.may_preempt) continue;
    options.push_back({each, true,
                       fmt::format("use the PriorityClass {} (priority {})", name.str(),
                                   static_cast<std::int32_t>(each.value))});
  }
  std::ranges::stable_sort(options, {},
                           [](const HigherPriority& each) { return each.priority_class.value; });
  options.resize(std::min(options.size(), kMostTried));

  const Name unnamed{{}, Symbol("(new)")};
  if (!pod.may_preempt) {
    options.push_back({{unnamed, pod.priority}, false, "give it a PriorityClass that may preempt"});
  }
  std::size_t tried = 0;
  for (const auto& [running, pods] : cluster.priorities()) {
    if (running < pod.priority || running >= kHighestForUsers || ++tried > kMostTried) continue;
    const std::int32_t above = static_cast<std::int32_t>(running) + 1;
    options.push_back({{unnamed, Priority{above}},
                       false,
                       fmt::format("give it a priority of {} or more", above)});
  }
  return options;
}

// It replays the workload, cures what stops the first replica that does not run, and replays again.
class FixSearch {
 public:
  FixSearch(Scenario& scenario, const Replicas& replicas, PodId asked)
      : scenario_(scenario),
        cluster_(scenario.cluster()),
        trial_(cluster_),
        replicas_(replicas),
        asked_(cluster_.pod(asked)),
        stated_(template_of(replicas, asked_)),
        replay_(scenario, replicas, stated_),
        neighbours_(scenario, asked_) {}

  std::vector<Fix> run() && {
    std::set<std::tuple<std::vector<std::string>, std::vector<ResourceName>, Means>> seen;
    std::size_t raised = 0;
    for (Attempt& attempt : first_attempts()) {
      const Means means = std::max(attempt.means, Means::kOtherCure);
      const bool is_plain = attempt.fix.moves.empty() && attempt.fix.awaited.empty();
      if (!seen.emplace(attempt.fix.texts(), attempt.scarce, means).second && is_plain) continue;
      if (attempt.means != Means::kPriority) {
        follow(std::move(attempt));
      } else if (++raised <= kMostRaised) {
        raise_priority(std::move(attempt.fix));
      }
    }
    return nearest();
  }

 private:
  std::optional<Replay::Result> replay(const Fix& fix) {
    if (++replays_ > kLeastReplays && placements_ > kMostPlacements) return std::nullopt;
    // Looking over the nodes costs about as much as placing a pod for every twenty.
    placements_ += replay_.cost() + cluster_.node_count() / 20;
    return replay_.run(fix);
  }

  std::vector<Attempt> first_attempts() {
    const Cluster::Trial trial(cluster_);
    Attempt blank;
    blank.fix.edited = stated_;
    const std::optional<Replay::Result> state = replay(blank.fix);
    if (state->stuck.empty()) return {};
    has_refusals_ = std::ranges::any_of(
        state->stuck, [&](PodId id) { return cluster_.pod(id).phase == Phase::kNew; });
    blank.fix.stated = stuck_pod(*state).spec;
    const std::vector<NodeKind> kinds = kinds_for(stuck_pod(*state), state->stuck.size());
    // Preemption under affinity runs the filters for each pod on each node.
    constexpr std::size_t kMostLooks = 200'000;
    const bool is_slow_to_preempt = !blank.fix.stated->pod_affinity.empty() &&
                                    state->stuck.size() * cluster_.node_count() > kMostLooks;
    std::vector<Attempt> attempts;
    for (const Means means :
         {Means::kCure, Means::kOtherCure, Means::kWait, Means::kMove, Means::kPriority}) {
      if (means == Means::kPriority && is_slow_to_preempt) continue;
      blank.means = means;
      extend(blank, *state, kinds, /*only_one=*/false, attempts);
    }
    return attempts;
  }

  Pod stuck_pod(const Replay::Result& state) const {
    const auto asked = std::ranges::find_if(
        state.stuck, [&](PodId id) { return cluster_.pod(id).name == asked_.name; });
    Pod pod = cluster_.pod(asked != state.stuck.end() ? *asked : state.stuck.front());
    mark_injected(pod, stated_);
    return pod;
  }

  // None if it is not the filters that stop the pod.
  std::vector<NodeKind> kinds_for(const Pod& pod, std::size_t stuck) {
    const Profile* profile = scenario_.config().profile_for(pod);
    const std::optional<PodId> id = cluster_.pods().find(pod.ns, pod.name);
    Engine& engine = scenario_.engine();
    if (!pod.is_waiting() || engine.decide(*id, kIfItFitsNow).status() != Status::kUnschedulable) {
      return {};
    }
    const Verdicts verdicts = Filtering(*profile, cluster_.pod(*id), engine.view()).judge();
    if (verdicts.refusal) return {};
    return kinds_of_node(verdicts, pod, engine.view(), stuck);
  }

  // Adds to `found` the ways in which the attempt could help one more replica.
  void extend(Attempt attempt, const Replay::Result& state, const std::vector<NodeKind>& kinds,
              bool only_one, std::vector<Attempt>& found) {
    const Pod pod = stuck_pod(state);
    attempt.fix.pod = pod;
    attempt.fix.is_alternative = attempt.means == Means::kOtherCure;
    const auto keep = [&](Attempt next) {
      next.fix.edited = carry_edits(as_template(pod), as_template(next.fix.pod), next.fix.edited);
      found.push_back(std::move(next));
    };
    if (kinds.empty()) {
      if (cure_outside_filters(attempt, state)) keep(std::move(attempt));
      return;
    }
    for (const NodeKind& kind : kinds) {
      Attempt next = attempt;
      if (!cure_on(kind, pod, state, next)) continue;
      keep(std::move(next));
      if (only_one) return;
    }
  }

  bool cure_outside_filters(Attempt& attempt, const Replay::Result& state) {
    Fix& fix = attempt.fix;
    if (attempt.means > Means::kOtherCure) return false;
    if (fix.pod.phase != Phase::kNew) {
      return fix.pod.node.empty() ? give_claims_a_class(cluster_, state.pods, fix)
                                  : leave_to_scheduler(cluster_, fix);
    }
    // A fix must pass the quotas that were not in the way before.
    if (!has_refusals_) return false;
    if (Fix smaller = fix;
        !fix.is_alternative && request_within_quota(cluster_, state.pods, smaller)) {
      fix = std::move(smaller);
      return true;
    }
    return raise_quota(cluster_, state.pods, fix);
  }

  bool cure_on(const NodeKind& kind, const Pod& pod, const Replay::Result& state,
               Attempt& attempt) {
    constexpr std::size_t kMostFailures = 12;
    const HostId nearest = kind.hosts.front().second;
    if (attempt.means <= Means::kOtherCure) return cure_reasons(kind, pod, nearest, attempt);
    const auto is_helped = [&](const Reason& reason) { return is_left_to(attempt.means, reason); };
    if (std::ranges::none_of(kind.reasons, is_helped)) return false;
    if (attempt.means == Means::kPriority) return cure_reasons(kind, pod, nearest, attempt);
    if (attempt.means == Means::kMove && state.stuck.size() > kMostRounds) return false;

    // One round waits on as many nodes as there are replicas without one.
    const bool waits = attempt.means == Means::kWait;
    std::size_t helped = 0;
    std::size_t failures = 0;
    for (const auto& [lack, host] : kind.hosts) {
      if (waits && cluster_.ledger().get(Account::kTerminating, kPods, host) == 0) continue;
      Attempt next = attempt;
      if (helped == 0 && !cure_reasons(kind, pod, host, next)) return false;
      if (waits ? neighbours_.await_terminating(next.fix, host)
                : neighbours_.move_away(next.fix, host)) {
        attempt = std::move(next);
        if (++helped == state.stuck.size() || !waits) break;
      } else if (++failures == kMostFailures) {
        break;
      }
    }
    return helped != 0;
  }

  bool cure_reasons(const NodeKind& kind, const Pod& pod, HostId host, Attempt& attempt) {
    const bool has_siblings = replicas_.pods.size() > 1;
    for (const Reason& reason : kind.reasons) {
      if (is_left_to(attempt.means, reason)) continue;
      // What is left on one node says little about what each of several replicas can have.
      if (reason.lacks_resource() && has_siblings) {
        attempt.scarce.push_back(reason.resource);
        continue;
      }
      if (reason.cause->cure({reason, pod, host, scenario_.engine().view()}, attempt.fix)) continue;
      // It may be the doing of siblings, which a new template replaces.
      const bool may_pass = has_siblings && reason.eviction_may_help() && !reason.lacks_room() &&
                            attempt.fix.pod.spec != pod.spec;
      if (!may_pass) return false;
    }
    return true;
  }

  void follow(Attempt attempt) {
    std::optional<std::size_t> stuck_before;
    std::optional<std::pair<Sizing, Pod>> to_cut;
    bool works = false;
    for (std::size_t left = kMostRounds; left > 0 && !works && !to_cut; --left) {
      const Cluster::Trial trial(cluster_);
      const std::optional<Replay::Result> state = replay(attempt.fix);
      if (!state) return;
      if (state->stuck.empty()) {
        works = note_result(*state, attempt.fix);
        if (!works) return;
        continue;
      }
      const Pod pod = stuck_pod(*state);
      const std::vector<NodeKind> kinds = kinds_for(pod, state->stuck.size());
      if (!attempt.scarce.empty() && !kinds.empty()) {
        to_cut.emplace(Sizing(scenario_.engine(), state->pods, pod, attempt.scarce), pod);
        continue;
      }
      // At the rate of the last round, the rounds that are left must be enough.
      const std::size_t stuck = state->stuck.size();
      if (stuck_before && (stuck >= *stuck_before || stuck > (*stuck_before - stuck) * left)) {
        return;
      }
      stuck_before = stuck;
      std::vector<Attempt> next;
      extend(std::move(attempt), *state, kinds, /*only_one=*/true, next);
      if (next.empty()) return;
      attempt = std::move(next.front());
    }
    if (to_cut) cut_to_fit(attempt.fix, to_cut->first, to_cut->second);
    if (works) offer(std::move(attempt.fix));
  }

  // What the sums allow or, if a rule stands against that, the most that a few halvings find.
  void cut_to_fit(const Fix& uncut, const Sizing& sizing, const Pod& pod) {
    constexpr int kHalvings = 7;
    std::vector<std::pair<Amounts, bool>> tried;
    std::optional<Fix> best;
    const auto works_with = [&](const Amounts& amounts) {
      for (const auto& [known, worked] : tried) {
        if (known == amounts) return worked;
      }
      Fix fix = uncut;
      fix.pod = pod;
      bool works = true;
      for (const auto& [resource, amount] : amounts) {
        works = works && cut_request(fix, resource, amount, cluster_.catalog());
      }
      fix.edited = carry_edits(as_template(pod), as_template(fix.pod), fix.edited);
      works = works && fix.edited != uncut.edited && try_out(fix);
      if (works) best = std::move(fix);
      return tried.emplace_back(amounts, works).second;
    };
    const double largest = sizing.largest_share();
    if (largest == 0 && replicas_.pods.size() > kMostRounds) return;
    if (largest == 0 || !works_with(sizing.amounts_at(largest))) {
      double enough = 0;
      double too_much = largest == 0 ? 1 : largest;
      for (int i = 0; i < kHalvings; ++i) {
        const double share = (enough + too_much) / 2;
        // A quota may forbid what the nodes have room for.
        if (works_with(sizing.amounts_at(share)) || works_with(sizing.scaled(share))) {
          enough = share;
        } else {
          too_much = share;
        }
      }
    }
    if (best) offer(std::move(*best));
  }

  void raise_priority(Fix fix) {
    fix.preempts = true;
    const bool has_lesser =
        !cluster_.priorities().empty() && cluster_.priorities().begin()->first < fix.pod.priority;
    if (Fix as_it_is = fix; fix.pod.may_preempt && has_lesser && try_out(as_it_is)) {
      if (!as_it_is.steps.empty() && is_harmless(as_it_is)) offer(std::move(as_it_is));
      return;
    }
    for (const auto& [priority_class, exists, step] : higher_priorities(cluster_, fix.pod)) {
      Fix raised = fix;
      if (!exists) raised.objects.emplace_back(priority_class);
      raised.edited.spec =
          respec(fix.edited.spec, [&name = priority_class.name.name](PodSpec& spec) {
            spec.priority_class = name;
            spec.priority.reset();
            spec.may_preempt.reset();
          });
      if (!try_out(raised) || !is_harmless(raised)) continue;
      raised.add(step, distance::kDisruptive);
      // No patch can name a class that is yet to be made.
      if (!exists) raised.edited = fix.edited;
      return offer(std::move(raised));
    }
  }

  bool is_harmless(const Fix& fix) {
    return std::ranges::all_of(fix.victims,
                               [&](PodId id) { return neighbours_.may_evict(cluster_.pod(id)); });
  }

  bool try_out(Fix& fix) {
    const Cluster::Trial trial(cluster_);
    const std::optional<Replay::Result> state = replay(fix);
    return state && state->stuck.empty() && note_result(*state, fix);
  }

  // Of a replay in which no replica is stuck. Returns false if it is no good even so.
  bool note_result(const Replay::Result& state, Fix& fix) const {
    if (state.is_disrupted || state.pods.empty()) return false;
    // A DaemonSet that no longer wants a node has not been given it.
    if (replicas_.kind == "DaemonSet" && state.pods.size() < replicas_.pods.size()) return false;
    const std::optional<PodId> asked = cluster_.pods().find(asked_.ns, asked_.name);
    fix.host = *cluster_.host_of(asked.value_or(state.pods.front()));
    fix.victims = state.victims;
    return fix.preempts || fix.victims.empty();
  }

  // Other pods are named only now, because inside a replay a new pod may reuse a removed pod's id.
  void offer(Fix fix) {
    describe_moves(cluster_, fix);
    if (fix.steps.empty()) return;
    if (!fix.victims.empty()) {
      fix.steps.back().text += ", which preempts " + list_pods(cluster_, fix.victims, 5);
      fix.steps.back().distance = std::max(fix.steps.back().distance, distance::kDisruptive);
    }
    fix.patch = patch_for(replicas_, stated_, fix.edited);
    fixes_.push_back(std::move(fix));
  }

  // One that merely adds steps to a better one tells nothing new. Nor is one worth having that
  // changes both the manifest and the cluster, if a nearer one changes only one of them.
  std::vector<Fix> nearest() {
    std::ranges::stable_sort(
        fixes_, {}, [](const Fix& fix) { return std::pair(fix.steps.size(), fix.distance()); });
    const auto changes_both = [&](const Fix& fix) {
      return fix.edited != stated_ && fix.changes_cluster();
    };
    std::vector<Fix> kept;
    for (Fix& fix : fixes_) {
      const auto is_better = [&](const Fix& other) {
        const bool is_nearer = other.distance() <= fix.distance();
        const auto is_shared = [&](const Cure::Step& step) {
          return std::ranges::any_of(fix.steps, [&](const Cure::Step& own) {
            return own.text == step.text ||
                   (is_nearer && !own.setting.empty() && own.setting == step.setting);
          });
        };
        return (is_nearer && changes_both(fix) && !changes_both(other)) ||
               std::ranges::all_of(other.steps, is_shared);
      };
      if (kept.size() < kMostFixes && std::ranges::none_of(kept, is_better)) {
        kept.push_back(std::move(fix));
      }
    }
    return kept;
  }

  Scenario& scenario_;
  Cluster& cluster_;
  const Cluster::Trial trial_;
  const Replicas& replicas_;
  const Pod asked_;
  const PodTemplate stated_;
  Replay replay_;
  Neighbours neighbours_;
  bool has_refusals_ = false;
  std::size_t replays_ = 0;
  std::size_t placements_ = 0;
  std::vector<Fix> fixes_;
};

}  // namespace

std::vector<Fix> find_fixes(Scenario& scenario, const Replicas& replicas, PodId asked) {
  if (replicas.pods.empty() || replicas.wanted() > std::ssize(replicas.pods)) return {};
  return FixSearch(scenario, replicas, asked).run();
}

}  // namespace berth::kube
