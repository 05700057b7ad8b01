// Chooses a domain for each unit of a gang, from the outermost in, and seats the members there.

#include "kube/scheduler/groups/gang_search.h"

#include <algorithm>

#include "kube/scheduler/groups/seating.h"
#include "kube/scheduler/groups/slots.h"

namespace berth::kube {
namespace {

using Hosts = Domains::Hosts;

std::span<const Symbol> labels_down_to(const Levels& levels, std::size_t level) {
  return std::span(levels.labels).first(level + 1);
}

// A unit that has begun stays with its members. If they are in several domains, a required level
// takes the one that has the most, and a preferred level is given up.
std::vector<HostId> beside_running(View& view, const Gang::Unit& unit, std::size_t level,
                                   Hosts hosts) {
  const std::span<const Symbol> labels = labels_down_to(unit.levels, level);
  const Domains homes(view.nodes(), unit.running, labels);
  Hosts fullest;
  for (std::size_t i = 0; i < homes.size(); ++i) {
    if (homes[i].size() > fullest.size()) fullest = homes[i];
  }
  std::vector<HostId> near;
  if (fullest.size() != unit.running.size() && level != unit.levels.required) return near;
  const Cluster& cluster = view.cluster();
  std::ranges::copy_if(hosts, std::back_inserter(near), [&](HostId host) {
    return fullest.empty() ||
           share_domain(cluster.node(host), cluster.node(fullest.front()), labels);
  });
  return near;
}

Domains domains_at(View& view, const Gang::Unit& unit, std::size_t level, Hosts hosts) {
  const std::span<const Symbol> labels = labels_down_to(unit.levels, level);
  if (unit.running.empty()) return {view.nodes(), hosts, labels};
  return {view.nodes(), beside_running(view, unit, level, hosts), labels};
}

class UnitSearch {
 public:
  // Places all that is left of the gang. It returns false, with the books as they were, if it
  // cannot.
  using Rest = std::function<bool()>;

  explicit UnitSearch(SearchState& state) : state_(state) {}

  bool place(const Gang::Unit& unit, std::int64_t need, const HostSet& within, const Rest& rest) {
    if (need == 0) return rest();
    const Slots slots(state_.engine, unit.waiting, within);
    if (slots.most_in(slots.usable()) < need) return false;
    Choice choice{unit, need, slots, rest};
    const Levels& levels = unit.levels;
    const std::size_t widest = levels.required.value_or(0);
    for (std::size_t level = levels.empty() ? 0 : levels.wanted + 1; level-- > widest;) {
      const Domains domains = domains_at(state_.engine.view(), unit, level, slots.usable());
      for (const Hosts domain : ranked(domains, choice)) {
        if (try_domain(choice, domain, level + 1)) return true;
        if (choice.is_futile) return false;
      }
    }
    return !levels.required && try_domain(choice, slots.usable(), 0);
  }

  // Places the members that were not needed, as far as they fit in their units' domains.
  void fill() {
    for (const auto& [unit, hosts] : chosen_) {
      for (const Gang::Role& role : unit->roles) {
        std::vector<PodId> left = role.waiting;
        std::erase_if(left, [&](PodId id) { return !state_.cluster.pod(id).is_waiting(); });
        for (const std::vector<PodId>& alike : sort_by_likeness(state_.cluster, left)) {
          for (const PodId id : alike) {
            if (!state_.place(id, hosts)) break;
          }
        }
      }
    }
  }

 private:
  struct Choice {
    const Gang::Unit& unit;
    std::int64_t need;
    const Slots& slots;
    const Rest& rest;
    // No other domain is worth a try.
    bool is_futile = false;
  };

  // Those that may hold what is needed: the tightest first or, if some members may be left out, the
  // roomiest.
  static std::vector<Hosts> ranked(const Domains& domains, const Choice& choice) {
    std::vector<std::pair<std::int64_t, std::size_t>> ranks;
    for (std::size_t i = 0; i < domains.size(); ++i) {
      if (choice.slots.most_in(domains[i]) < choice.need) continue;
      const std::int64_t room = choice.slots.scarcest().in(domains[i]);
      ranks.emplace_back(choice.need == choice.unit.size() ? room : -room, i);
    }
    std::ranges::sort(ranks);
    std::vector<Hosts> ordered;
    ordered.reserve(ranks.size());
    for (const auto& [room, i] : ranks) ordered.push_back(domains[i]);
    return ordered;
  }

  // `below` is the level that divides the domain further, if the unit has so many.
  bool try_domain(Choice& choice, Hosts domain, std::size_t below) {
    const std::size_t width = state_.cluster.ledger().width();
    const HostSet whole = set_of(domain, width);
    bool is_seated = false;
    const Rest rest = [&] {
      is_seated = true;
      return choice.rest();
    };
    // Room for the scarcest members may hold the others too, or else room for as many as all are.
    HostSet tried(width);
    const auto try_close = [&](std::int64_t count) {
      HostSet close(width);
      gather(choice, domain, below, count, close);
      return !is_seated && std::exchange(tried, close) != close && close != whole &&
             fill_unit(choice, close, rest);
    };
    const std::int64_t scarce = std::min(choice.need, choice.slots.scarcest().count);
    const bool is_placed = try_close(scarce) || (scarce != choice.need && try_close(choice.need)) ||
                           (!is_seated && fill_unit(choice, whole, rest));
    if (is_placed) chosen_.emplace_back(&choice.unit, whole);
    // What has failed is a later unit. A twin would fare no better if this one moved.
    constexpr std::size_t kWorkToPlace = 500;
    choice.is_futile = !is_placed && is_seated &&
                       (choice.unit.has_twin ||
                        !state_.effort.spend(width + kWorkToPlace * choice.unit.waiting.size()));
    return is_placed;
  }

