#include "openstack/nova/scheduler.h"

#include <algorithm>
#include <random>
#include <thread>

#include "base/text.h"
#include "openstack/nova/consumption.h"
#include "openstack/nova/placement_request.h"
#include "openstack/nova/ranking.h"
#include "openstack/placement/client/client.h"

namespace berth::nova {
namespace {

using placement::Uuid;

constexpr std::size_t kMostNodesExplained = 5;
constexpr int kMostClaims = 100;

// The first has the request's UUID, and the others' follow from it.
std::vector<Server> unplaced_servers(const Request& request, std::size_t count) {
  std::vector<Server> servers{{request.instance_uuid}};
  while (servers.size() < count) {
    const std::string name = fmt::format("{}/{}", request.instance_uuid, servers.size() + 1);
    servers.push_back({std::string(Uuid::derived_from(name).str())});
  }
  return servers;
}

void refuse(Plan& plan, std::string reason) {
  for (Server& server : plan.servers) {
    server.node.reset();
    server.allocations.clear();
  }
  plan.alternates.clear();
  plan.refusal = std::move(reason);
}

void explain_shortage(Plan& plan, const Scenario& scenario, std::span<const HostId> named,
                      const placement::Query& query, Supply& supply) {
  if (named.empty()) {
    plan.refusal =
        "No valid host: Placement has no candidate. " + supply.shortage(query, {}).message;
    return;
  }
  plan.refusal = "No valid host.";
  for (const HostId node : named.first(std::min(named.size(), kMostNodesExplained))) {
    const auto [message, holders] = supply.shortage(query, node);
    plan.refusal += fmt::format(" {} cannot take the server. {}",
                                scenario.host(node).hypervisor_hostname, message);
    if (!holders.empty()) plan.refusal += fmt::format(" It is held by {}.", list_some(holders, 3));
    plan.held_by.insert(plan.held_by.end(), holders.begin(), holders.end());
  }
  if (named.size() > kMostNodesExplained) {
    plan.refusal += fmt::format(" Nor can the other {}.", named.size() - kMostNodesExplained);
  }
}

// Places one server after another on a copy of the scenario. As in Nova, a node that has dropped
// out does not come back.
class Batch {
 public:
  Batch(Scenario scenario, std::vector<HostId> nodes, Offers& offers, bool filtering)
      : scenario_(std::move(scenario)),
        ranking_(scenario_, nodes),
        first_nodes_(std::move(nodes)),
        offers_(offers),
        filtering_(filtering) {}

  // Returns false if no node is left.
  bool place(Server& server) {
    scenario_.request.instance_uuid = server.instance_uuid;
    review();
    // A node may have lost its room in a pool that it shares with one that was chosen.
    for (std::vector<Ranking::Place> best; !(best = ranking_.best(1)).empty();) {
      const HostId node = best.front().node;
      if (std::optional<placement::Allocations> taken = offers_.take(node)) {
        server.node = node;
        server.allocations = std::move(*taken);
        server.wrong_zone = wrong_zone(scenario_, node);
        if (!filtering_) server.skipped = objections_to(scenario_, node);
        consume(node, server.instance_uuid);
        return true;
      }
      drop(node, no_room());
    }
    return false;
  }

  std::string last_dropped() const { return last_dropped_; }

