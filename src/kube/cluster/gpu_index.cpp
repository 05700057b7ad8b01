#include "kube/cluster/gpu_index.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "kube/cluster/device_sieve.h"
#include "kube/cluster/pod_claims.h"

namespace berth::kube {
namespace {

// A plugin that slices GPUs by time may list any number.
constexpr Amount kMostGpusOnNode = 1024;

bool counts_gpus(const ResourceName& resource) {
  return !resource.is_built_in() && resource.str().ends_with("/gpu");
}

double fraction_of(const Quantity& part, const Quantity& whole) {
  return whole.is_zero() ? 0 : kWholeGpu * part.approximate_millis() / whole.approximate_millis();
}

// Of the capacity of which it takes the most.
std::int32_t share_of_gpu(const DeviceOption& option, const Device& device) {
  double most = device.capacities->empty() ? kWholeGpu : 1;
  for (const DeviceCapacity& capacity : *device.capacities) {
    const std::optional<Quantity> share =
        capacity.share_for(find_portion(option.capacity, capacity.name));
    most = std::max(most, fraction_of(share.value_or(capacity.amount), capacity.amount));
  }
  return static_cast<std::int32_t>(std::ceil(std::min<double>(most, kWholeGpu)));
}

std::int32_t left_of_gpu(const DevicePool& pool, const DeviceUnit& unit) {
  const auto is_overlapped = [&](const CounterDraw& draw) {
    return pool.counters[draw.counter].left < draw.amount;
  };
  if (unit.is_taken || !unit.taints.empty() ||
      (!unit.has_shares && std::ranges::any_of(unit.draws, is_overlapped))) {
    return 0;
  }
  double used = 0;
  for (const DeviceCapacity& capacity : *unit.device->capacities) {
    const Quantity* consumed = find_portion(unit.consumed, capacity.name);
    if (consumed != nullptr) used = std::max(used, fraction_of(*consumed, capacity.amount));
  }
  return kWholeGpu - static_cast<std::int32_t>(std::ceil(std::min<double>(used, kWholeGpu)));
}

// Calls visit(pool, shelf, unit) for each of the node's own GPUs, until that returns false.
// Partitions, which have a profile, are parts of those.
template <typename Visit>
void for_each_gpu(DeviceIndex& devices, HostId host, Visit visit) {
  static const Symbol profile("profile");
  for (const PoolOffer& offer : devices.offers_to(host)) {
    for (const DeviceShelf* shelf : offer.shelves) {
      const ResourceSlice& slice = shelf->slice;
      if (!slice.reach || slice.reach->node.empty() ||
          slice.driver.str().find("gpu") == std::string::npos) {
        continue;
      }
      for (const DeviceUnit& unit : shelf->units) {
        const bool is_partition =
            std::ranges::count(unit.device->attributes, profile, &DeviceAttribute::name) != 0;
        if (!is_partition && !visit(*offer.pool, *shelf, unit)) return;
      }
    }
  }
}

}  // namespace

class GpuIndex::State {
 public:
  State(const Cluster& cluster, DeviceIndex& devices)
      : cluster_(cluster), devices_(devices), states_(cluster.ledger().width(), kUnknown) {
    learn_mix();
  }

  // Returns false if it must start afresh.
  bool follow(const Change& change) {
    constexpr std::size_t kFew = 16;
    if (change.is_of<ResourceSlice>() || change.is_of<DeviceClass>() ||
        change.is_of<DeviceTaintRule>()) {
      return false;
    }
    if (change.kind == Change::Kind::kPool) pools_.insert(cluster_.name_in(change));
    if (change.is_of_a_host()) states_[index(change.host)] = kUnknown;
    changes_ += change.kind == Change::Kind::kPod ? 1 : 0;
    return changes_ <= kFew + pods_seen_;
  }

  bool has_outgrown_mix() const {
    const std::size_t pods = cluster_.pods().size();
    return std::max(pods, pods_seen_) - std::min(pods, pods_seen_) > pods_seen_ / 8;
  }

  const GpuMix& mix() const { return mix_; }
  GpuAsk ask_of(const Pod& pod) { return want_of(pod).ask; }

  const GpuRoom& room_on(HostId host) {
    follow_pools();
    return rooms_[state_of(host)].first;
  }

