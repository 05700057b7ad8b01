#include "kube/scheduler/groups/slots.h"

#include <algorithm>

#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

// No node's count goes higher, so that sums stay small.
constexpr std::int32_t kMostSlots = 1 << 20;

// Tells pods apart by their labels only where one of them has a rule that does.
class Onlookers {
 public:
  Onlookers(const Cluster& cluster, std::span<const PodId> pods) : catalog_(cluster.catalog()) {
    absl::flat_hash_set<const PodQuery*> seen;
    const auto add = [&](const auto& term) {
      if (seen.insert(&*term.query).second) queries_.push_back(&*term.query);
    };
    for (const PodId id : pods) {
      const PodSpec& spec = *cluster.pod(id).spec;
      std::ranges::for_each(*spec.pod_affinity, add);
      std::ranges::for_each(spec.spread->hard.list, add);
    }
  }

  std::string matching(const Pod& pod) const {
    std::string marks;
    for (const PodQuery* query : queries_) {
      marks += matches(*query, pod.ns, *pod.labels, catalog_) ? '1' : '0';
    }
    return marks;
  }

 private:
  const Catalog& catalog_;
  std::vector<const PodQuery*> queries_;
};

// Whether an earlier attempt has left the pod devices.
bool has_own_devices(const Cluster& cluster, const Pod& pod) {
  if (pod.spec->resource_claims.empty()) return false;
  return std::ranges::any_of(
      find_claims(cluster.catalog(), pod).claims,
      [](const ResourceClaim* claim) { return claim->allocation && claim->owner; });
}

bool has_own_volume(const Cluster& cluster, const Pod& pod) {
  return std::ranges::any_of(*pod.spec->mounts, [&](const Mount& mount) {
    const Claim* claim =
        mount.kind != Mount::Kind::kClaim ? cluster.catalog().claim_behind(pod, mount) : nullptr;
    return claim != nullptr && (claim->bound || !claim->selected_node.empty());
  });
}

// In the order of their first pods.
template <typename KeyOf>
std::vector<std::vector<PodId>> sort_by_key(std::span<const PodId> pods, KeyOf key_of) {
  absl::flat_hash_map<decltype(key_of(PodId())), std::size_t> positions;
  std::vector<std::vector<PodId>> runs;
  for (const PodId id : pods) {
    const std::size_t position = positions.try_emplace(key_of(id), runs.size()).first->second;
    if (position == runs.size()) runs.emplace_back();
    runs[position].push_back(id);
  }
  return runs;
}

}  // namespace

std::vector<std::vector<PodId>> sort_by_likeness(const Cluster& cluster,
                                                 std::span<const PodId> pods) {
  const Onlookers onlookers(cluster, pods);
  return sort_by_key(pods, [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    const bool is_unique = has_own_devices(cluster, pod) || has_own_volume(cluster, pod);
    return std::tuple(pod.spec, onlookers.matching(pod), pod.priority,
                      is_unique ? index(id) + 1 : 0);
  });
}

std::int64_t Slots::Size::in(Domains::Hosts hosts) const {
  std::int64_t sum = 0;
  for (const HostId host : hosts) sum += slots[index(host)];
  return sum;
}

Slots::Slots(Engine& engine, std::span<const PodId> pods, const HostSet& within,
             const Departures* departures)
    : engine_(engine), cluster_(engine.view().cluster()), departures_(departures) {
  absl::flat_hash_map<PodId, std::int64_t> counts;
  std::vector<PodId> samples;
  for (const std::vector<PodId>& run : sort_by_likeness(cluster_, pods)) {
    counts[samples.emplace_back(run.front())] = std::ssize(run);
  }
  const Onlookers onlookers(cluster_, samples);
  const auto size_of = [&](PodId id) {
    const Pod& pod = cluster_.pod(id);
    const PodSpec& spec = *pod.spec;
    return std::tuple(spec.footprint.requests, spec.host_ports, spec.resource_claims,
                      spec.pod_affinity, spec.scheduler_name, pod.priority, onlookers.matching(pod),
                      has_own_devices(cluster_, pod) ? index(id) + 1 : 0);
  };
  HostSet usable(within.width());
  for (std::vector<PodId>& alike : sort_by_key(samples, size_of)) {
    Size& size = sizes_.emplace_back(Size{std::move(alike)});
    for (const PodId id : size.samples) size.count += counts[id];
    measure(size, within);
    for (const HostId host : within) {
      size.total += size.slots[index(host)];
      if (size.slots[index(host)] != 0) usable.insert(host);
    }
    if (size.total * scarcest().count < scarcest().total * size.count) {
      scarcest_ = sizes_.size() - 1;
    }
  }
  usable_ = list_of(usable);
}

