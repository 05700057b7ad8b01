#include "kube/scheduler/harm_search.h"

#include <algorithm>

namespace berth::kube {

HarmSearch::HarmSearch(const NodeLedger& ledger, const Verdicts& verdicts, Residents::Tier& lesser)
    : ledger_(ledger), lesser_(lesser) {
  for (const Rejection& rejection : verdicts.rejections) {
    const Reason& reason = rejection.reason;
    if (!reason.lacks_room()) continue;
    need_.at(reason.resource) = reason.amount;
    if (reason.resource.is_compute()) {
      compute_[index(reason.resource)] = reason.amount;
    } else {
      other_shortages_.push_back(&rejection);
    }
  }
}

// Where victims have many sizes and ages, floors rule out little. So what the search finds is kept
// for the next pod with this need.
void HarmSearch::consider_by_sums(const HostSet& hosts) {
  const std::span<HarmBound> bounds = lesser_.bounds_for(need_);
  for (std::size_t block = 0; block < bounds.size(); ++block) {
    HarmBound& bound = bounds[block];
    const std::uint64_t asked = hosts.words()[block];
    if ((asked & bound.hosts) != 0 && may_win(bound.least, host_at(block * kBlock))) bound = {};
    for_each_floor(block, asked & ~bound.hosts, [&](HostId host, Harm harm) {
      if (may_win(harm, host)) {
        harm = by_sums(host);
        consider(harm, host);
      }
      bound.include(host, harm);
    });
  }
}

// What a trial would find. Pods are taken back for as long as those after them hold enough, so only
// the last few matter.
Harm HarmSearch::by_sums(HostId host) const {
  const std::span<const Resident> pods = lesser_.on(host);
  // What the node would have free beyond the pod's needs.
  Sum cpu = compute_[0] != 0 ? ledger_.free(kCpu, host) - compute_[0] : 0;
  Sum memory = compute_[1] != 0 ? ledger_.free(kMemory, host) - compute_[1] : 0;
  absl::InlinedVector<std::pair<const ResourceName*, Sum>, 2> others;
  for (const Rejection* shortage : other_shortages_) {
    const Reason& reason = shortage->reason;
    if (!shortage->hosts.contains(host)) continue;
    others.emplace_back(&reason.resource, ledger_.free(reason.resource, host) - reason.amount);
  }
  const auto is_short = [&] {
    return cpu < 0 || memory < 0 ||
           std::ranges::any_of(others, [](const auto& each) { return each.second < 0; });
  };
  const auto give = [&](const Resident& pod, Sum sign) {
    cpu += sign * pod.compute[0];
    memory += sign * pod.compute[1];
    for (auto& [resource, amount] : others) amount += sign * pod.share_of(*resource);
  };
  std::size_t last = 0;
  while (is_short()) give(pods[pods.size() - ++last], 1);
  return choose_victims(pods.last(last), [&](const Resident& pod) {
    give(pod, -1);
    if (!is_short()) return true;
    give(pod, 1);
    return false;
  });
}

}  // namespace berth::kube