  void cost_of(const GpuAsk& ask, const HostSet& hosts, std::span<double> costs) {
    constexpr std::size_t kMostAsks = 512;
    follow_pools();
    if (rooms_.size() > 4 * states_.size()) forget_rooms();
    if (costs_.size() == kMostAsks) costs_.clear();
    std::vector<double>& known = costs_[ask];
    for (const HostId host : hosts) {
      const std::uint32_t state = state_of(host);
      if (state >= known.size()) known.resize(rooms_.size(), std::nan(""));
      if (std::isnan(known[state])) {
        const auto& [room, waste] = rooms_[state];
        // Of nodes that lose alike, the fullest is best.
        known[state] =
            mix_.waste(room.after(ask)) - waste + static_cast<double>(room.free()) / kWholeGpu;
      }
      costs[index(host)] = known[state];
    }
  }

 private:
  static constexpr std::uint32_t kUnknown = ~std::uint32_t{0};

  // What a pod asks for, and what decides which nodes it may have.
  struct Want {
    GpuAsk ask;
    // One of these two.
    ResourceName resource;
    Interned<DeviceClaimSpec> claim;
    Interned<NodeAffinity> affinity;
    Interned<Tolerations> tolerations;

    BERTH_VALUE(Want, ask, resource, claim, affinity, tolerations)
  };
  // The first of a claim's requests that a GPU can serve.
  struct GpuRequest {
    std::optional<DeviceMatcher> matcher;
    std::int32_t count = 0;
    std::int32_t share = kWholeGpu;
  };

  // The share is that on the first GPU that can serve it.
  const GpuRequest& request_in(const Interned<DeviceClaimSpec>& claim) {
    const auto [entry, is_new] = requests_.try_emplace(claim);
    GpuRequest& found = entry->second;
    for (std::size_t i = 0; is_new && !found.matcher && i < claim->requests.size(); ++i) {
      const DeviceOption& option = claim->requests[i].options.front();
      const auto* of_class = cluster_.catalog().find<DeviceClass>(option.device_class);
      if (of_class == nullptr || option.is_admin) continue;
      const DeviceMatcher matcher(devices_, *of_class, option);
      const auto look = [&](const DevicePool&, const DeviceShelf& shelf, const DeviceUnit& unit) {
        if (matcher.sift(shelf, unit).step != Sifting::Step::kPassed) return true;
        found.matcher = matcher;
        found.count = static_cast<std::int32_t>(std::clamp<std::int64_t>(
            option.count.value_or(std::ssize(shelf.units)), 1, kMostGpusOnNode));
        if (is_shareable(*unit.device, cluster_.features())) {
          found.share = share_of_gpu(option, *unit.device);
        }
        return false;
      };
      for (const HostId host : cluster_.nodes()) {
        if (!found.matcher) for_each_gpu(devices_, host, look);
      }
    }
    return found;
  }

  Want want_of(const Pod& pod) {
    const Amounts& requests = pod.footprint().requests;
    Want want{.ask = {requests[kCpu], requests[kMemory]},
              .affinity = pod.spec->node_affinity,
              .tolerations = pod.spec->tolerations};
    for (const auto& [resource, amount] : requests) {
      if (!counts_gpus(resource)) continue;
      want.resource = resource;
      want.ask.count = static_cast<std::int32_t>(std::min(amount, kMostGpusOnNode));
      return want;
    }
    if (pod.spec->resource_claims.empty()) return want;
    for (const ResourceClaim* claim : find_claims(cluster_.catalog(), pod).claims) {
      const GpuRequest& request = request_in(claim->spec);
      // A waiting pod takes nothing more by a claim that has its devices.
      if (!request.matcher || (claim->allocation && !claim->owner && pod.node.empty())) continue;
      want.claim = claim->spec;
      want.ask.count += request.count;
      want.ask.share = request.share;
    }
    return want;
  }

  void learn_mix() {
    pods_seen_ = cluster_.pods().size();
    absl::flat_hash_map<Want, std::size_t> positions;
    std::vector<std::pair<Want, std::int64_t>> counts;
    std::map<std::int32_t, std::int64_t> shares;
    cluster_.pods().for_each([&](PodId, const Pod& pod) {
      const Want want = pod.is_finished() ? Want() : want_of(pod);
      if (want.ask.count == 0) return;
      if (want.ask.share != kWholeGpu) shares[want.ask.share] += want.ask.count;
      const std::size_t position = positions.try_emplace(want, counts.size()).first->second;
      if (position == counts.size()) counts.emplace_back(want, 0);
      ++counts[position].second;
    });
    std::ranges::stable_sort(counts, std::greater(), [](const auto& each) { return each.second; });
    counts.resize(std::min(counts.size(), GpuMix::kMostShapes));
    std::vector<GpuMix::Shape> shapes;
    for (const auto& [want, pods] : counts) {
      wants_.push_back(want);
      shapes.push_back({want.ask, pods});
    }
    mix_ = GpuMix(std::move(shapes), shares);
  }