void Slots::measure(Size& size, const HostSet& within) const {
  View& view = engine_.view();
  const Pod& first = cluster_.pod(size.samples.front());
  const Profile& profile = *engine_.config().profile_for(first);
  // A rule that may turn a node down now and take it later says nothing here.
  const auto is_lasting = [&](const Pod& pod, const Plugin& plugin) {
    const Traits traits = plugin.rule->traits(pod);
    switch (plugin.info->depends) {
      case Depends::kOnRoom: return false;
      case Depends::kOnPods: return departures_ == nullptr && !traits.gains_by_arrivals();
      default:
        return departures_ == nullptr || !departures_->free_devices ||
               (plugin.info->points & kReserve) == 0;
    }
  };
  HostSet hosts(within.width());
  for (const PodId id : size.samples) {
    const Pod& pod = cluster_.pod(id);
    HostSet own = within & cluster_.nodes();
    Filtering(profile, pod, view).narrow_by(own, [&](const Plugin& plugin) {
      return is_lasting(pod, plugin);
    });
    hosts |= own;
  }
  size.slots.assign(within.width(), 0);
  for (const HostId host : hosts) size.slots[index(host)] = kMostSlots;
  limit_by_room(first, hosts, size.slots);
  const SetPool::Loan loan(view.sets());
  for (const Plugin* plugin : profile.filters()) {
    if (plugin->info->depends == Depends::kOnPods || is_lasting(first, *plugin)) {
      plugin->rule->limit_replicas(first, view, hosts, size.slots);
    }
  }
}

void Slots::limit_by_room(const Pod& pod, const HostSet& hosts,
                          std::span<std::int32_t> slots) const {
  const RoomRule* rule = engine_.config().profile_for(pod)->room_rule();
  if (rule == nullptr) return;
  const bool is_plain = departures_ == nullptr && !cluster_.any_promised();
  rule->for_each_need(pod.footprint(), [&](const ResourceName& resource, Amount amount) {
    const Demand column = cluster_.ledger().demand(Account::kUsed, resource, amount);
    const bool may_be_waived = cluster_.leaves_to_devices(resource);
    // Neighbours mostly have the same room, and dividing is what takes the time.
    Amount last_free = 0;
    std::int32_t fitting = 0;
    for (const HostId host : hosts) {
      if (may_be_waived && cluster_.leaves_to_devices(resource, host)) continue;
      const Amount capacity = column.capacity[index(host)];
      Amount free = capacity - column.used[index(host)];
      if (!is_plain) free = std::min(saturated(free + more_room(pod, resource, host)), capacity);
      if (std::exchange(last_free, free) != free) {
        fitting = static_cast<std::int32_t>(std::clamp<Amount>(free / amount, 0, kMostSlots));
      }
      slots[index(host)] = std::min(slots[index(host)], fitting);
    }
  });
}

// What would depart, less what is promised to others.
Sum Slots::more_room(const Pod& pod, const ResourceName& resource, HostId host) const {
  Sum more = 0;
  for (const PodId id : cluster_.nominees_on(host)) {
    const Pod& rival = cluster_.pod(id);
    const bool is_own =
        &rival == &pod || (!rival.spec->group.empty() && rival.group_id() == pod.group_id());
    if (rival.priority >= pod.priority && !is_own) more -= share_of(rival, resource);
  }
  if (departures_ == nullptr) return more;
  for (const PodId id : cluster_.pods_on(host)) {
    if (departures_->may_go(id)) more += share_of(cluster_.pod(id), resource);
  }
  return more;
}

std::int64_t Slots::most_in(Domains::Hosts hosts) const {
  std::int64_t most = 0;
  for (const Size& size : sizes_) most += std::min(size.count, size.in(hosts));
  return sizes_.size() == 1 || most == 0 ? most : std::min(most, most_by_totals(hosts));
}

// Pods of different sizes draw on the same room. Of each resource, the most fit if the smallest go
// first.
std::int64_t Slots::most_by_totals(Domains::Hosts hosts) const {
  std::int64_t most = std::numeric_limits<std::int64_t>::max();
  const Pod& pod = cluster_.pod(scarcest().samples.front());
  const Profile& profile = *engine_.config().profile_for(pod);
  profile.for_each_need(cluster_, pod, std::nullopt, [&](const ResourceName& resource, Amount) {
    const Demand column = cluster_.ledger().demand(Account::kUsed, resource, 0);
    Sum free = 0;
    for (const HostId host : hosts) {
      const Amount staying = departures_ != nullptr ? 0 : column.used[index(host)];
      free += std::max<Amount>(column.capacity[index(host)] - staying, 0);
    }
    std::vector<std::pair<Amount, std::int64_t>> asks;
    for (const Size& size : sizes_) {
      const Pod& sample = cluster_.pod(size.samples.front());
      const bool counts = engine_.config().profile_for(sample) == &profile;
      asks.emplace_back(counts ? share_of(sample, resource) : 0,
                        std::min(size.count, size.in(hosts)));
    }
    std::ranges::sort(asks);
    std::int64_t fitting = 0;
    for (const auto& [amount, count] : asks) {
      const std::int64_t taken =
          amount == 0 ? count : saturated(std::min<Sum>(count, free / amount));
      fitting += taken;
      free -= Sum{taken} * amount;
    }
    most = std::min(most, fitting);
  });
  return most;
}

}  // namespace berth::kube
