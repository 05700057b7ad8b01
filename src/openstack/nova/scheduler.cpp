#include "openstack/nova/scheduler.h"

#include <algorithm>
#include <random>

#include "base/text.h"
#include "openstack/nova/consumption.h"
#include "openstack/nova/placement_request.h"

namespace berth::nova {
namespace {

constexpr std::size_t kMostNodesExplained = 5;
constexpr std::size_t kBestRecorded = 3;
constexpr std::size_t kMissesRecorded = 20;

void explain_shortage(Plan& plan, const Scenario& scenario, std::span<const HostId> named,
                      const placement::Query& query, Supply& supply) {
  if (named.empty()) {
    plan.refusal = "No valid host: Placement has no candidate. " +
                   shortage_of(scenario, supply, query, {}).message;
    return;
  }
  plan.refusal = "No valid host.";
  for (const HostId node : named.first(std::min(named.size(), kMostNodesExplained))) {
    const auto [message, holders] = shortage_of(scenario, supply, query, node);
    plan.refusal += fmt::format(" {} cannot take the server. {}",
                                scenario.host(node).hypervisor_hostname, message);
    if (!holders.empty()) plan.refusal += fmt::format(" It is held by {}.", list_some(holders, 3));
    plan.held_by.insert(plan.held_by.end(), holders.begin(), holders.end());
  }
  if (named.size() > kMostNodesExplained) {
    plan.refusal += fmt::format(" Nor can the other {}.", named.size() - kMostNodesExplained);
  }
}

void explain_refusal(Plan& plan, const Scenario& scenario, const Shortlist& shortlist,
                     Supply& supply) {
  plan.last_step = shortlist.last_step();
  if (plan.last_step == Shortlist::kPlacementStep) {
    explain_shortage(plan, scenario, shortlist.named(), plan.query, supply);
  } else {
    plan.refusal = "No valid host. " + shortlist.why_empty();
  }
  plan.refused = shortlist.nearest_misses(kMissesRecorded);
  if (!is_forced(scenario) || plan.refused.empty()) return;
  for (Server& server : plan.servers) {
    server.skipped = objections_to(scenario, plan.refused.front().node);
    server.wrong_zone = wrong_zone(scenario, plan.refused.front().node);
  }
}

// Places one server after another, in a trial. As in Nova, a node that has dropped out does not
// come back.
class Batch {
 public:
  Batch(Scenario& scenario, std::vector<HostId> nodes, Offers& offers, bool filtering)
      : trial_(scenario),
        scenario_(scenario),
        ranking_(scenario, nodes),
        first_nodes_(std::move(nodes)),
        offers_(offers),
        filtering_(filtering),
        random_(std::hash<std::string>()(scenario.request.instance_uuid)) {}

  const Ranking& ranking() const { return ranking_; }

  // Returns false if no node is left.
  bool place(Server& server) {
    trial_.request().instance_uuid = server.instance_uuid;
    review();
    // A node may have lost its room in a pool that it shares with one that was chosen.
    while (const std::optional<HostId> node = ranking_.pick(random_)) {
      if (const Offer* const taken = offers_.take(*node)) {
        server.node = node;
        server.offer = *taken;
        server.wrong_zone = wrong_zone(scenario_, *node);
        if (!filtering_) server.skipped = objections_to(scenario_, *node);
        count_on(*node, server.instance_uuid);
        return true;
      }
      drop(*node, no_room());
    }
    return false;
  }

  std::string_view last_step() const { return last_dropped_.second.check; }
  std::string describe_last_dropped() const {
    const auto& [node, objection] = last_dropped_;
    return fmt::format("The last node, {}, fails {}.", scenario_.host(node).hypervisor_hostname,
                       describe({objection}));
  }

  // The best of the nodes that got no server, in each cell that got one.
  std::map<std::string, std::vector<Choice>> alternates(std::size_t most) const {
    std::map<std::string, std::vector<Choice>> found;
    for (const HostId node : chosen_) found[scenario_.host(node).cell_uuid];
    const std::set<HostId> chosen(chosen_.begin(), chosen_.end());
    std::size_t missing = most * found.size();
    for (const auto& [node, weight] : ranking_.best(SIZE_MAX)) {
      if (missing == 0) break;
      const auto cell = found.find(scenario_.host(node).cell_uuid);
      if (cell == found.end() || cell->second.size() == most || chosen.contains(node)) continue;
      if (const Offer* const offer = offers_.first_that_fits(node)) {
        cell->second.push_back({node, *offer});
        --missing;
      }
    }
    return found;
  }

 private:
  static Objection no_room() { return {Shortlist::kPlacementStep, "no room left"}; }

  // The first server may settle an affinity group, which bears on every node. After that, a server
  // changes only its own.
  void review() {
    if (chosen_.empty()) return;
    ranking_.remeasure(chosen_.back());
    for (const HostId node : chosen_.size() == 1 ? first_nodes_ : std::vector{chosen_.back()}) {
      if (std::optional<Objection> objection = objection_to(node)) drop(node, *objection);
    }
  }

  std::optional<Objection> objection_to(HostId node) const {
    if (!offers_.has_room(node)) return no_room();
    for (const Filter* filter : scenario_.config.filters) {
      if (!filtering_ || !filter->for_each_server) continue;
      if (auto objection = objection_of(*filter, scenario_, node)) return objection;
    }
    return std::nullopt;
  }

  void drop(HostId node, const Objection& objection) {
    ranking_.remove(node);
    last_dropped_ = {node, objection};
  }

