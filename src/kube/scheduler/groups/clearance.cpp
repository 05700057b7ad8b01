#include "kube/scheduler/groups/clearance.h"

#include <algorithm>
#include <deque>
#include <map>

#include "kube/admission/device_claims.h"
#include "kube/cluster/budget_index.h"
#include "kube/cluster/budgets.h"
#include "kube/cluster/pod_claims.h"
#include "kube/scheduler/groups/gang_search.h"
#include "kube/scheduler/harm.h"

namespace berth::kube {
namespace {

// Less is better.
struct Toll {
  std::int64_t broken_budgets = 0;
  Priority highest{std::numeric_limits<std::int32_t>::min()};
  double pods = 0;

  void add(const Toll& more) {
    broken_budgets += more.broken_budgets;
    highest = std::max(highest, more.highest);
    pods += more.pods;
  }
  auto operator<=>(const Toll&) const = default;
};

// Pods that go together.
struct Departer {
  std::vector<PodId> pods;
  Toll toll;
};
using Departers = std::vector<const Departer*>;

class Clearer {
 public:
  Clearer(Cluster& cluster, Engine& engine, const Gang& gang, const Departures& departures,
          Weighing weighing)
      : cluster_(cluster),
        engine_(engine),
        gang_(gang),
        departures_(departures),
        weighing_(weighing),
        budgets_(cluster.catalog()),
        after_(engine, gang.whole.waiting, cluster.nodes(), &departures),
        scarce_(cluster.pod(after_.scarcest().samples.front())),
        before_(engine, after_.scarcest().samples, cluster.nodes()) {}

  std::optional<Clearance> run() {
    // The estimates are good, so few domains are worth working out once one has succeeded.
    constexpr int kMostRivals = 3;
    const Domains domains = open_domains(engine_.view(), gang_.whole, after_.usable());
    std::vector<Prospect> prospects;
    for (std::size_t i = 0; i < domains.size(); ++i) {
      if (after_.most_in(domains[i]) >= gang_.whole.need) prospects.push_back(survey(domains[i]));
    }
    std::ranges::stable_sort(prospects, {}, &Prospect::estimate);
    std::optional<Way> best;
    int rivals = 0;
    for (const Prospect& prospect : prospects) {
      if (best && (++rivals > kMostRivals || prospect.estimate >= toll_of(best->gone))) break;
      std::optional<Way> way = clear(prospect);
      if (way && (!best || toll_of(way->gone) < toll_of(best->gone))) best = std::move(way);
    }
    if (!best) return std::nullopt;
    Clearance result{std::move(best->placements)};
    for (const Departer* each : best->gone) {
      std::ranges::copy(each->pods, std::back_inserter(result.gone));
    }
    return result;
  }

 private:
  // What clearing one node gains, and the toll for each slot of that.
  struct Yield {
    HostId host;
    std::int64_t gain = 0;
    Toll toll;
  };
  struct Prospect {
    HostSet hosts;
    // The best first, and how many of them should do.
    std::vector<Yield> yields;
    std::size_t enough = 0;
    Toll estimate;
  };
  struct Way {
    std::vector<Placement> placements;
    Departers gone;
  };

  Toll toll_of(const Pod& pod) {
    if (pod.is_terminating()) return {};
    Toll toll{.pods = 1};
    if (weighing_ == Weighing::kByNumber) return toll;
    toll.highest = pod.priority;
    toll.pods = pods_stopped_with(cluster_.catalog(), pod);
    for (const DisruptionBudget* budget : budgets_.of(pod)) {
      if (guards_from_preemption(*budget, pod) && budget->allowed.value_or(0) <= 0) {
        toll.broken_budgets = 1;
      }
    }
    return toll;
  }

  // A budget that allows some evictions is broken by those that are too many.
  Toll toll_of(const Departers& gone) {
    Toll sum;
    std::map<const DisruptionBudget*, std::int64_t> spent;
    for (const Departer* each : gone) {
      sum.add(each->toll);
      for (const PodId id : each->pods) {
        const Pod& pod = cluster_.pod(id);
        if (weighing_ == Weighing::kByNumber || pod.is_terminating()) continue;
        for (const DisruptionBudget* budget : budgets_.of(pod)) {
          const std::int64_t allowed = budget->allowed.value_or(0);
          if (allowed > 0 && guards_from_preemption(*budget, pod) && ++spent[budget] > allowed) {
            ++sum.broken_budgets;
          }
        }
      }
    }
    return sum;
  }

