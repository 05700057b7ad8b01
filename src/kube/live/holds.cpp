#include "kube/live/holds.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"

namespace berth::kube {

void Holds::learn(const Pod& failed, Timestamp now) {
  const std::optional<KubeletCount> count = KubeletCount::find_in(failed.failure->message);
  const std::optional<HostId> host = cluster_.find_node(failed.node);
  // A kubelet gives a pod its start time even as it rejects it.
  const Timestamp rejected = std::min(failed.started.value_or(now), now);
  if (!count || !host || seconds_between(rejected, now) >= seconds_) return;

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
  end = std::max(end, Timestamp{static_cast<std::int64_t>(rejected) + seconds_});
  log(LogLevel::kWarning,
      fmt::format("the kubelet of {} rejected {}, counting more than its pods request: holding {} "
                  "until {}",
                  failed.node.str(), failed.full_name(), describe(hold), to_string(end)));
  cluster_.set_hold(*host, std::move(hold));
}

bool Holds::expire(Timestamp now) {
  const auto has_ended = [&](const auto& entry) {
    const std::optional<HostId> host = cluster_.find_node(entry.first);
    if (host && entry.second <= now) cluster_.set_hold(*host, {});
    return !host || cluster_.hold_on(*host).empty();
  };
  return std::erase_if(ends_, has_ended) != 0;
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