  void count_on(HostId node, const std::string& instance) {
    Host& host = trial_.host(node);
    consume(host, scenario_.request, scenario_.config, filtering_ && !scenario_.request.rebuild);
    if (!host.holds(instance)) host.instances.push_back(instance);
    trial_.request().group.members.insert(instance);
    trial_.request().group.hosts.insert(host.host);
    chosen_.push_back(node);
  }

  Trial trial_;
  const Scenario& scenario_;
  Ranking ranking_;
  const std::vector<HostId> first_nodes_;
  Offers& offers_;
  const bool filtering_;
  // The same request always draws the same.
  std::mt19937_64 random_;
  std::vector<HostId> chosen_;
  std::pair<HostId, Objection> last_dropped_;
};

// Whether only certain nodes will do, which a limit might hide. Nova lifts its limit for groups and
// for the hints that name servers, and has Placement apply it within the zone.
bool is_particular(const Request& request, const placement::Query& query) {
  const bool within_aggregates = std::ranges::any_of(
      query.groups, [](const placement::Group& one) { return !one.aggregates.required.empty(); });
  return request.forced.given() || request.destination.given() ||
         (!request.zone.empty() && !within_aggregates) || request.group.policy != Policy::kNone ||
         !request.same_host.empty() || !request.different_host.empty() || request.query;
}

Plan choose(Scenario& scenario, Shortlist shortlist, Candidates& candidates, Supply& supply,
            const ScheduleOptions& options) try {
  Plan plan{.query = candidates.query};
  for (std::string& uuid : instance_uuids(scenario.request, options)) {
    plan.servers.push_back({std::move(uuid)});
  }
  if (!scenario.request.rebuild) shortlist.keep_with_room(candidates.offers);
  shortlist.apply_filters(options.strict);
  plan.steps = shortlist.steps();
  if (shortlist.nodes().empty()) {
    explain_refusal(plan, scenario, shortlist, supply);
    plan.refusal += candidates.offers.caveat();
    return plan;
  }

  Batch batch(scenario, shortlist.nodes(), candidates.offers,
              !is_forced(scenario) || options.strict);
  plan.best = batch.ranking().best(kBestRecorded);
  for (std::size_t placed = 0; placed < plan.servers.size(); ++placed) {
    if (batch.place(plan.servers[placed])) continue;
    plan.refuse(batch.last_step(),
                fmt::format("No valid host for server {} of {}, so none is placed. {}{}",
                            placed + 1, plan.servers.size(), batch.describe_last_dropped(),
                            candidates.offers.caveat()));
    return plan;
  }
  plan.alternates = batch.alternates(static_cast<std::size_t>(scenario.config.max_attempts - 1));
  return plan;
} catch (const CheckError&) {
  throw;
} catch (const InputError& error) {
  throw CheckError("a filter or a weigher", error);
}

}  // namespace

std::span<const Choice> Plan::alternates_of(const Scenario& scenario, const Server& server) const {
  if (!server.node) return {};
  const auto cell = alternates.find(scenario.host(*server.node).cell_uuid);
  return cell == alternates.end() ? std::span<const Choice>() : cell->second;
}

void Plan::refuse(std::string_view step, std::string reason) {
  for (Server& server : servers) {
    server.node.reset();
    server.offer = {};
  }
  alternates.clear();
  last_step = step;
  refusal = std::move(reason);
}

Candidates::Candidates(const Scenario& scenario, const Shortlist& shortlist, Supply& supply,
                       bool limited)
    : offers(scenario.hosts.size()) {
  if (scenario.request.rebuild) {
    for (const HostId node : shortlist.nodes()) offers.add(node, Offer());
    return;
  }
  query = placement_request(scenario.request);
  if (limited && scenario.config.max_placement_results > 0 &&
      !is_particular(scenario.request, query)) {
    query.limit = scenario.config.max_placement_results;
  }
  const std::span<const HostId> named = shortlist.named();
  const std::optional<HostId> only =
      named.size() == 1 ? std::optional(named.front()) : std::nullopt;
  offers = supply.offers(query, only);
  if (auto fallback = fallback_request(scenario.request, scenario.config)) {
    fallback->limit = query.limit;
    offers.append(supply.offers(*fallback, only));
  }
}

Shortage shortage_of(const Scenario& scenario, Supply& supply, const placement::Query& query,
                     std::optional<HostId> only) {
  if (only && scenario.host(*only).service.disabled) return {"Its service is disabled."};
  Shortage shortage = supply.shortage(query, only);
  if (const std::vector<std::string>& where = scenario.request.confinements; !where.empty()) {
    shortage.message += fmt::format(" The server must be {}.", join(where, ", and "));
  }
  return shortage;
}

std::vector<std::string> instance_uuids(const Request& request, const ScheduleOptions& options) {
  if (!options.instance_uuids.empty()) return options.instance_uuids;
  std::vector<std::string> uuids{request.instance_uuid};
  while (uuids.size() < options.count) {
    const std::string name = fmt::format("{}/{}", request.instance_uuid, uuids.size() + 1);
    uuids.emplace_back(placement::Uuid::derived_from(name).str());
  }
  return uuids;
}

Plan decide(Scenario& scenario, Supply& supply, const ScheduleOptions& options,
            const std::function<void(const Offers&)>& on_offers) {
  const Shortlist shortlist(scenario);
  Candidates candidates(scenario, shortlist, supply);
  if (on_offers) on_offers(candidates.offers);
  Plan plan = choose(scenario, shortlist, candidates, supply, options);
  if (plan.refusal.empty() || !candidates.offers.cut_at || !options.lifts_limit) return plan;
  Candidates all(scenario, shortlist, supply, false);
  return choose(scenario, shortlist, all, supply, options);
}

}  // namespace berth::nova
