#include "kube/live/shadow.h"

#include <algorithm>

#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

using namespace std::chrono_literals;

// A scheduler that has pods to decide or bindings to send is not quiet for so long.
constexpr Clock::duration kSilence = 1s;
constexpr Clock::duration kRemembered = 30s;

Symbol provisioning_node(const Pod& pod, const Catalog& catalog) {
  for (const Mount& mount : *pod.spec->mounts) {
    const Claim* claim = catalog.claim_behind(pod, mount);
    if (claim != nullptr && !claim->bound && !claim->selected_node.empty()) {
      return claim->selected_node;
    }
  }
  if (pod.spec->resource_claims.empty()) return {};
  for (const ResourceClaim* claim : find_claims(catalog, pod).claims) {
    if (claim->readiness != ResourceClaim::Readiness::kWaiting || !claim->is_reserved_for(pod)) {
      continue;
    }
    for (const NodeTerm& term : *claim->allocation->nodes) {
      for (const Requirement& name : term.names.requirements) {
        if (name.op == Operator::kIn && name.values.size() == 1) return name.values.front();
      }
    }
  }
  return {};
}

}  // namespace

Shadow::Shadow(const Rules& rules, Percentages percentages, const std::string& decision_log,
               Meters& meters, ShadowSummary& summary)
    : percentages_(std::move(percentages)),
      meters_(meters),
      summary_(summary),
      history_(rules.features),
      engine_(history_.books(), rules.config),
      journal_(history_.books(), decision_log) {}

Clock::time_point Shadow::stamp(Clock::time_point now) {
  return last_news_ = std::max(now, last_news_ + Clock::duration(1));
}

void Shadow::see(const Update& update, Clock::time_point now) {
  if (std::holds_alternative<Pod>(update.object)) return see_pod(update, stamp(now));
  history_.add(update, stamp(now));
}

void Shadow::see_pod(Update update, Clock::time_point time) {
  Pod& pod = std::get<Pod>(update.object);
  auto found = waiting_.find({pod.ns, Symbol(pod.name)});
  const bool is_known = found != waiting_.end() && !update.gone && found->second.pod.uid == pod.uid;
  const bool has_failed =
      is_known && !update.unscheduled.empty() && update.unscheduled != found->second.unscheduled;
  std::optional<Attempt> attempt;
  if (has_failed || (is_known && !pod.node.empty())) {
    attempt = conclude(found->second, time);
    outcomes_.push_back({found->second, *attempt, pod.node, update.unscheduled});
    found->second.since = time - History::kLag;
    found->second.assumed_on = {};
    summary_.expect();
  }
  if (is_known && pod.is_waiting()) {
    Waiting& waiting = found->second;
    if (!waiting.pod.spec->gates.empty()) {
      waiting.since = time;
    } else if (waiting.pod.spec != pod.spec || waiting.pod.labels != pod.labels) {
      waiting.changed = time;
    }
    // It may have been held for so long that it was dropped from the line.
    if (waiting.pod.made_claims != pod.made_claims && update.unscheduled.empty()) {
      line_.emplace(waiting.arrived, &waiting.pod);
    }
    waiting.pod = pod;
    waiting.unscheduled = update.unscheduled;
    pod.node = waiting.assumed_on;
  } else {
    if (found != waiting_.end()) {
      line_.erase(found->second.arrived);
      waiting_.erase(found);
    }
    admit(update, time);
  }
  history_.add(std::move(update), time, attempt);
}

void Shadow::admit(const Update& update, Clock::time_point time) {
  const Pod& pod = std::get<Pod>(update.object);
  if (update.gone || !pod.is_waiting() || engine_.config().profile_for(pod) == nullptr) return;
  const Waiting& waiting =
      waiting_[{pod.ns, Symbol(pod.name)}] = {pod, update.unscheduled, time, time};
  if (update.unscheduled.empty() && pod.spec->gates.empty()) line_.emplace(time, &waiting.pod);
}

Attempt Shadow::conclude(Waiting& waiting, Clock::time_point time) {
  // If the very first outcome is not prompt, the scheduler may only just have started. It then has
  // the pods in the order of a list.
  constexpr Clock::duration kPrompt = 100ms;
  if (last_outcome_ == Clock::time_point() && !line_.empty() &&
      time - line_.begin()->first > kPrompt) {
    line_.clear();
  }
  if (time - std::exchange(last_outcome_, time) > kSilence) busy_since_ = time;
  const bool has_claims = !waiting.pod.spec->resource_claims.empty();
  const bool was_in_line = line_.erase(waiting.arrived) != 0 && !has_claims;
  // Only volumes and devices hold a binding up through a silence.
  const bool may_be_old = was_in_line || has_claims || !waiting.pod.spec->mounts.empty();
  return {.scheduler = waiting.pod.spec->scheduler_name,
          .priority = waiting.pod.priority,
          .arrived = waiting.arrived,
          .earliest = may_be_old ? waiting.since : std::max(waiting.since, busy_since_ - kSilence),
          .landed = time,
          .was_in_line = was_in_line};
}

void Shadow::start_afresh(Clock::time_point now) {
  line_.clear();
  for (auto& [name, waiting] : waiting_) waiting.since = {};
  listed_at_ = stamp(now);
  if (outcomes_.empty()) history_.forget(listed_at_);
}