  // Adds to `close` few domains with room for so many of the scarcest members: the roomiest, and
  // for the last of them the tightest that does. Domains with running members come first.
  void gather(const Choice& choice, Hosts hosts, std::size_t level, std::int64_t count,
              HostSet& close) {
    const auto take = [&](Hosts all) {
      for (const HostId host : all) close.insert(host);
    };
    const Levels& levels = choice.unit.levels;
    if (level >= levels.labels.size()) return take(hosts);
    const std::span<const Symbol> labels = labels_down_to(levels, level);
    const Domains domains(state_.engine.view().nodes(), hosts, labels);
    std::vector<HostId> running = choice.unit.running;
    std::ranges::sort(running);
    running.erase(std::unique(running.begin(), running.end()), running.end());
    std::vector<std::tuple<bool, std::int64_t, std::size_t>> ranks;
    for (std::size_t i = 0; i < domains.size(); ++i) {
      const auto is_here = [&](HostId host) {
        return share_domain(state_.cluster.node(host), state_.cluster.node(domains[i].front()),
                            labels);
      };
      ranks.emplace_back(std::ranges::none_of(running, is_here),
                         -choice.slots.scarcest().in(domains[i]), i);
    }
    std::ranges::sort(ranks);
    for (auto next = ranks.begin(); next != ranks.end(); ++next) {
      const auto [is_apart, negated_room, position] = *next;
      if (-negated_room < count) {
        take(domains[position]);
        count += negated_room;
        continue;
      }
      auto tightest = next;
      for (auto other = next; other != ranks.end() && std::get<0>(*other) == is_apart; ++other) {
        if (-std::get<1>(*other) >= count && std::get<1>(*other) > std::get<1>(*tightest)) {
          tightest = other;
        }
      }
      return gather(choice, domains[std::get<2>(*tightest)], level + 1, count, close);
    }
    take(hosts);
  }

  // The parts go first, as the unit's own members have fewer constraints.
  bool fill_unit(const Choice& choice, const HostSet& hosts, const Rest& rest) {
    const Gang::Unit& unit = choice.unit;
    std::int64_t own = 0;
    std::int64_t own_size = 0;
    for (const Gang::Role& role : unit.roles) {
      own += role.need;
      own_size += std::ssize(role.waiting);
    }
    std::int64_t spare = choice.need - own;
    for (const Gang::Unit& part : unit.parts) spare -= part.need;
    const auto share = [&](std::int64_t need, std::int64_t size) {
      const std::int64_t more = std::clamp<std::int64_t>(spare, 0, size - need);
      spare -= more;
      return need + more;
    };
    own = share(own, own_size);
    std::vector<std::int64_t> needs;
    needs.reserve(unit.parts.size());
    for (const Gang::Unit& part : unit.parts) needs.push_back(share(part.need, part.size()));

    const std::function<bool(std::size_t)> from = [&](std::size_t i) {
      if (i == unit.parts.size()) {
        return state_.attempt([&] { return seat(state_, unit.roles, own, hosts) && rest(); });
      }
      return place(unit.parts[i], needs[i], hosts, [&] { return from(i + 1); });
    };
    return from(0);
  }

  SearchState& state_;
  // The units that have been placed, each with its domain.
  std::vector<std::pair<const Gang::Unit*, HostSet>> chosen_;
};

GangSearch search_once(Cluster& cluster, Engine& engine, const Gang& gang, Extent extent,
                       const Ask& ask) {
  const Cluster::Trial trial(cluster);
  const Gang::Unit& whole = gang.whole;
  const HostSet& within = ask.within != nullptr ? *ask.within : cluster.nodes();
  SearchState state{cluster, engine, ask.scores};
  UnitSearch search(state);
  const UnitSearch::Rest nothing = [] { return true; };
  const bool tries_all = extent == Extent::kAllThatFit && whole.need < whole.size();
  if (!tries_all || !search.place(whole, whole.size(), within, nothing)) {
    state.effort = {};
    if (!search.place(whole, whole.need, within, nothing)) return {{}, state.effort.is_spent()};
    if (tries_all) search.fill();
  }
  return {std::move(state.placements)};
}

}  // namespace

GangSearch search_gang(Cluster& cluster, Engine& engine, const Gang& gang, Extent extent,
                       const Ask& ask) {
  // Members that have been promised nodes try those first, and the search may find no other way.
  GangSearch found = search_once(cluster, engine, gang, extent, ask);
  const auto is_nominated = [&](PodId id) { return !cluster.pod(id).nominated_node.empty(); };
  if (found || std::ranges::none_of(gang.whole.waiting, is_nominated)) return found;
  const Cluster::Trial trial(cluster);
  withdraw_nominations(cluster, gang.whole.waiting);
  return search_once(cluster, engine, gang, extent, ask);
}

void withdraw_nominations(Cluster& cluster, std::span<const PodId> pods) {
  for (const PodId id : pods) {
    if (cluster.pod(id).nominated_node.empty()) continue;
    cluster.update(id, [](Pod& pod) { pod.nominated_node = {}; });
  }
}

Domains open_domains(View& view, const Gang::Unit& unit, Hosts hosts) {
  if (!unit.levels.required) return {view.nodes(), hosts, {}};
  return domains_at(view, unit, *unit.levels.required, hosts);
}

}  // namespace berth::kube