  bool suits(const Want& want, HostId host) {
    const Node& node = cluster_.node(host);
    if (!want.affinity->allows(node) || !may_schedule(*want.tolerations, *node.taints)) {
      return false;
    }
    if (want.claim.empty()) {
      return node.allocatable[want.resource] > 0 || cluster_.leaves_to_devices(want.resource, host);
    }
    bool is_served = false;
    for_each_gpu(
        devices_, host, [&](const DevicePool&, const DeviceShelf& shelf, const DeviceUnit& unit) {
          is_served =
              requests_.at(want.claim).matcher->sift(shelf, unit).step == Sifting::Step::kPassed;
          return !is_served;
        });
    return is_served;
  }

  GpuRoom measure(HostId host) {
    const auto free = [&](const ResourceName& resource) {
      return std::max<Amount>(saturated(cluster_.ledger().free(resource, host)), 0);
    };
    GpuRoom room{free(kCpu), free(kMemory)};
    for (const auto& [resource, amount] : cluster_.node(host).allocatable) {
      if (!counts_gpus(resource)) continue;
      for (Amount i = 0; i < std::min(amount, kMostGpusOnNode); ++i) {
        room.left.push_back(i < free(resource) ? kWholeGpu : 0);
      }
    }
    if (room.left.empty()) {
      for_each_gpu(devices_, host,
                   [&](const DevicePool& pool, const DeviceShelf&, const DeviceUnit& unit) {
                     room.left.push_back(left_of_gpu(pool, unit));
                     return true;
                   });
    }
    // All nodes without GPUs are alike.
    if (room.left.empty()) return {};
    for (std::size_t i = 0; i < wants_.size(); ++i) {
      room.suits |= suits(wants_[i], host) ? 1U << i : 0;
    }
    return room;
  }

  std::uint32_t state_of(HostId host) {
    std::uint32_t& state = states_[index(host)];
    if (state != kUnknown) return state;
    const auto [entry, is_new] = numbers_.try_emplace(measure(host), rooms_.size());
    if (is_new) rooms_.emplace_back(entry->first, mix_.waste(entry->first));
    return state = entry->second;
  }

  void follow_pools() {
    if (pools_.empty()) return;
    for (const Name& key : std::exchange(pools_, {})) {
      const DevicePool* pool = devices_.pool(key);
      if (pool == nullptr) continue;
      for (const DeviceShelf& shelf : pool->shelves) {
        const std::optional<HostId> host =
            cluster_.find_node(shelf.slice.reach.value_or(Reach()).node);
        if (host) states_[index(*host)] = kUnknown;
      }
    }
  }

  void forget_rooms() {
    std::ranges::fill(states_, kUnknown);
    rooms_.clear();
    numbers_.clear();
    costs_.clear();
  }

  const Cluster& cluster_;
  DeviceIndex& devices_;
  absl::flat_hash_map<Interned<DeviceClaimSpec>, GpuRequest> requests_;
  GpuMix mix_;
  // One for each of its shapes.
  std::vector<Want> wants_;
  std::size_t pods_seen_ = 0;
  std::size_t changes_ = 0;
  // Nodes with the same room share a number. Each room has its waste beside it.
  std::vector<std::uint32_t> states_;
  std::deque<std::pair<GpuRoom, double>> rooms_;
  absl::flat_hash_map<GpuRoom, std::uint32_t> numbers_;
  // By those numbers. NaN where it is not known yet.
  absl::flat_hash_map<GpuAsk, std::vector<double>> costs_;
  // Those whose use has changed.
  absl::flat_hash_set<Name> pools_;
};

GpuIndex::GpuIndex(const Cluster& cluster, DeviceIndex& devices)
    : cluster_(cluster), devices_(devices) {}
GpuIndex::~GpuIndex() = default;

void GpuIndex::follow(const Change& change) {
  if (state_ && !state_->follow(change)) state_.reset();
}

GpuIndex::State& GpuIndex::state() {
  if (!state_ || state_->has_outgrown_mix()) state_ = std::make_unique<State>(cluster_, devices_);
  return *state_;
}

const GpuMix& GpuIndex::mix() { return state().mix(); }
GpuAsk GpuIndex::ask_of(const Pod& pod) { return state().ask_of(pod); }
const GpuRoom& GpuIndex::room_on(HostId host) { return state().room_on(host); }

void GpuIndex::cost_of(const GpuAsk& ask, const HostSet& hosts, std::span<double> costs) {
  state().cost_of(ask, hosts, costs);
}

}  // namespace berth::kube