  const Departer* departer_of(PodId id) {
    if (const auto known = departer_of_.find(id); known != departer_of_.end()) return known->second;
    Departer& made = departers_.emplace_back(Departer{{id}});
    if (weighing_ == Weighing::kAsPreemption) {
      made.pods = with_whole_groups(cluster_, {id}, gang_.priority);
    }
    for (const PodId each : made.pods) {
      made.toll.add(toll_of(cluster_.pod(each)));
      departer_of_[each] = &made;
    }
    if (made.pods.size() > 1) made.toll.pods = static_cast<double>(made.pods.size());
    return &made;
  }

  // Of equals, the older pod is the more important.
  void sort_by_importance(Departers& list) const {
    std::ranges::sort(list, std::greater(), [&](const Departer* each) {
      const PodId first = each->pods.front();
      return std::tuple(each->toll, Resident::age_of(cluster_.pod(first)), first);
    });
    list.erase(std::unique(list.begin(), list.end()), list.end());
  }

  void add_departers(HostId host, Departers& list) {
    for (const PodId id : cluster_.pods_on(host)) {
      if (departures_.may_go(id)) list.push_back(departer_of(id));
    }
  }

  // By sums, for the scarcest members. A pod that holds devices is taken to be in their way.
  Toll toll_to_fit(HostId host, const Departers& list, std::int64_t members) {
    const auto held = [&](const Departer* each, const ResourceName& resource) {
      Sum sum = 0;
      for (const PodId id : each->pods) {
        if (cluster_.host_of(id) == host) sum += share_of(cluster_.pod(id), resource);
      }
      return sum;
    };
    std::vector<std::pair<ResourceName, Sum>> spare;
    engine_.config().profile_for(scarce_)->for_each_need(
        cluster_, scarce_, host, [&](const ResourceName& resource, Amount amount) {
          Sum free = cluster_.ledger().free(resource, host) - Sum{amount} * members;
          for (const Departer* each : list) free += held(each, resource);
          spare.emplace_back(resource, free);
        });
    const bool minds_devices = departures_.free_devices && asks_for_devices(cluster_, scarce_);
    Toll toll;
    for (const Departer* each : list) {
      const auto has_room = [&](const auto& left) { return held(each, left.first) <= left.second; };
      const bool holds_devices =
          minds_devices && asks_for_devices(cluster_, cluster_.pod(each->pods.front()));
      if (holds_devices || !std::ranges::all_of(spare, has_room)) {
        toll.add(each->toll);
        continue;
      }
      for (auto& [resource, left] : spare) left -= held(each, resource);
    }
    return toll;
  }

  Prospect survey(Domains::Hosts domain) {
    Prospect prospect{set_of(domain, cluster_.ledger().width())};
    const std::int64_t needed = std::min(gang_.whole.need, after_.scarcest().count);
    const std::int64_t deficit = std::max<std::int64_t>(needed - before_.scarcest().in(domain), 1);
    for (const HostId host : domain) {
      Departers list;
      add_departers(host, list);
      if (list.empty()) continue;
      sort_by_importance(list);
      const std::int64_t now = before_.scarcest().slots[index(host)];
      Yield& yield = prospect.yields.emplace_back(Yield{
          host, std::clamp<std::int64_t>(after_.scarcest().slots[index(host)] - now, 0, deficit)});
      yield.toll = toll_to_fit(host, list, now + yield.gain);
      const bool is_free =
          std::ranges::any_of(list, [](const Departer* each) { return each->toll.pods == 0; });
      // Something else than room is in the way, and the sums cannot tell what.
      if (yield.toll.pods == 0 && !is_free) yield.toll = list.back()->toll;
      yield.toll.pods /= static_cast<double>(std::max<std::int64_t>(yield.gain, 1));
    }
    std::ranges::stable_sort(prospect.yields, {}, [](const Yield& yield) {
      return std::pair(yield.gain == 0, yield.toll);
    });
    for (std::int64_t gained = 0; gained < deficit && prospect.enough < prospect.yields.size();) {
      const Yield& yield = prospect.yields[prospect.enough++];
      Toll toll = yield.toll;
      toll.pods *= static_cast<double>(
          std::clamp<std::int64_t>(deficit - gained, 1, std::max<std::int64_t>(yield.gain, 1)));
      prospect.estimate.add(toll);
      gained += yield.gain;
    }
    return prospect;
  }

  void remove(PodId id) {
    if (departures_.free_devices) release_claims(cluster_, cluster_.pod(id), /*is_gone=*/true);
    cluster_.update(id, [](Pod& pod) { pod.phase = Phase::kFailed; });
  }

  GangSearch search_without(const Departers& gone, const HostSet& within) {
    const Cluster::Trial trial(cluster_);
    for (const Departer* each : gone) {
      for (const PodId id : each->pods) remove(id);
    }
    return search_gang(cluster_, engine_, gang_, Extent::kNeeded, {.within = &within});
  }

