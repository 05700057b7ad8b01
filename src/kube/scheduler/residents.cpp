#include "kube/scheduler/residents.h"

#include <algorithm>

#include "kube/cluster/budgets.h"
#include "kube/cluster/group_standing.h"

namespace berth::kube {

Residents::Tier::Tier(Residents& all, Priority ceiling)
    : all_(all),
      ceiling_(ceiling),
      lists_(all.width_),
      unlisted_(all.view_.cluster().nodes()),
      unsettled_(unlisted_),
      hosts_(all.width_),
      floors_(all.width_),
      block_floors_(blocks_for(all.width_)) {}

std::span<const Resident> Residents::Tier::on(HostId host) {
  if (unlisted_.contains(host)) {
    lists_[index(host)] = all_.list(host, ceiling_);
    unlisted_.erase(host);
  }
  return lists_[index(host)];
}

void Residents::Tier::settle() {
  const NodeLedger& ledger = all_.view_.cluster().ledger();
  for (const HostId host : unsettled_) {
    const std::span<const Resident> pods = on(host);
    changed_.push_back(host);
    hosts_.set(host, !pods.empty());
    floors_[index(host)] = {pods, {ledger.free(kCpu, host), ledger.free(kMemory, host)}};
    for (auto& [resource, column] : kept_) column[index(host)] = kept(resource, host);
  }
  for (std::size_t block = 0; block < block_floors_.size(); ++block) {
    if (unsettled_.words()[block] == 0) continue;
    HarmFloor& least = block_floors_[block] = {};
    for (const HarmFloor& own : std::span(floors_).subspan(block * kBlock, kBlock)) {
      least.lower_to(own);
    }
  }
  unsettled_.clear();
  constexpr std::size_t kMostBounds = std::size_t{1} << 18;
  constexpr std::size_t kMostChangesPerHost = 16;
  if (bounds_.size() * block_floors_.size() > kMostBounds ||
      changed_.size() > kMostChangesPerHost * lists_.size()) {
    bounds_.clear();
    changed_.clear();
  }
}

std::span<HarmBound> Residents::Tier::bounds_for(const Amounts& need) {
  const auto [entry, is_new] = bounds_.try_emplace(need);
  Bounds& bounds = entry->second;
  bounds.blocks.resize(block_floors_.size());
  for (std::size_t i = bounds.seen; !is_new && i < changed_.size(); ++i) {
    bounds.blocks[index(changed_[i]) / kBlock].hosts &= ~HarmBound::bit_of(changed_[i]);
  }
  bounds.seen = changed_.size();
  return bounds.blocks;
}

void Residents::Tier::keep_freeable(const ResourceName& resource, Amount amount, HostSet& hosts) {
  const NodeLedger& ledger = all_.view_.cluster().ledger();
  // A pod may name any number of resources that no node has.
  if (ledger.capacity_ceiling(resource) < amount) return hosts.clear();
  const auto [entry, is_new] = kept_.try_emplace(resource, lists_.size());
  Aligned<Amount>& column = entry->second;
  for (std::size_t row = 0; is_new && row < column.size(); ++row) {
    column[row] = kept(resource, host_at(row));
  }
  kernels().keep_fitting(ledger.demand(Account::kUsed, resource, amount).capacity, column.data(),
                         amount, hosts.words());
}

Amount Residents::Tier::kept(const ResourceName& resource, HostId host) const {
  const NodeLedger& ledger = all_.view_.cluster().ledger();
  Sum used = ledger.get(Account::kCapacity, resource, host) - ledger.free(resource, host);
  for (const Resident& resident : lists_[index(host)]) used -= resident.share_of(resource);
  return saturated(used);
}

Residents::Tier& Residents::below(Priority priority) {
  constexpr std::size_t kMostTiers = 8;
  catch_up();
  // Pods of different priorities share a tier, if no pod's priority lies between theirs.
  const auto& present = view_.cluster().priorities();
  const auto above = present.lower_bound(priority);
  const Priority ceiling = above == present.begin()
                               ? priority
                               : Priority{static_cast<std::int32_t>(std::prev(above)->first) + 1};
  if (tiers_.size() == kMostTiers && !tiers_.contains(ceiling)) tiers_.clear();
  return tiers_.try_emplace(ceiling, *this, ceiling).first->second;
}

void Residents::catch_up() {
  view_.catch_up();
  const Cluster& cluster = view_.cluster();
  const auto changes = cluster.changes_since(std::exchange(revision_, cluster.revision()));
  // A class of devices may waive a need, and so spare victims.
  const auto is_sweeping = [](const Change& change) {
    return (change.is_of<DisruptionBudget>() || change.is_of<PodGroup>() ||
            change.is_of<DeviceClass>()) &&
           change.kind != Change::Kind::kMark;
  };
  const std::size_t width = cluster.ledger().width();
  if (std::exchange(width_, width) != width || !changes ||
      std::ranges::any_of(*changes, is_sweeping)) {
    tiers_.clear();
    reliances_.clear();
    rosters_.assign(width, std::nullopt);
    return;
  }
  for (const Change& change : *changes) {
    if (change.kind == Change::Kind::kPod) refile(change.pod, change.host);
    if (change.is_of_a_host()) touch(change.host);
    if (change.is_of<DisruptionBudget>()) follow_spending(cluster.name_in(change));
  }
}

void Residents::refile(PodId id, HostId host) {
  std::optional<Roster>& roster = rosters_[index(host)];
  if (!roster) return;
  std::erase_if(*roster, [id](const Tenant& each) { return each.resident.id == id; });
  const Cluster& cluster = view_.cluster();
  if (cluster.pods().contains(id) && cluster.host_of(id) == host) add_to(*roster, id);
}

void Residents::add_to(Roster& roster, PodId id) {
  const Pod& pod = view_.cluster().pod(id);
  const Amounts& requests = pod.footprint().requests;
  Tenant tenant{{.priority = pod.priority,
                 .id = id,
                 .age = Resident::age_of(pod),
                 .compute = {requests[kCpu], requests[kMemory]},
                 .requests = &requests,
                 .weight = pods_stopped_with(view_.catalog(), pod)}};
  for (const DisruptionBudget* budget : view_.budgets().of(pod)) {
    if (guards_from_preemption(*budget, pod)) tenant.budgets.push_back(budget);
  }
  const auto place = std::ranges::partition_point(
      roster, [&](const Tenant& each) { return each.resident.outranks(tenant.resident); });
  roster.insert(place, std::move(tenant));
}

void Residents::touch(HostId host) {
  for (auto& [ceiling, tier] : tiers_) {
    tier.unlisted_.insert(host);
    tier.unsettled_.insert(host);
  }
}

void Residents::follow_spending(const Name& budget) {
  const auto found = reliances_.find(view_.catalog().find<DisruptionBudget>(budget));
  if (found == reliances_.end()) return;
  const Reliance& reliance = found->second;
  const std::int64_t allowed = found->first->allowed.value_or(0);
  if (std::min(allowed, reliance.allowed) >= reliance.enough) return;
  for (const HostId host : reliance.hosts) touch(host);
  reliances_.erase(found);
}

std::vector<Resident> Residents::list(HostId host, Priority ceiling) {
  std::optional<Roster>& roster = rosters_[index(host)];
  if (!roster) {
    roster.emplace();
    for (const PodId id : view_.cluster().pods_on(host)) add_to(*roster, id);
  }
  std::vector<Resident> pods;
  pods.reserve(roster->size());
  absl::InlinedVector<const DisruptionBudget*, 32> spent;
  for (const auto& [resident, budgets] : *roster) {
    if (resident.priority >= ceiling) continue;
    bool& breaks_budget = pods.emplace_back(resident).breaks_budget;
    for (const DisruptionBudget* budget : budgets) {
      spent.push_back(budget);
      const std::int64_t evictions = std::ranges::count(spent, budget);
      Reliance& reliance = reliances_[budget];
      reliance.hosts.insert(host);
      reliance.allowed = budget->allowed.value_or(0);
      reliance.enough = std::max(reliance.enough, evictions);
      breaks_budget |= evictions > reliance.allowed;
    }
  }
  std::ranges::stable_partition(pods, &Resident::breaks_budget);
  return pods;
}

}  // namespace berth::kube
