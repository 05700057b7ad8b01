#include "cli/nova.h"

#include <chrono>
#include <memory>

#include "base/text.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "document/stream.h"
#include "openstack/nova/explanation.h"
#include "openstack/nova/input/input.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/placement_request.h"
#include "openstack/nova/report.h"
#include "openstack/placement/client/download.h"

namespace berth::cli {
namespace {

constexpr std::int64_t kMostServers = 10'000;

struct NovaOptions {
  std::vector<std::string> files;
  std::vector<std::string> config_files;
  std::string placement;
  std::string flavor;
  std::string zone;
  std::string instance_uuid;
  std::string project;
  std::string format = "table";
  std::int64_t count = 1;
  bool claim = false;
  bool strict = false;
  bool stats = false;
};

void override_request(const NovaOptions& options, nova::Request& request) {
  if (!options.flavor.empty()) request.flavor = {.name = options.flavor};
  if (!options.zone.empty()) request.set_availability_zone(options.zone);
  if (!options.project.empty()) request.project_id = options.project;
  if (!options.instance_uuid.empty()) request.instance_uuid = options.instance_uuid;
  if (request.instance_uuid.empty()) {
    // Without a claim, the same input gives the same output.
    using openstack::Uuid;
    request.instance_uuid = (options.claim ? Uuid::random() : Uuid::derived_from("server")).str();
  }
}

void report_doubts(const nova::Scenario& scenario) {
  for (const std::string& what : nova::unevaluated(scenario)) {
    report_warning(fmt::format("{} is not evaluated, so Nova may choose otherwise", what));
  }
  if (const std::vector<std::string> servers = unlocated_servers(scenario); !servers.empty()) {
    report_warning(fmt::format("no host is known to hold {}, which the group or a hint names",
                               list_some(servers, 3)));
  }
  if (lacks_group_policy(scenario.request)) {
    report_warning("the flavor has no group_policy. berth takes none; Nova would find no host");
  }
}

// The scenario, and where its candidates come from.
struct Session {
  explicit Session(const NovaOptions& options) {
    nova::Config config = nova::default_config();
    if (!options.config_files.empty()) {
      read_config(openstack::ConfigFile(options.config_files), config);
    }
    nova::Input input(std::move(config));
    for (const std::string& path : options.files) {
      read_file(path, [&](Value document) { input.read(document); });
    }
    override_request(options, input.request());
    if (!options.placement.empty()) client.emplace(options.placement, openstack::from_environment);
    if (!input.has_hosts()) {
      if (!client) throw InputError("the input has no hosts, and there is no --placement to ask");
      report_warning(
          "the input has no hosts, so each root provider is taken for a host that is up");
      for (const placement::Provider& provider : list_providers(*client)) {
        if (!provider.parent) input.add_node(provider.name);
      }
    }
    scenario = std::move(input).finish(report_warning);
    supply = client ? supply_from_service(*client, scenario) : supply_from_hosts(scenario);
    report_doubts(scenario);
  }

  nova::Scenario scenario;
  std::optional<placement::Client> client;
  std::unique_ptr<nova::Supply> supply;
};

ExitCode schedule(const NovaOptions& options) {
  using Clock = std::chrono::steady_clock;
  if (options.claim && options.placement.empty()) throw InputError("--claim needs --placement");
  if (options.count < 1 || options.count > kMostServers) {
    throw InputError(fmt::format("--count must be from 1 to {}", kMostServers));
  }
  const nova::ScheduleOptions wishes{static_cast<std::size_t>(options.count), options.strict};
  const Clock::time_point start = Clock::now();
  Session session(options);
  const Clock::time_point read = Clock::now();
  const nova::Plan plan =
      options.claim ? decide_and_claim(session.scenario, *session.supply, *session.client, wishes)
                    : decide(session.scenario, *session.supply, wishes);
  print_as(
      options.format, [&](Writer& out) { write_plan(out, session.scenario, plan); },
      [&](Page& page) { show_plan(page, session.scenario, plan); });
  if (options.stats) {
    using Seconds = std::chrono::duration<double>;
    report_note(fmt::format("read in {:.3f}s, decided and written in {:.3f}s",
                            Seconds(read - start).count(), Seconds(Clock::now() - read).count()));
  }
  return plan.refusal.empty() ? ExitCode::kYes : ExitCode::kNo;
}

ExitCode explain(const NovaOptions& options) {
  const Session session(options);
  const nova::Explanation explanation(session.scenario, *session.supply, options.strict);
  print_as(
      options.format, [&](Writer& out) { explanation.write(out); },
      [&](Page& page) { explanation.show(page, options.format == "wide"); });
  return explanation.has_host() ? ExitCode::kYes : ExitCode::kNo;
}

std::vector<Option> shared_options(NovaOptions& options) {
  return {
      {"-f,--filename",
       &options.files,
       "The request, hosts and aggregates, or what `openstack ... -f json` prints. Repeatable",
       "PATH",
       {},
       true},
      {"--config-file,--nova-conf", &options.config_files, "A nova.conf. Repeatable", "FILE"},
      {"--placement", &options.placement,
       "Take capacity and use from this service, and not from the hosts' numbers", "URL"},
      {"--flavor", &options.flavor, "A flavor of the input, in place of the request's", "NAME"},
      {"--availability-zone", &options.zone, "In place of the request's", "ZONE[:HOST[:NODE]]"},
      {"--project", &options.project, "In place of the request's", "ID"},
      {"--instance-uuid", &options.instance_uuid, "In place of the request's", "UUID"},
      {"--strict", &options.strict,
       "Refuse a forced host that fails a filter or is in another zone"},
      format_option(options.format),
  };
}

}  // namespace

Command nova_command() {
  const auto options = std::make_shared<NovaOptions>();
  Command schedules{
      .name = "schedule",
      .summary = "Choose a host as nova-scheduler does, and claim it if asked.",
      .example =
          "berth nova schedule -f cloud.yaml -f request.yaml --placement http://127.0.0.1:8778 "
          "--claim",
      .options = shared_options(*options),
      .run = [options] { return schedule(*options); },
  };
  schedules.options.insert(schedules.options.end(),
                           {{"--claim", &options->claim, "Write the allocations to Placement"},
                            {"--count", &options->count, "Place this many servers, or none", "N"},
                            {"--stats", &options->stats, "Print timings to standard error"}});
  Command explains{
      .name = "explain",
      .summary = "Show each filter's verdict on each host, the weights and the ranking.",
      .example = "berth nova explain -f cloud.yaml -f request.yaml",
      .options = shared_options(*options),
      .run = [options] { return explain(*options); },
  };
  return {.name = "nova",
          .summary = "Nova's choice of a host: make it, claim it, explain it.",
          .subcommands = {std::move(schedules), std::move(explains)}};
}

}  // namespace berth::cli