  // With `only`, it looks at those hosts alone.
  bool holds_without(const Departers& gone, std::span<const Placement> placements,
                     const HostSet* only) {
    const auto counts = [&](HostId host) { return only == nullptr || only->contains(host); };
    std::vector<Placement> own;
    std::ranges::copy_if(placements, std::back_inserter(own),
                         [&](const Placement& each) { return counts(each.host); });
    const Cluster::Trial trial(cluster_);
    for (const Departer* each : gone) {
      for (const PodId id : each->pods) {
        if (counts(*cluster_.host_of(id))) remove(id);
      }
    }
    Plan plan(own);
    return own.empty() || commit(cluster_, engine_, plan);
  }

  // Takes back each that leaves the placements standing. `by_host` is much quicker, and overlooks
  // the rules that reach from one node to another.
  Departers reprieve(Departers gone, std::span<const Placement> placements, bool by_host) {
    const HostSet seats = hosts_of(placements);
    const auto hosts_under = [&](const Departer* each) {
      HostSet hosts(seats.width());
      for (const PodId id : each->pods) hosts.insert(*cluster_.host_of(id));
      return hosts;
    };
    Departers in_the_way = gone;
    std::erase_if(in_the_way,
                  [&](const Departer* each) { return !hosts_under(each).intersects(seats); });
    if (by_host || holds_without(in_the_way, placements, nullptr)) gone = std::move(in_the_way);
    for (const Departer* each : Departers(gone)) {
      Departers fewer = gone;
      std::erase(fewer, each);
      const HostSet hosts = hosts_under(each);
      if (holds_without(fewer, placements, by_host ? &hosts : nullptr)) gone = std::move(fewer);
    }
    return gone;
  }

  HostSet hosts_of(std::span<const Placement> placements) const {
    HostSet hosts(cluster_.ledger().width());
    for (const Placement& each : placements) hosts.insert(each.host);
    return hosts;
  }

  std::optional<Way> clear(const Prospect& prospect) {
    Way way;
    for (std::size_t count = prospect.enough, cleared = 0; way.placements.empty();
         count = 2 * count + 1) {
      if (cleared == prospect.yields.size()) return std::nullopt;
      for (; cleared < std::min(count, prospect.yields.size()); ++cleared) {
        add_departers(prospect.yields[cleared].host, way.gone);
      }
      sort_by_importance(way.gone);
      way.placements = search_without(way.gone, prospect.hosts).placements;
    }
    const auto needs_company = [&](const Placement& each) {
      const Pod& pod = cluster_.pod(each.pod);
      return engine_.config().profile_for(pod)->traits(cluster_, pod).gains_by_arrivals();
    };
    const bool by_host = std::ranges::none_of(way.placements, needs_company);
    Departers fewer = reprieve(way.gone, way.placements, by_host);
    if (by_host && !holds_without(fewer, way.placements, nullptr)) {
      fewer = reprieve(way.gone, way.placements, false);
    }
    way.gone = std::move(fewer);
    search_again(way, prospect.hosts);
    return way;
  }

  // The members may fit in another way without one of those that are left.
  void search_again(Way& way, const HostSet& within) {
    constexpr std::size_t kMostSearches = 64;
    if (way.gone.size() > kMostSearches) return;
    for (const Departer* each : Departers(way.gone)) {
      Departers fewer = way.gone;
      std::erase(fewer, each);
      if (GangSearch found = search_without(fewer, within)) {
        way = {std::move(found.placements), std::move(fewer)};
      }
    }
  }

  Cluster& cluster_;
  Engine& engine_;
  const Gang& gang_;
  const Departures& departures_;
  Weighing weighing_;
  BudgetIndex budgets_;
  // The room with all gone that may go, and that of the scarcest members as things are.
  Slots after_;
  const Pod scarce_;
  Slots before_;
  std::deque<Departer> departers_;
  absl::flat_hash_map<PodId, const Departer*> departer_of_;
};

}  // namespace

std::optional<Clearance> find_clearance(Cluster& cluster, Engine& engine, const Gang& gang,
                                        const Departures& departures, Weighing weighing) {
  const Cluster::Trial trial(cluster);
  withdraw_nominations(cluster, gang.whole.waiting);
  const auto may_go = [&](PodId id) {
    const Pod& pod = cluster.pod(id);
    const bool is_member = pod.spec->group->key == gang.id.name && pod.ns == gang.id.ns;
    return (!is_member || pod.is_terminating()) && departures.may_go(id);
  };
  const Departures others{may_go, departures.free_devices};
  return Clearer(cluster, engine, gang, others, weighing).run();
}

}  // namespace berth::kube
