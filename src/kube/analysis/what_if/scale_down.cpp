#include "kube/analysis/what_if/scale_down.h"

#include <algorithm>

#include "kube/cluster/budgets.h"

namespace berth::kube::what_if {

ScaleDownOrder::ScaleDownOrder(const Cluster& cluster, std::span<const PodId> pods)
    : homes_(cluster.ledger().width()), size_(std::ssize(pods)) {
  for (const PodId id : pods) {
    const std::optional<HostId> host = cluster.host_of(id);
    (is_healthy(cluster.pod(id)) ? healthy_ : unhealthy_).push_back({id, host});
    if (host) change_crowd(*host, 1);
  }
  // A pod without a creation time is one that berth has just made.
  const auto expendability = [&](const Member& member) {
    const Pod& pod = cluster.pod(member.id);
    return std::tuple(!member.host, pod.phase == Phase::kPending, !pod.created, pod.created);
  };
  std::ranges::stable_sort(unhealthy_, {}, expendability);
  std::ranges::stable_sort(healthy_, {}, expendability);
  for (std::size_t i = 0; i < healthy_.size(); ++i) {
    homes_[index(*healthy_[i].host)].pods.push_back(i);
  }
}

std::vector<PodId> ScaleDownOrder::take(std::int64_t count) {
  rerank();
  std::vector<PodId> taken;
  for (; size_ > 0 && std::ssize(taken) < count; --size_) {
    const Member member = take_next();
    taken.push_back(member.id);
    if (member.host) change_crowd(*member.host, -1);
  }
  return taken;
}

void ScaleDownOrder::change_crowd(HostId host, std::int64_t change) {
  homes_[index(host)].crowd += change;
  changed_.push_back(host);
}

void ScaleDownOrder::rerank() {
  for (const HostId host : changed_) {
    Home& home = homes_[index(host)];
    if (home.pods.empty() || home.rank == home.crowd) continue;
    ranking_.erase({home.rank, home.pods.back(), host});
    home.rank = home.crowd;
    ranking_.emplace(home.rank, home.pods.back(), host);
  }
  changed_.clear();
}

ScaleDownOrder::Member ScaleDownOrder::take_next() {
  if (!unhealthy_.empty()) {
    const Member member = unhealthy_.back();
    unhealthy_.pop_back();
    return member;
  }
  const auto [rank, position, host] = ranking_.extract(std::prev(ranking_.end())).value();
  std::vector<std::size_t>& pods = homes_[index(host)].pods;
  pods.pop_back();
  if (!pods.empty()) ranking_.emplace(rank, pods.back(), host);
  return healthy_[position];
}

}  // namespace berth::kube::what_if
