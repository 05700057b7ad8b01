#include "kube/scheduler/groups/seating.h"

#include <algorithm>
#include <ranges>

#include "kube/scheduler/groups/slots.h"

namespace berth::kube {
namespace {

class Seating {
 public:
  Seating(SearchState& state, std::span<const Gang::Role> roles, std::int64_t need,
          const HostSet& hosts)
      : state_(state), cluster_(state.cluster), hosts_(hosts), lacking_(need) {
    std::vector<PodId> all;
    absl::flat_hash_map<PodId, std::size_t> role_of;
    for (const Gang::Role& role : roles) {
      for (const PodId id : role.waiting) role_of[all.emplace_back(id)] = role_lacks_.size();
      role_lacks_.push_back(role.need);
    }
    if (need == std::ssize(all)) {
      for (std::size_t i = 0; i < roles.size(); ++i) role_lacks_[i] = std::ssize(roles[i].waiting);
    }
    for (const std::vector<PodId>& alike : sort_by_likeness(cluster_, all)) {
      const Pod& pod = cluster_.pod(alike.front());
      const Traits traits = state.engine.config().profile_for(pod)->traits(cluster_, pod);
      is_entangled_ |= traits.reaches_other_nodes;
      for (const PodId id : alike) {
        if (id == alike.front() || role_of[id] != runs_.back().role) {
          runs_.push_back({role_of[id], traits});
        }
        runs_.back().pods.push_back(id);
      }
    }
    if (runs_.size() > 1) put_hardest_first();
  }

  bool solve() {
    const auto lacks = std::pair(lacking_, role_lacks_);
    if (state_.attempt([&] { return take_best_nodes(); })) return true;
    if (is_order_moot()) return false;
    std::tie(lacking_, role_lacks_) = lacks;
    for (Run& run : runs_) run.placed = 0;
    return descend(0, hosts_);
  }

 private:
  // Members of one role that fare alike. They are placed in order.
  struct Run {
    std::size_t role;
    Traits traits;
    std::vector<PodId> pods;
    std::size_t placed = 0;
    // How many of them the hosts had room for at the start.
    std::int64_t room = 0;

    std::span<const PodId> left() const { return std::span(pods).subspan(placed); }
  };

  void put_hardest_first() {
    for (Run& run : runs_) {
      run.room = Slots(state_.engine, run.left().first(1), hosts_).scarcest().total;
    }
    std::ranges::stable_sort(
        runs_, {}, [](const Run& run) { return std::pair(run.traits.needs_company, run.room); });
  }

  // Like pods that take only their own share of a node fill the hosts in any order.
  bool is_order_moot() const {
    const Run& run = runs_.front();
    const PodSpec& spec = *cluster_.pod(run.pods.front()).spec;
    const auto is_shared_volume = [](const Mount& mount) {
      return mount.kind == Mount::Kind::kClaim;
    };
    const auto is_shared_claim = [](const PodClaim& claim) { return !claim.claim.empty(); };
    const auto is_wide = [](const AffinityTerm& term) {
      return term.kind != AffinityTerm::Kind::kPreferred && term.topology_key != kHostnameLabel;
    };
    return runs_.size() == 1 && !run.traits.gains_by_arrivals() &&
           std::ranges::none_of(*spec.mounts, is_shared_volume) &&
           std::ranges::none_of(*spec.resource_claims, is_shared_claim) &&
           std::ranges::none_of(*spec.pod_affinity, is_wide);
  }

  bool is_done() const {
    return lacking_ <= 0 &&
           std::ranges::all_of(role_lacks_, [](std::int64_t lack) { return lack <= 0; });
  }

  void count(Run& run, std::int64_t placed) {
    run.placed += placed;
    lacking_ -= placed;
    role_lacks_[run.role] -= placed;
  }

  // A member that fits nowhere may only lack the company of a later one, so it has another turn.
  bool take_best_nodes() {
    const auto place_while = [&](Run& run, const std::int64_t& lack) {
      while (lack > 0 && !run.left().empty() && state_.place(run.left().front(), hosts_)) {
        count(run, 1);
      }
    };
    for (std::int64_t before = lacking_ + 1; std::exchange(before, lacking_) != lacking_;) {
      for (Run& run : runs_) place_while(run, role_lacks_[run.role]);
      for (Run& run : std::views::reverse(runs_)) place_while(run, lacking_);
      if (is_done() || !is_entangled_) break;
    }
    return is_done();
  }

