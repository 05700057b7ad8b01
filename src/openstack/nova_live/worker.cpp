#include "openstack/nova_live/worker.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "base/text.h"
#include "openstack/nova/report.h"
#include "openstack/nova_live/api_records.h"
#include "openstack/nova_live/selection.h"
#include "openstack/placement/cloud/record_json.h"

namespace berth::nova {
namespace {

constexpr std::string_view kPlaced = "placed";
constexpr std::string_view kNoValidHost = "no_valid_host";
constexpr std::string_view kUnevaluated = "unevaluated";
constexpr std::string_view kAbandoned = "abandoned";
constexpr std::string_view kFailed = "failed";

constexpr std::string_view kPrefilterStep = "the prefilters";

// The owner of a server can read its fault, whoever made the request, so this names no host and no
// other server.
std::string reason_for_owner(const CallRecord& record, const Plan& plan) {
  if (record.outcome == kUnevaluated) {
    return plan.last_step.empty()
               ? fmt::format("The scheduler cannot evaluate the request: {}.", record.message)
               : fmt::format("The scheduler cannot evaluate the request in {}.", plan.last_step);
  }
  if (record.outcome != kNoValidHost) return "The scheduler could not complete the request.";
  if (plan.last_step.empty()) return "There are no hosts.";
  if (plan.last_step == kPrefilterStep) return plan.refusal + ".";
  if (plan.last_step == Shortlist::kPlacementStep) {
    return "No host is left after Placement: none that is enabled and open to the server has the "
           "resources and traits that it needs.";
  }
  return fmt::format("No host is left after {}.", plan.last_step);
}

// Nova shows a fault's traceback to administrators only.
messaging::Failure failure_of(const CallRecord& record, const Plan& plan) {
  return {.module = "nova.exception",
          .name = "NoValidHost",
          .message = "No valid host was found. " + reason_for_owner(record, plan),
          .traceback = record.message + "\n"};
}

// It may have lain in the queue while no scheduler ran. The context is a little older than the
// call.
bool may_be_stale(const messaging::Message& call) {
  using std::chrono::system_clock;
  const auto began = parse_timestamp(fmt::format("{}Z", call.context("timestamp").string()));
  const Timestamp now{system_clock::to_time_t(system_clock::now())};
  return call.redelivered || !began ||
         seconds_between(*began, now) >= call.timeout.value_or(std::chrono::seconds(0)).count();
}

std::vector<std::string> read_instance_uuids(Value arguments) {
  std::vector<std::string> servers;
  for (const Value uuid : arguments.require("instance_uuids").items()) {
    servers.emplace_back(placement::read_uuid(uuid).str());
  }
  if (servers.empty()) throw InputError("instance_uuids is empty");
  return servers;
}

std::string describe_choices(const Scenario& scenario, const Plan& plan) {
  std::vector<std::string> choices;
  for (const Server& server : plan.servers) {
    const Host& host = scenario.host(server.node.value());
    const std::string skipped = describe_skipped(server.skipped, server.wrong_zone);
    choices.push_back(fmt::format("host {} node {}{}", host.host, host.hypervisor_hostname,
                                  skipped.empty() ? "" : ". " + skipped));
  }
  return "Placed on " + list_some(choices, 3);
}

}  // namespace

Commons::Commons(const openstack::ConfigFile& nova_conf, const std::string& decision_log,
                 bool is_strict)
    : strict(is_strict),
      urls(nova_conf),
      placement(nova_conf),
      routed_networks(RoutedNetworks::if_enabled(nova_conf)),
      claims(urls, placement),
      journal(decision_log) {}

Worker::Worker(Commons& commons, Config config)
    : commons_(commons), cloud_(commons.urls, std::move(config), false) {}

std::size_t Worker::refresh() {
  if (const std::uint64_t changes = commons_.aggregate_changes; changes != aggregate_changes_) {
    aggregate_changes_ = changes;
    cloud_.forget_aggregates();
  }
  cloud_.refresh();
  for (const std::string& warning : cloud_.take_warnings()) log(LogLevel::kWarning, warning);
  for (const auto& [cell, why] : cloud_.cells_down()) {
    if (!cells_reported_.contains(cell)) log(LogLevel::kWarning, why);
  }
  cells_reported_ = cloud_.cells_down();
  const std::size_t nodes = cloud_.scenario().hosts.size();
  commons_.meters.nodes({}, static_cast<double>(nodes));
  commons_.meters.cells_down({}, static_cast<double>(cells_reported_.size()));
  return nodes;
}

messaging::Outcome Worker::select_destinations(const messaging::Message& call) {
  const auto start = std::chrono::steady_clock::now();
  const Scenario& scenario = cloud_.scenario();
  CallRecord record;
  Plan plan;
  std::string selections;
  try {
    plan = schedule(call, record);
    if (record.outcome == kPlaced) {
      const bool filtered = !scenario.request.rebuild && (!is_forced(scenario) || commons_.strict);
      selections = write_selections(scenario, plan, filtered,
                                    call.arguments()["return_alternates"].boolean());
    }
  } catch (const InputError& error) {
    if (const auto* const check = dynamic_cast<const CheckError*>(&error)) {
      plan.last_step = check->step;
    }
    record.outcome = kUnevaluated;
    record.message = error.what();
  } catch (const placement::Refused& refused) {
    // Placement does not know a trait or a resource class that the flavor asks for.
    const bool is_unknown = refused.status == 400;
    if (is_unknown) plan.last_step = Shortlist::kPlacementStep;
    record.outcome = is_unknown ? kNoValidHost : kFailed;
    record.message = refused.what();
  } catch (const std::exception& error) {
    record.outcome = kFailed;
    record.message = error.what();
  }
  record.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  report(record, plan);
  if (record.outcome == kPlaced) return selections;
  return failure_of(record, plan);
}

Plan Worker::schedule(const messaging::Message& call, CallRecord& record) {
  Scenario& scenario = cloud_.scenario();
  const Value arguments = call.arguments().as_root();
  record.request_id = call.context("request_id").string();
  record.global_request_id = call.context("global_request_id").string();
  record.instances = read_instance_uuids(arguments);
  if (!arguments["return_objects"].boolean()) throw InputError("return_objects must be true");
  RequestSpec spec = read_request_spec(arguments.require("spec_obj"), scenario.config);
  spec.request.instance_uuid = record.instances.front();
  if (spec.request.user_id.empty()) spec.request.user_id = call.context("user_id").string();
  record.project_id = spec.request.project_id;
  record.flavor = spec.request.flavor.name;

  refresh();
  placement::Client& client = commons_.placement.client();
  if (!supply_) supply_ = supply_from_service(client, scenario);
  std::optional<std::string> refusal;
  if (commons_.routed_networks && !spec.request.rebuild) {
    refusal = commons_.routed_networks->apply(spec, client);
  }
  if (!refusal) refusal = cloud_.pose(std::move(spec));

  const ScheduleOptions options{
      .strict = commons_.strict, .lifts_limit = true, .instance_uuids = record.instances};
  ClaimOptions claiming{.as_nova = true,
                        .find_servers = [this](Trial& trial) { cloud_.find_servers(trial); },
                        .on_claim =
                            [&](const Claim& claim) {
                              commons_.claims.watch(claim,
                                                    scenario.host(claim.node).hypervisor_hostname);
                            }};
  Plan plan;
  if (refusal) {
    plan.refuse(kPrefilterStep, *refusal);
  } else if (scenario.request.rebuild) {
    plan = decide(scenario, *supply_, options);
  } else {
    if (call.redelivered) claiming.earlier = unused_claims(client, record.instances);
    std::ranges::for_each(claiming.earlier, claiming.on_claim);
    if (may_be_stale(call) && is_abandoned(record.instances)) {
      record.outcome = kAbandoned;
      record.message = "Nova no longer waits for the answer, so nothing is claimed.";
      return plan;
    }
    plan = decide_and_claim(scenario, *supply_, client, options, claiming);
  }

  record.outcome = plan.refusal.empty() ? kPlaced : kNoValidHost;
  record.message = plan.refusal.empty() ? describe_choices(scenario, plan) : plan.refusal;
  for (const auto& [cell, why] : cloud_.cells_down()) {
    if (!plan.refusal.empty()) record.message += " " + why;
  }
  return plan;
}

// A call may be so old that its server runs, and is in the midst of something else. Only while it
// is resized is an allocation on its own node not the one that it runs on.
std::vector<Claim> Worker::unused_claims(placement::Client& client,
                                         const std::vector<std::string>& servers) {
  const Scenario& scenario = cloud_.scenario();
  std::vector<Claim> claims = find_earlier_claims(scenario, client, servers);
  std::erase_if(claims, [&](const Claim& claim) {
    const auto server = find_server(cloud_.databases(), std::string(claim.server.str()));
    return server && server->task != "resize_prep" &&
           server->has_reached(scenario.host(claim.node).hypervisor_hostname);
  });
  return claims;
}

bool Worker::is_abandoned(const std::vector<std::string>& servers) {
  return std::ranges::all_of(servers, [this](const std::string& uuid) {
    const std::optional<ServerState> server = find_server(cloud_.databases(), uuid);
    return server && !server->may_await_host();
  });
}

void Worker::report(const CallRecord& record, const Plan& plan) {
  const Scenario& scenario = cloud_.scenario();
  commons_.journal.record(record, scenario, plan);
  const Meters& meters = commons_.meters;
  meters.calls({{"outcome", std::string(record.outcome)}}, 1);
  meters.call_seconds({}, record.seconds);
  if (record.outcome == kNoValidHost) meters.refusals({{"step", plan.last_step}}, 1);

  LogLevel level = record.outcome == kPlaced ? LogLevel::kInfo : LogLevel::kWarning;
  if (record.outcome == kFailed) level = LogLevel::kError;
  for (const Server& server : plan.servers) {
    if (!server.node || !is_forced(scenario)) continue;
    meters.forced({}, 1);
    for (const Objection& objection : server.skipped) {
      meters.skipped({{"filter", std::string(objection.check)}}, 1);
    }
    if (!server.skipped.empty() || server.wrong_zone) level = LogLevel::kWarning;
  }
  log(level, fmt::format("{} for {}: {}", record.request_id, list_some(record.instances, 3),
                         record.message));
}

}  // namespace berth::nova
