#include "openstack/nova/claim.h"

#include <algorithm>
#include <random>
#include <thread>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/nova/locations.h"
#include "openstack/nova/placement_request.h"
#include "openstack/placement/client/client.h"

namespace berth::nova {
namespace {

using placement::Allocations;
using placement::Consumer;
using placement::Uuid;
using namespace std::chrono_literals;

constexpr int kMostClaims = 100;
// An affinity group that stays on several hosts for longer than this is not in a race.
constexpr std::chrono::seconds kLongestRace = 3s;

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

// The filter that enforces the group's policy. Null if no such filter runs for this request.
const Filter* policy_filter(const Scenario& scenario, bool strict) {
  const Policy policy = scenario.request.group.policy;
  if (!scenario.request.group.has_hard_policy()) return nullptr;
  if (is_forced(scenario) && !strict) return nullptr;
  const Filter* const filter = &filter_named(
      policy == Policy::kAffinity ? "ServerGroupAffinityFilter" : "ServerGroupAntiAffinityFilter");
  return std::ranges::count(scenario.config.filters, filter) > 0 ? filter : nullptr;
}

// The offer behind a claim. nullopt if a suffixed group could be on either of two providers.
std::optional<Offer> offer_behind(const Claim& claim, const placement::Query& query) {
  Offer offer{claim.after};
  for (const placement::Group& group : query.groups) {
    std::vector<Uuid>& providers = offer.mappings[group.suffix];
    for (const auto& [provider, held] : claim.after) {
      const auto is_held = [&](const auto& wanted) { return held.contains(wanted.first); };
      if (claim.before.contains(provider) || std::ranges::none_of(group.resources, is_held)) {
        continue;
      }
      providers.push_back(provider);
    }
    if (!group.suffix.empty() && providers.size() != 1) return std::nullopt;
  }
  return offer;
}

class Claimant {
 public:
  Claimant(Scenario& scenario, Supply& supply, placement::Client& client,
           const ScheduleOptions& options, const ClaimOptions& claiming)
      : scenario_(scenario),
        supply_(supply),
        client_(client),
        options_(options),
        claiming_(claiming),
        servers_(instance_uuids(scenario.request, options)),
        policy_filter_(policy_filter(scenario, options.strict)) {}