  // Whether the runs from `first` on could make up what is lacking. `room` has one for each.
  bool is_within_reach(std::size_t first, std::span<const std::int64_t> room) const {
    std::vector<std::int64_t> lacks = role_lacks_;
    std::int64_t lacking = lacking_;
    for (std::size_t i = first; i < runs_.size(); ++i) {
      const std::int64_t most = std::min(room[i - first], std::ssize(runs_[i].left()));
      lacks[runs_[i].role] -= most;
      lacking -= most;
    }
    return lacking <= 0 && std::ranges::all_of(lacks, [](std::int64_t lack) { return lack <= 0; });
  }

  // Places the next member of a run on each of the `allowed` hosts in turn, the tightest first. A
  // host that has failed gets no further member of the run, since its members are alike.
  bool descend(std::size_t position, HostSet allowed) {
    if (is_done()) return true;
    if (position == runs_.size()) return false;
    Run& run = runs_[position];
    if (run.left().empty()) return descend(position + 1, hosts_);
    constexpr std::size_t kSetUp = 100;
    const std::size_t cost = kSetUp + hosts_.size() + hosts_.width() / 8;
    if (!state_.effort.spend((runs_.size() - position) * cost)) return false;

    std::vector<Slots> slots;
    std::vector<std::int64_t> room;
    for (std::size_t i = position; i < runs_.size(); ++i) {
      slots.emplace_back(state_.engine, runs_[i].left().first(1), i == position ? allowed : hosts_);
      room.push_back(slots.back().scarcest().total);
    }
    const PodId id = run.left().front();
    const std::vector<std::int32_t>& own = slots.front().scarcest().slots;
    std::vector<HostId> options = slots.front().usable();
    std::ranges::stable_sort(options, {}, [&](HostId host) { return own[index(host)]; });
    absl::flat_hash_set<std::vector<Amount>> tried;
    for (const HostId host : options) {
      if (!is_within_reach(position, room) || !state_.effort.spend(kSetUp)) return false;
      const bool is_new = is_entangled_ || cluster_.promised().contains(host) ||
                          tried.insert(signature(host, position, slots)).second;
      if (is_new && try_on(id, host, position, allowed)) return true;
      // It may take one once it has the company that it needs, or the spread allows it.
      if (run.traits.gains_by_arrivals()) continue;
      allowed.erase(host);
      room.front() -= own[index(host)];
    }
    room.front() = 0;
    return is_within_reach(position, room) && descend(position + 1, hosts_);
  }

  bool try_on(PodId id, HostId host, std::size_t position, const HostSet& allowed) {
    return state_.attempt([&] {
      if (!state_.place(id, set_of({&host, 1}, hosts_.width()))) return false;
      count(runs_[position], 1);
      if (descend(position, allowed)) return true;
      count(runs_[position], -1);
      return false;
    });
  }

  // The same for two hosts if the members that are left cannot tell them apart.
  std::vector<Amount> signature(HostId host, std::size_t first,
                                std::span<const Slots> slots) const {
    std::vector<Amount> marks{saturated(cluster_.ledger().free(kPods, host))};
    for (std::size_t i = first; i < runs_.size(); ++i) {
      marks.push_back(slots[i - first].scarcest().slots[index(host)]);
      for (const auto& [resource, amount] :
           cluster_.pod(runs_[i].pods.front()).footprint().requests) {
        marks.push_back(saturated(cluster_.ledger().free(resource, host)));
      }
    }
    return marks;
  }

  SearchState& state_;
  const Cluster& cluster_;
  const HostSet& hosts_;
  std::vector<Run> runs_;
  // How many more must be placed, in all and of each role.
  std::int64_t lacking_;
  std::vector<std::int64_t> role_lacks_;
  // Whether placing a member can change what fits another node.
  bool is_entangled_ = false;
};

}  // namespace

bool SearchState::place(PodId id, const HostSet& hosts) {
  Decision decision = engine.decide(id, {Ask::Otherwise::kGiveUp, &hosts, scores});
  if (!commit(cluster, engine, decision.plan)) return false;
  placements.push_back(decision.plan.placements().front());
  return true;
}

bool seat(SearchState& state, std::span<const Gang::Role> roles, std::int64_t need,
          const HostSet& hosts) {
  return need == 0 || Seating(state, roles, need, hosts).solve();
}

}  // namespace berth::kube
