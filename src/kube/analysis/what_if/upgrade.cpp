#include "kube/analysis/what_if/upgrade.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "kube/analysis/ties.h"
#include "kube/analysis/what_if/drainer.h"
#include "kube/analysis/what_if/growth/node_maker.h"
#include "kube/analysis/what_if/growth/offers.h"
#include "kube/analysis/what_if/growth/successors.h"

namespace berth::kube::what_if {
namespace {

// One upgrade at one pace. Its destructor undoes its changes to the books.
class Upgrader {
 public:
  Upgrader(Simulation& simulation, const Successors& successors, const UpgradePlan& plan, Pace pace)
      : simulation_(simulation),
        cluster_(simulation.cluster()),
        trial_(cluster_),
        successors_(successors),
        hosts_(plan.hosts),
        result_{.nodes = std::ssize(plan.hosts), .pace = pace, .onto = successors.name()},
        server_(cluster_),
        maker_(simulation, server_),
        drainer_(simulation, server_, plan.flags, result_.evictions),
        backlog_(simulation.waiting()),
        retries_left_(kLeastRetries + kRetriesPerPod * std::ssize(cluster_.pods())) {
    std::erase_if(backlog_, [&](PodId id) { return belongs_to_node(cluster_.pod(id)); });
  }

  // Gives up as soon as the answer is no.
  bool is_calm() && {
    gives_up_ = true;
    return run_waves() && result_.lost_daemons.empty();
  }

  Upgrade run(const OnResult& on_result) && {
    std::vector<Blocker> standing;
    for (const HostId host : hosts_) {
      for (const PodId id : drainer_.pods_to_evict(host)) {
        if (auto blocker = drainer_.blocker(id)) standing.push_back(std::move(*blocker));
      }
    }
    if (run_waves()) {
      while (drainer_.retry_stranded()) continue;
    }
    drainer_.finish(held_);
    add_blockers_ahead(std::move(standing));
    list_waited();
    doubt_drivers();
    if (on_result) {
      remove_orphans();
      on_result();
    }
    return std::move(result_);
  }

 private:
  // So many times, in all, may a pod that waits be tried again as a node joins.
  static constexpr std::int64_t kLeastRetries = 1'000'000;
  static constexpr std::int64_t kRetriesPerPod = 10;

  // A node of the wave that is under way.
  struct Leaver {
    HostId host;
    Symbol name;
    Blueprint successor;
    // The DaemonSets that run on it.
    std::vector<std::string> daemons;
    Symbol zone;
    bool has_successor = false;
  };

  bool run_waves() {
    const auto size = static_cast<std::size_t>(result_.pace.surge + result_.pace.unavailable);
    for (std::span left = hosts_; !left.empty();) {
      const std::span wave = left.first(std::min(size, left.size()));
      left = left.subspan(wave.size());
      const std::size_t first_move = result_.evictions.moves.size();
      const bool is_done = run_wave(wave);
      sum_up_wave(first_move);
      if (!is_done) return false;
    }
    return true;
  }

  bool run_wave(std::span<const HostId> hosts) {
    Upgrade::Wave& wave = result_.waves.emplace_back();
    std::vector<Leaver> leavers;
    for (const HostId host : hosts) {
      Leaver& leaver =
          leavers.emplace_back(Leaver{host, cluster_.node(host).name, successors_.of(host)});
      wave.nodes.push_back(leaver.name);
      const Symbol* zone = cluster_.node(host).labels.find(kZoneLabel);
      leaver.zone = zone != nullptr ? *zone : leaver.successor.zone();
      for (const PodId id : cluster_.pods_on(host)) {
        const Pod& pod = cluster_.pod(id);
        if (belongs_to_node(pod)) leaver.daemons.push_back(owners_.of(pod));
      }
    }
    const auto surge = std::min(static_cast<std::size_t>(result_.pace.surge), leavers.size());
    if (!add_successors(std::span(leavers).first(surge))) return false;
    drainer_.cordon(hosts);
    for (const HostId host : hosts) {
      std::ranges::copy(drainer_.pods_to_evict(host), std::back_inserter(held_));
    }
    while (!leavers.empty()) {
      while (drainer_.evict_wave(held_)) {
        if (must_give_up()) return false;
      }
      const bool has_deleted = delete_emptied(leavers);
      if (!result_.limit.empty() || (!has_deleted && !drainer_.retry_stranded())) return false;
      if (must_give_up()) return false;
    }
    return true;
  }

  bool must_give_up() const { return gives_up_ && drainer_.stranded() != 0; }