  Plan run() {
    if (std::optional<Plan> plan = resume()) return *plan;
    for (int attempt = 0; attempt < kMostClaims; ++attempt) {
      const Clock::time_point start = Clock::now();
      if (std::optional<Plan> plan = try_once()) return *plan;
      // Those who collided would otherwise all pick the same next host at the same time.
      const Clock::duration longest = 10ms + (Clock::now() - start) * std::min(attempt + 1, 4);
      std::this_thread::sleep_for(longest * std::uniform_real_distribution()(jitter_));
    }
    throw ServerError(fmt::format("{} claims in a row were refused: {}", kMostClaims, setback_));
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Gives the same answer as the earlier attempt, where that can be known.
  std::optional<Plan> resume() {
    if (claiming_.earlier.empty()) return std::nullopt;
    Plan plan{.claimed = true, .query = placement_request(scenario_.request)};
    for (const Claim& claim : claiming_.earlier) {
      if (const std::optional<Offer> offer = offer_behind(claim, plan.query)) {
        plan.servers.push_back({std::string(claim.server.str()), claim.node, *offer});
      }
    }
    if (plan.servers.size() == servers_.size() && keeps_policy(plan)) return plan;
    for (const Claim& claim : claiming_.earlier) withdraw(client_, claim);
    return std::nullopt;
  }

  // nullopt if it has lost a race.
  std::optional<Plan> try_once() {
    Trial trial(scenario_);
    while (!find_group(trial)) std::this_thread::sleep_for(50ms);
    Plan plan = decide(scenario_, supply_, options_,
                       [&](const Offers& offers) { follow_usage(trial, offers); });
    if (!plan.refusal.empty()) return plan;
    try {
      return claim(plan) ? std::optional(std::move(plan)) : std::nullopt;
    } catch (const ServerError& error) {
      throw ServerError(fmt::format("{}. If the claim was written even so, it is that of server {}",
                                    error.what(), servers_.front()));
    }
  }

  // Returns false, and counts no claim, while claims alone spread an affinity group over several
  // hosts: all but one are then about to be withdrawn, and to join any would hide that.
  bool find_group(Trial& trial) {
    claiming_.find_servers(trial);
    const ServerGroup& group = scenario_.request.group;
    const bool may_wait = policy_filter_ != nullptr && group.policy == Policy::kAffinity &&
                          Clock::now() < start_ + kLongestRace;
    const std::size_t settled = group.hosts.size();
    const Locations claims = find_claims(scenario_, supply_, servers_);
    if (may_wait) {
      Trial look(scenario_);
      count_servers(look, claims);
      if (group.hosts.size() > std::max<std::size_t>(settled, 1)) return false;
    }
    count_servers(trial, claims);
    return true;
  }

  // The hosts' own numbers lag behind claims, so they move by as much as Placement's have.
  void follow_usage(Trial& trial, const Offers& offers) {
    if (!first_used_on_) {
      first_used_on_ = offers.used_on;
      return;
    }
    for (std::size_t row = 0; row < scenario_.hosts.size(); ++row) {
      const HostId node = host_at(row);
      if (!offers.has_room(node)) continue;
      placement::Resources then = first_used_on_(node);
      placement::Resources now = offers.used_on(node);
      if (then.empty() || now.empty() || then == now) continue;
      const auto growth = [&](const char* name) { return now[Symbol(name)] - then[Symbol(name)]; };
      Host& host = trial.host(node);
      host.vcpus_used += growth("VCPU") + growth("PCPU");
      host.free_ram_mb -= growth("MEMORY_MB");
      host.free_disk_mb -= growth("DISK_GB") * kMbPerGb;
    }
  }

  // Returns false if it has lost a race. Otherwise the plan is now claimed, or refused.
  bool claim(Plan& plan) {
    const Request& request = scenario_.request;
    std::vector<std::optional<Consumer>> held(plan.servers.size());
    placement::in_parallel(claiming_.as_nova ? held.size() : 0, [&](std::size_t at) {
      held[at] = client_.find_consumer(Uuid::parse(servers_[at]).value());
    });
    std::vector<Claim> claims;
    std::vector<Consumer> consumers;
    std::set<Uuid> existing;
    for (std::size_t at = 0; at < held.size(); ++at) {
      const Server& server = plan.servers[at];
      Consumer consumer = held[at].value_or(Consumer{Uuid::parse(server.instance_uuid).value()});
      if (held[at]) existing.insert(consumer.uuid);
      consumer.project = Symbol(request.project_id);
      consumer.user = Symbol(request.user_id);
      if (!claiming_.as_nova) consumer.type = Symbol("INSTANCE");
      Claim claim{consumer.uuid, server.node.value(), consumer.allocations};
      // As in Nova, a provider that both have, such as shared storage, is not counted twice.
      consumer.allocations.insert(server.offer.allocations.begin(), server.offer.allocations.end());
      claim.after = consumer.allocations;
      claiming_.on_claim(claim);
      claims.push_back(std::move(claim));
      consumers.push_back(std::move(consumer));
    }

    if (const std::optional<placement::Complaint> conflict = client_.claim(consumers, existing)) {
      setback_ = conflict->detail;
      if (!conflict->is_about_consumer()) return false;
      plan.refuse(kClaimStep,
                  fmt::format("Server {} already has an allocation.", servers_.front()));
      return true;
    }
    plan.claimed = keeps_policy(plan);
    if (plan.claimed) return true;
    for (const Claim& claim : claims) withdraw(client_, claim);
    setback_ = "another member of the server group made its claim at the same time";
    return false;
  }

  bool keeps_policy(const Plan& plan) {
    if (policy_filter_ == nullptr) return true;
    const ServerGroup& group = scenario_.request.group;
    std::set<std::string> allowed = group.hosts;
    Trial trial(scenario_);
    claiming_.find_servers(trial);
    count_servers(trial, find_claims(scenario_, supply_, servers_));
    for (const Server& server : plan.servers) {
      Host& host = trial.host(server.node.value());
      trial.request().instance_uuid = server.instance_uuid;
      if (!policy_filter_->passes(host, scenario_.request, scenario_.config)) return false;
      if (!host.holds(server.instance_uuid)) host.instances.push_back(server.instance_uuid);
      trial.request().group.members.insert(server.instance_uuid);
      allowed.insert(host.host);
    }
    return group.policy != Policy::kAffinity || std::ranges::includes(allowed, group.hosts);
  }

  Scenario& scenario_;
  Supply& supply_;
  placement::Client& client_;
  const ScheduleOptions& options_;
  const ClaimOptions& claiming_;
  const std::vector<std::string> servers_;
  const Filter* const policy_filter_;
  const Clock::time_point start_ = Clock::now();
  std::minstd_rand jitter_{std::random_device()()};
  std::function<placement::Resources(HostId)> first_used_on_;
  std::string setback_;
};

// Only a server that is evacuated holds anything of its own while it is scheduled. That is on the
// host that the request ignores, or on others that are down and that it has left before.
bool was_left(const Scenario& scenario, HostId node) {
  const std::vector<std::string>& ignored = scenario.request.ignore_hosts;
  if (ignored.empty()) return false;
  const Host& host = scenario.host(node);
  return host.service.forced_down ||
         host.service.seconds_since_heartbeat > scenario.config.service_down_time ||
         std::ranges::count(ignored, openstack::lower_case(host.host), openstack::lower_case) > 0;
}

std::optional<Claim> earlier_claim_in(const Consumer& held, const Scenario& scenario,
                                      placement::Client& client) {
  Allocations before;
  Allocations shared;
  std::set<HostId> nodes;
  for (const auto& part : held.allocations) {
    const std::optional<HostId> node = node_above(client, *scenario.nodes_by_uuid, part.first);
    if (!node) {
      shared.insert(part);
    } else if (was_left(scenario, *node)) {
      before.insert(part);
    } else {
      nodes.insert(*node);
    }
  }
  if (nodes.size() != 1) return std::nullopt;
  if (!before.empty()) before.merge(shared);
  return Claim{held.uuid, *nodes.begin(), before, held.allocations};
}

}  // namespace

Plan decide_and_claim(Scenario& scenario, Supply& supply, placement::Client& client,
                      const ScheduleOptions& options, const ClaimOptions& claiming) {
  check_claimable(scenario);
  return Claimant(scenario, supply, client, options, claiming).run();
}

std::vector<Claim> find_earlier_claims(const Scenario& scenario, placement::Client& client,
                                       const std::vector<std::string>& servers) {
  std::vector<Claim> claims;
  for (const std::string& server : servers) {
    const std::optional<Consumer> held = client.find_consumer(Uuid::parse(server).value());
    if (auto claim = held ? earlier_claim_in(*held, scenario, client) : std::nullopt) {
      claims.push_back(std::move(*claim));
    }
  }
  return claims;
}

bool withdraw(placement::Client& client, const Claim& claim,
              const std::function<bool()>& is_unused) {
  for (int attempt = 0; attempt < kMostClaims; ++attempt) {
    std::optional<Consumer> held = client.find_consumer(claim.server);
    if (!held || held->allocations != claim.after || !is_unused()) return false;
    held->allocations = claim.before;
    if (!client.claim({*held}, {claim.server})) return true;
  }
  throw ServerError(fmt::format("the claim of server {} cannot be withdrawn", claim.server.str()));
}

}  // namespace berth::nova