void Shadow::review(const Catalog& current, Clock::time_point now) {
  for (auto& [name, waiting] : waiting_) {
    const Symbol node = provisioning_node(waiting.pod, current);
    if (node.empty() || std::exchange(waiting.assumed_on, node) == node) continue;
    Pod assumed = waiting.pod;
    assumed.node = node;
    const Clock::time_point time = stamp(now);
    history_.add({std::move(assumed)}, time, conclude(waiting, time));
  }
  // It may have been restarted, and then has the pods in the order of a list.
  if (!line_.empty() && now - std::max(last_outcome_, line_.begin()->first) > kSilence) {
    line_.clear();
  }
  line_.erase(line_.begin(), line_.lower_bound(now - kRemembered));
  const Clock::time_point oldest = outcomes_.empty() ? now : outcomes_.front().attempt.landed;
  history_.forget(oldest - kRemembered);
}

bool Shadow::judge_next(Clock::time_point now) {
  constexpr Clock::duration kLongestWait = 10s;
  constexpr std::size_t kMostStates = 256;
  if (outcomes_.empty()) return false;
  const Outcome& next = outcomes_.front();
  const Clock::duration age = now - next.attempt.landed;
  if (age < kWait || (age < kLongestWait && has_straggler(next.attempt))) return false;
  // It must not fall ever further behind.
  judge(next, age < kRemembered ? kMostStates : 1);
  outcomes_.pop_front();
  return true;
}

// Whether a pod that was decided earlier has yet to show where it went.
bool Shadow::has_straggler(const Attempt& attempt) const {
  return std::any_of(line_.begin(), line_.lower_bound(attempt.arrived), [&](const auto& entry) {
    const Pod& pod = *entry.second;
    return pod.priority >= attempt.priority && pod.spec->scheduler_name == attempt.scheduler;
  });
}

void Shadow::judge(const Outcome& outcome, std::size_t most_states) {
  using enum Opinion::Kind;
  const Pod& pod = outcome.before.pod;
  const Profile* profile = engine_.config().profile_for(pod);
  auto stated = percentages_.find(profile != nullptr ? profile->name() : "");
  if (stated == percentages_.end()) stated = percentages_.find("");
  const std::int64_t percentage = stated != percentages_.end() ? stated->second : 0;

  History::Replay replay(history_, pod, outcome.attempt);
  Examination examination;
  const auto opinion_in = [&](const History::Replay::State& state) {
    replay.enter(state);
    examination = engine_.examine(replay.pod(), Journal::kListed);
    return opinion_of(history_.books(), examination, outcome.node, percentage);
  };
  History::Replay::State mildest = replay.likeliest();
  Opinion opinion = opinion_in(mildest);
  if (outcome.node.empty() && outcome.unscheduled->reason != "Unschedulable") {
    opinion = {kUnknown, "", "The scheduler's attempt ended in an error."};
  } else if (opinion.kind > kSampled && examination.profile != nullptr) {
    for (const History::Replay::State& state : replay.states(most_states)) {
      const Opinion::Kind kind = opinion_in(state).kind;
      if (kind < opinion.kind) std::tie(mildest, opinion.kind) = std::tie(state, kind);
      if (kind <= kSampled) break;
    }
    opinion = opinion_in(mildest);
  }
  // An extender may take nodes away and reorder them, but adds none.
  if (opinion.is_disagreement() && opinion.kind != kRefuses &&
      engine_.config().has_extender_for(pod)) {
    opinion = {kUnknown, "", "An extender has a say, and a shadow does not call it."};
  }
  if (opinion.is_disagreement() && opinion.kind != kRefuses &&
      history_.books().catalog().rules_of(pod) != nullptr) {
    opinion = {kUnknown, "", "It is in a group, and a shadow judges pods one by one."};
  }
  if (!device_gap_.empty() && asks_for_devices(history_.books(), pod)) {
    opinion = {kUnknown, "", "It needs devices, but " + device_gap_};
  }
  if (opinion.is_disagreement()) {
    const std::string doubt = doubt_about(outcome, replay.has_at_most(most_states));
    if (!doubt.empty()) opinion = {kUnknown, "", doubt};
  }

  const Journal::Observed observed{outcome.node, outcome.unscheduled->message, examination,
                                   opinion};
  journal_.record(pod, examination.decision, &observed);
  if (!outcome.node.empty()) {
    meters_.shadowed({{"opinion", std::string(to_string(opinion.kind))}}, 1);
  }
  summary_.add(pod.full_name(), opinion);
}

// Why the scheduler may have decided on other books than those that were tried. Empty if not.
std::string Shadow::doubt_about(const Outcome& outcome, bool has_tried_all) const {
  const Attempt& attempt = outcome.attempt;
  if (attempt.earliest < listed_at_ || !history_.reaches_back_to(attempt.earliest)) {
    return "It may have been decided before the changes that berth remembers.";
  }
  if (outcome.unscheduled->message.find("in the process of being allocated") != std::string::npos) {
    return "The scheduler was still writing a claim that the pod shares.";
  }
  if (outcome.before.changed >= attempt.earliest) return "The pod changed while it was decided.";
  if (has_straggler(attempt)) return "A pod that was decided before it has not been bound yet.";
  return has_tried_all ? "" : "Too much changed meanwhile to tell what the scheduler saw.";
}

}  // namespace berth::kube