  // Deletes and replaces the nodes that are empty. Returns whether it has replaced any.
  bool delete_emptied(std::vector<Leaver>& leavers) {
    absl::flat_hash_set<Symbol> busy;
    for (const PodId id : held_) busy.insert(cluster_.pod(id).node);
    for (const Blocker& stuck : result_.evictions.blockers) busy.insert(stuck.node);
    const std::span<Leaver> emptied = std::ranges::stable_partition(
        leavers, [&](const Leaver& leaver) { return busy.contains(leaver.name); });
    for (const Leaver& leaver : emptied) {
      pools_.count(cluster_.node(leaver.host), -1);
      drainer_.delete_node(leaver.host);
    }
    if (must_give_up() || !add_successors(emptied)) return false;
    result_.replaced += std::ssize(emptied);
    leavers.erase(leavers.end() - std::ssize(emptied), leavers.end());
    return !emptied.empty();
  }

  // Returns false if a limit keeps one from joining.
  bool add_successors(std::span<Leaver> leavers) {
    std::vector<std::pair<const Leaver*, HostId>> joined;
    for (Leaver& leaver : leavers) {
      if (std::exchange(leaver.has_successor, true)) continue;
      result_.limit = added_ == successors_.most()
                          ? fmt::format("the max of {} is {}", result_.onto.str(), added_)
                          : pools_.passed_by(leaver.successor.node);
      if (!result_.limit.empty()) break;
      ++added_;
      pools_.count(leaver.successor.node, 1);
      std::int64_t serial = 0;
      const Symbol name = maker_.next_name(leaver.name, serial);
      joined.emplace_back(&leaver, maker_.add(leaver.successor, name));
      result_.waves.back().added.push_back(name);
    }
    for (const auto& [leaver, host] : joined) {
      std::vector<NodeMaker::Unfit> unfit;
      maker_.start_daemons(host, &unfit);
      for (const PodId id : sorted_pods_on(cluster_, host)) drainer_.welcome(id);
      compare_daemons(*leaver, host, unfit);
      if (leaver->successor.are_drivers_supposed) supposed_ = leaver->successor;
      if (leaver->zone != leaver->successor.zone()) {
        note(fmt::format("the nodes of the zone {} move to {}, as the type says",
                         leaver->zone.str(), leaver->successor.zone().str()));
      }
    }
    if (!joined.empty()) offer_new_room();
    return result_.limit.empty();
  }

  // A DaemonSet that ran on every worker is taken to be needed on the new node too.
  void compare_daemons(const Leaver& leaver, HostId host, std::span<const NodeMaker::Unfit> unfit) {
    std::set<std::string> running;
    for (const PodId id : cluster_.pods_on(host)) running.insert(owners_.of(cluster_.pod(id)));
    for (const std::string& daemon : leaver.daemons) {
      if (running.contains(daemon) && std::ranges::count(unfit, daemon, &Stranded::owner) == 0) {
        continue;
      }
      if (std::ranges::count(result_.lost_daemons, daemon, &Stranded::owner) != 0) continue;
      if (const auto found = std::ranges::find(unfit, daemon, &Stranded::owner);
          found != unfit.end()) {
        result_.lost_daemons.push_back(*found);
      } else if (successors_.runs_everywhere(daemon)) {
        result_.lost_daemons.push_back(
            {daemon, daemon, Symbol("its selector or its tolerations rule the new nodes out")});
      } else if (daemon.starts_with("daemonset/")) {
        note(daemon + " runs on the old nodes and is not for the new ones, which may need it");
      }
    }
  }

  void note(std::string doubt) {
    const Unchecked gap{Unchecked::Kind::kNodeType, "", std::move(doubt)};
    std::vector<Unchecked>& all = result_.evictions.unchecked;
    if (std::ranges::count(all, gap) == 0) all.push_back(gap);
  }

  // Pods that wait take a new node before any that are evicted later.
  void offer_new_room() {
    std::erase_if(backlog_, [&](PodId id) { return !cluster_.pod(id).is_waiting(); });
    const std::int64_t waiting =
        std::ssize(backlog_) + static_cast<std::int64_t>(drainer_.stranded());
    if (waiting == 0 || retries_left_ < 0) return;
    retries_left_ -= waiting;
    drainer_.retry_stranded(kIfItFitsNow, backlog_);
    if (retries_left_ >= 0) return;
    result_.evictions.unchecked.push_back(
        {Unchecked::Kind::kApproximate, "",
         "so many pods wait that, from wave " + std::to_string(result_.waves.size() + 1) +
             " on, berth no longer offers them each new node. They may take room that it gives to "
             "others"});
  }

  void sum_up_wave(std::size_t first_move) {
    Upgrade::Wave& wave = result_.waves.back();
    for (const Relocation& move : std::span(result_.evictions.moves).subspan(first_move)) {
      ++wave.moved;
      if (move.placed_in != move.evicted_in) ++wave.waited;
    }
    wave.stranded = static_cast<std::int64_t>(drainer_.stranded());
    drainer_.note_stopped_groups();
  }

