#include "kube/live/holds.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/log.h"
#include "base/text.h"

namespace berth::kube {

void Holds::learn(const Pod& failed, Timestamp now) {
  const std::optional<KubeletCount> count = KubeletCount::find_in(failed.failure->message);
  const std::optional<HostId> host = cluster_.find_node(failed.node);
  // A kubelet gives a pod its start time even as it rejects it.
  const Timestamp rejected = std::min(failed.started.value_or(now), now);
  if (!host || seconds_between(rejected, now) >= seconds_) return;
  const Timestamp until{static_cast<std::int64_t>(rejected) + seconds_};
  if (!count) return extend_streak(failed, until);

  const ResourceName& resource = count->resource;
  const auto booked = [&](Account account) {
    return cluster_.ledger().get(account, resource, *host);
  };
  const Amount allocatable = booked(Account::kCapacity);
  const auto within = [&](Amount amount) { return std::clamp<Amount>(amount, 0, allocatable); };
  Amounts hold = cluster_.hold_on(*host);
  const Sum visible = Sum{booked(Account::kUsed)} - booked(Account::kAssumed) - hold[resource];
  const Amount free_to_kubelet = within(within(count->capacity) - within(count->used));
  const Amount unexplained = within(saturated(allocatable - visible - free_to_kubelet));
  if (unexplained == 0) return;

  hold.at(resource) = std::max(hold[resource], unexplained);
  Timestamp& end = ends_[failed.node];
  end = std::max(end, until);
  log(LogLevel::kWarning,
      fmt::format("the kubelet of {} rejected {}, counting more than its pods request: holding {} "
                  "until {}",
                  failed.node.str(), failed.full_name(), describe(hold), to_string(end)));
  cluster_.set_hold(*host, std::move(hold));
}

void Holds::extend_streak(const Pod& failed, Timestamp end) {
  const Verdict& verdict = *failed.failure;
  const bool is_rejection = verdict.message.starts_with("Pod was rejected") ||
                            verdict.reason == "TopologyAffinityError" ||
                            verdict.reason == "SMTAlignmentError" ||
                            verdict.reason == "UnexpectedAdmissionError";
  if (!is_rejection) return;
  auto streak = std::ranges::find_if(
      streaks_, [&](const Streak& each) { return each.node == failed.node && each.is_of(failed); });
  if (streak == streaks_.end()) {
    streak =
        streaks_.insert(streak, {failed.node, failed.footprint().requests, failed.footprint().qos});
  }
  streak->reason = verdict.reason;
  streak->end = std::max(streak->end, end);
  if (++streak->pods == 1) return;
  log(LogLevel::kWarning,
      fmt::format(
          "the kubelet of {} has rejected {} like {} with {}: sending it no more of those until {}",
          failed.node.str(), counted(streak->pods, "pod"), failed.full_name(), verdict.reason,
          to_string(streak->end)));
}

Holds::Closure::Closure(Holds& holds, PodId id, Timestamp now) : holds_(holds) {
  if (holds.streaks_.empty()) return;
  Cluster& cluster = holds.cluster_;
  std::span<const PodId> pods = cluster.members_of(cluster.pod(id).group_id());
  if (pods.empty()) pods = {&id, 1};
  std::vector<std::string> clauses;
  for (const Streak& streak : holds.streaks_) {
    const std::optional<HostId> host = cluster.find_node(streak.node);
    const auto is_like = [&](PodId each) { return streak.is_of(cluster.pod(each)); };
    if (!host || !streak.closes(now) || std::ranges::none_of(pods, is_like)) continue;
    Amounts hold = before_.emplace_back(*host, cluster.hold_on(*host)).second;
    hold.at(kPods) = cluster.node(*host).allocatable[kPods];
    cluster.set_hold(*host, std::move(hold));
    clauses.push_back(fmt::format("{} ({} with {}, until {})", streak.node.str(), streak.pods,
                                  streak.reason, to_string(streak.end)));
  }
  if (clauses.empty()) return;
  holds.closure_note_ = fmt::format(
      " berth counts a node as full if its kubelet keeps rejecting pods like this one: {}.",
      list_some(clauses, 3));
}

Holds::Closure::~Closure() {
  for (auto& [host, hold] : std::views::reverse(before_)) {
    holds_.cluster_.set_hold(host, std::move(hold));
  }
  holds_.closure_note_.clear();
}

std::size_t Holds::closed_nodes(Timestamp now) const {
  std::set<Symbol> nodes;
  for (const Streak& streak : streaks_) {
    if (streak.closes(now)) nodes.insert(streak.node);
  }
  return nodes.size();
}

bool Holds::expire(Timestamp now) {
  const Timestamp last = std::exchange(expired_until_, now);
  const bool has_opened = std::ranges::any_of(
      streaks_, [&](const Streak& each) { return each.closes(last) && !each.closes(now); });
  // It is remembered for as long again, so that one more rejection closes the node at once.
  std::erase_if(streaks_, [&](const Streak& each) {
    return seconds_between(each.end, now) >= (each.pods > 1 ? seconds_ : 0);
  });
  const auto has_ended = [&](const auto& entry) {
    const std::optional<HostId> host = cluster_.find_node(entry.first);
    if (host && entry.second <= now) cluster_.set_hold(*host, {});
    return !host || cluster_.hold_on(*host).empty();
  };
  return std::erase_if(ends_, has_ended) != 0 || has_opened;
}

std::optional<Timestamp> Holds::end_of(HostId host) const {
  const auto found = ends_.find(cluster_.node(host).name);
  return found != ends_.end() ? std::optional(found->second) : std::nullopt;
}

std::string Holds::note() const {
  std::vector<std::string> each;
  for (const auto& [node, end] : ends_) {
    if (const std::optional<HostId> host = cluster_.find_node(node)) {
      each.push_back(fmt::format("{} on {} until {}", describe(cluster_.hold_on(*host)), node.str(),
                                 to_string(end)));
    }
  }
  return fmt::format(" berth holds room that a kubelet counts as used but no pod explains: {}.",
                     list_some(each, 3));
}

void Holds::lift() {
  for (const auto& [node, end] : ends_) {
    if (const std::optional<HostId> host = cluster_.find_node(node)) cluster_.set_hold(*host, {});
  }
}

}  // namespace berth::kube