  // The best of the nodes that got no server.
  std::vector<HostId> alternates(std::size_t most) const {
    std::vector<HostId> found;
    for (const Ranking::Place& place : ranking_.best(SIZE_MAX)) {
      if (found.size() == most) break;
      if (std::ranges::count(chosen_, place.node) == 0 && offers_.has_room(place.node)) {
        found.push_back(place.node);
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
      Verdict verdict = filter->judge(scenario_.host(node), scenario_.request, scenario_.config);
      if (!verdict.passes) return Objection{filter->name, std::move(verdict.comparison)};
    }
    return std::nullopt;
  }

  void drop(HostId node, const Objection& objection) {
    ranking_.remove(node);
    last_dropped_ = fmt::format("The last node, {}, fails {}.",
                                scenario_.host(node).hypervisor_hostname, describe({objection}));
  }

  void consume(HostId node, const std::string& instance) {
    Host& host = scenario_.hosts[index(node)];
    nova::consume(host, scenario_.request, scenario_.config, filtering_);
    if (!host.holds(instance)) host.instances.push_back(instance);
    scenario_.request.group.members.insert(instance);
    scenario_.request.group.hosts.insert(host.host);
    chosen_.push_back(node);
  }

  Scenario scenario_;
  Ranking ranking_;
  const std::vector<HostId> first_nodes_;
  Offers& offers_;
  const bool filtering_;
  std::vector<HostId> chosen_;
  std::string last_dropped_;
};

std::vector<placement::Consumer> consumers_of(const Plan& plan, const Request& request) {
  std::vector<placement::Consumer> consumers;
  consumers.reserve(plan.servers.size());
  for (const Server& server : plan.servers) {
    consumers.push_back({*Uuid::parse(server.instance_uuid),
                         Symbol(request.project_id),
                         Symbol(request.user_id),
                         Symbol("INSTANCE"),
                         {},
                         server.allocations});
  }
  return consumers;
}

void check_claimable(const Scenario& scenario) {
  const Request& request = scenario.request;
  if (!Uuid::parse(request.instance_uuid)) {
    throw InputError(fmt::format("instance_uuid: '{}' is not a UUID", request.instance_uuid));
  }
  if (request.project_id.empty()) throw InputError("a claim needs the request's project_id");
  if (const std::vector<std::string> unknown = unevaluated(scenario); !unknown.empty()) {
    throw InputError(
        fmt::format("berth cannot evaluate {}, and so claims nothing", join(unknown, ", ")));
  }
}

// Whether only certain nodes will do, which a limit might hide. Nova lifts its limit for groups and
// for the hints that name servers, and has Placement apply it within the zone.
bool is_particular(const Request& request) {
  return request.forced.given() || request.destination.given() || !request.zone.empty() ||
         request.group.policy != Policy::kNone || !request.same_host.empty() ||
         !request.different_host.empty() || request.query;
}

}  // namespace

Candidates::Candidates(const Scenario& scenario, const Shortlist& shortlist, Supply& supply)
    : query(placement_request(scenario.request)) {
  const std::span<const HostId> named = shortlist.named();
  if (scenario.config.max_placement_results > 0 && !is_particular(scenario.request)) {
    query.limit = scenario.config.max_placement_results;
  }
  offers = supply.offers(query, named.size() == 1 ? std::optional(named.front()) : std::nullopt);
}

Plan decide(const Scenario& scenario, Supply& supply, const ScheduleOptions& options) {
  Plan plan{unplaced_servers(scenario.request, options.count)};
  Shortlist shortlist(scenario);
  Candidates candidates(scenario, shortlist, supply);
  shortlist.keep_with_room(candidates.offers);
  shortlist.apply_filters(options.strict);
  const bool forced = scenario.request.forced.given();

  if (shortlist.nodes().empty()) {
    if (shortlist.emptied_by() == Shortlist::kPlacementStep) {
      explain_shortage(plan, scenario, shortlist.named(), candidates.query, supply);
    } else {
      plan.refusal = "No valid host. " + shortlist.why_empty();
    }
    plan.refusal += candidates.offers.caveat();
    if (const auto miss = forced ? shortlist.nearest_miss() : std::nullopt) {
      for (Server& server : plan.servers) {
        server.skipped = objections_to(scenario, miss->node);
        server.wrong_zone = wrong_zone(scenario, miss->node);
      }
    }
    return plan;
  }

  Batch batch(scenario, shortlist.nodes(), candidates.offers, !forced || options.strict);
  for (std::size_t placed = 0; placed < options.count; ++placed) {
    if (batch.place(plan.servers[placed])) continue;
    refuse(plan,
           fmt::format("No valid host for server {} of {}, so none is placed. {}{}", placed + 1,
                       options.count, batch.last_dropped(), candidates.offers.caveat()));
    return plan;
  }
  plan.alternates = batch.alternates(static_cast<std::size_t>(scenario.config.max_attempts - 1));
  return plan;
}

Plan decide_and_claim(const Scenario& scenario, Supply& supply, placement::Client& client,
                      const ScheduleOptions& options) {
  check_claimable(scenario);
  std::minstd_rand jitter(std::random_device{}());
  std::optional<placement::Complaint> conflict;
  for (int attempt = 0;; ++attempt) {
    Plan plan = decide(scenario, supply, options);
    if (!plan.refusal.empty()) return plan;
    // Nova tells this conflict from the others by the same words.
    if (conflict && conflict->detail.find("consumer generation conflict") != std::string::npos) {
      refuse(plan,
             fmt::format("Server {} already has an allocation.", scenario.request.instance_uuid));
      return plan;
    }
    if (attempt == kMostClaims) {
      throw ServerError(
          fmt::format("{} claims in a row were refused: {}", attempt, conflict->detail));
    }
    try {
      conflict = client.claim(consumers_of(plan, scenario.request));
    } catch (const ServerError& error) {
      throw ServerError(fmt::format("{}. If the claim was written even so, it is that of server {}",
                                    error.what(), scenario.request.instance_uuid));
    }
    plan.claimed = !conflict;
    if (plan.claimed) return plan;
    // Those who collided would otherwise all pick the same next host at the same time.
    std::this_thread::sleep_for(std::chrono::milliseconds(jitter() % (10 + 2 * attempt)));
  }
}

}  // namespace berth::nova