  // One answer should show all that is in the way.
  void add_blockers_ahead(std::vector<Blocker> standing) {
    if (result_.replaced == result_.nodes) return;
    absl::flat_hash_set<Symbol> reached;
    for (const Upgrade::Wave& wave : result_.waves) {
      reached.insert(wave.nodes.begin(), wave.nodes.end());
    }
    std::erase_if(standing, [&](const Blocker& each) { return reached.contains(each.node); });
    std::ranges::move(standing, std::back_inserter(result_.evictions.blockers));
  }

  void list_waited() {
    absl::flat_hash_set<std::string_view> listed;
    for (const Relocation& move : result_.evictions.moves) {
      if (move.placed_in == move.evicted_in || !listed.insert(move.pod).second) continue;
      result_.waited.push_back({move.pod, move.owner,
                                move.to.empty() ? move.message : move.waited_for,
                                move.unsupported});
    }
  }

  void doubt_drivers() {
    if (!supposed_) return;
    std::vector<HostId> added;
    for (const Upgrade::Wave& wave : result_.waves) {
      for (const Symbol& name : wave.added) added.push_back(*cluster_.find_node(name));
    }
    if (auto doubt = doubt_about_drivers(cluster_, *supposed_, result_.onto, added)) {
      result_.evictions.unchecked.push_back(std::move(*doubt));
    }
  }

  // The daemons' pods that were waiting for a node that has gone.
  void remove_orphans() {
    cluster_.pods().for_each([&](PodId id, const Pod& pod) {
      const Symbol node = pod.is_waiting() ? daemon_node(pod) : Symbol();
      if (!node.empty() && !cluster_.find_node(node)) cluster_.remove(id);
    });
  }

  Simulation& simulation_;
  Cluster& cluster_;
  Cluster::Trial trial_;
  const Successors& successors_;
  std::span<const HostId> hosts_;
  Upgrade result_;
  ApiServer server_;
  NodeMaker maker_;
  Drainer drainer_;
  Owners owners_{cluster_.catalog()};
  PoolLimits pools_{cluster_};
  std::int64_t added_ = 0;
  // The pods that were waiting before it began.
  std::vector<PodId> backlog_;
  std::int64_t retries_left_;
  // The pods of the wave's nodes that have yet to be evicted.
  std::vector<PodId> held_;
  // A new node whose volume limits are those of another type, if there is one.
  std::optional<Blueprint> supposed_;
  bool gives_up_ = false;
};

// It takes for granted that a larger surge does no worse, and proves the one that it finds.
std::optional<Pace> find_calm_pace(const Upgrade& asked, const std::function<bool(Pace)>& is_calm) {
  const auto pace_with = [](std::int64_t surge) { return Pace{surge, surge == 0 ? 1 : 0}; };
  const auto works = [&](std::int64_t surge) {
    const Pace pace = pace_with(surge);
    const bool is_known = pace.surge == std::min(asked.pace.surge, asked.nodes) &&
                          pace.unavailable == asked.pace.unavailable;
    return is_known ? asked.completes() && asked.waited.empty() : is_calm(pace);
  };
  if (works(0)) return pace_with(0);
  if (works(1)) return pace_with(1);
  if (asked.nodes == 1 || !works(asked.nodes)) return std::nullopt;
  std::int64_t too_few = 1;
  std::int64_t enough = asked.nodes;
  while (enough - too_few > 1) {
    // Small surges are tried first: an upgrade that fails mostly does so early, and costs little.
    const std::int64_t surge = std::min(2 * too_few, std::midpoint(too_few, enough));
    if (works(surge)) {
      enough = surge;
    } else {
      too_few = surge;
    }
  }
  return pace_with(enough);
}

}  // namespace

Upgrade upgrade(Scenario& scenario, const UpgradePlan& plan, const OnResult& on_result) {
  Simulation simulation(scenario);
  const Backlog backlog = simulation.settle();
  const Successors successors(simulation.cluster(), plan.onto);
  Upgrade result = Upgrader(simulation, successors, plan, plan.pace).run(on_result);
  result.evictions.backlog = backlog;
  const bool is_barred = std::ranges::any_of(result.evictions.blockers, [](const Blocker& each) {
    return each.kind != Blocker::Kind::kBudget;
  });
  if (is_barred || !result.lost_daemons.empty()) return result;
  result.calm_pace = find_calm_pace(
      result, [&](Pace pace) { return Upgrader(simulation, successors, plan, pace).is_calm(); });
  return result;
}

}  // namespace berth::kube::what_if
