#include "cli/nova.h"

#include <chrono>
#include <memory>

#include "base/text.h"
#include "cli/output.h"
#include "cli/placement.h"
#include "cli/terminal.h"
#include "openstack/common/clouds.h"
#include "openstack/nova/claim.h"
#include "openstack/nova/explanation.h"
#include "openstack/nova/input/input.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova/locations.h"
#include "openstack/nova/placement_request.h"
#include "openstack/nova/report.h"
#include "openstack/nova_live/inquiry.h"
#include "openstack/placement/client/download.h"

namespace berth::cli {
namespace {

constexpr std::int64_t kMostServers = 10'000;

struct NovaOptions {
  std::vector<std::string> files;
  std::vector<std::string> config_files;
  std::string placement;
  std::string os_cloud;
  std::string flavor;
  std::string zone;
  std::string instance_uuid;
  std::string project;
  std::string server;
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
class Session {
 public:
  explicit Session(const NovaOptions& options) : nova_conf_(options.config_files) {
    if (options.files.empty() && options.config_files.empty()) {
      throw InputError(
          "give the hosts with -f, or the nova.conf of a live cloud with --config-file");
    }
    nova::Config config = nova::default_config();
    if (!options.config_files.empty()) read_config(nova_conf_, config);
    nova::Input input(std::move(config));
    for (const std::string& path : options.files) input.read_path(path);
    override_request(options, input.request());
    if (!options.placement.empty()) {
      client = &named_client_.emplace(options.placement, openstack::client_login(options.os_cloud));
      input.rely_on_placement();
    }
    const bool names_database = nova_conf_["api_database"].text("connection").has_value();
    if (!options.server.empty() || (!input.has_hosts() && client == nullptr && names_database)) {
      read_live(options, std::move(input));
    } else {
      read_files(std::move(input));
    }
    supply = client != nullptr ? supply_from_service(*client, scenario())
                               : supply_from_hosts(scenario());
    claiming.find_servers(located_.emplace(scenario()));
    count_servers(*located_, find_claims(scenario(), *supply));
    report_doubts(scenario());
    // A claim looks for the servers afresh.
    if (options.claim) located_.reset();
  }

  nova::Scenario& scenario() { return live_ ? live_->cloud().scenario() : from_files_; }

  placement::Client* client = nullptr;
  std::unique_ptr<nova::Supply> supply;
  nova::ClaimOptions claiming;
  std::string subject;  // What has become of the server of --server.

 private:
  void read_files(nova::Input input) {
    if (!input.has_hosts()) {
      if (client == nullptr) {
        throw InputError("the input has no hosts, and there is no --placement to ask");
      }
      report_warning(
          "the input has no hosts, so each root provider is taken for a host that is up");
      for (const placement::Provider& provider : list_providers(*client)) {
        if (!provider.parent) input.add_node(provider.name);
      }
    }
    from_files_ = std::move(input).finish(report_warning);
  }

  void read_live(const NovaOptions& options, nova::Input input) {
    live_.emplace(nova_conf_, report_warning);
    if (options.server.empty()) {
      live_->ask(std::move(input));
    } else {
      subject = live_->ask_again(options.server);
    }
    if (client == nullptr) client = &live_->placement();
    claiming.find_servers = [this](nova::Trial& trial) { live_->cloud().find_servers(trial); };
  }

  const openstack::ConfigFile nova_conf_;
  std::optional<placement::Client> named_client_;
  nova::Scenario from_files_;
  std::optional<nova::Inquiry> live_;
  std::optional<nova::Trial> located_;
};

ExitCode schedule(const NovaOptions& options) {
  using Clock = std::chrono::steady_clock;
  if (options.count < 1 || options.count > kMostServers) {
    throw InputError(fmt::format("--count must be from 1 to {}", kMostServers));
  }
  const nova::ScheduleOptions wishes{static_cast<std::size_t>(options.count), options.strict};
  const Clock::time_point start = Clock::now();
  Session session(options);
  if (options.claim && session.client == nullptr) throw InputError("--claim needs --placement");
  const Clock::time_point read = Clock::now();
  nova::Scenario& scenario = session.scenario();
  const nova::Plan plan =
      options.claim
          ? decide_and_claim(scenario, *session.supply, *session.client, wishes, session.claiming)
          : decide(scenario, *session.supply, wishes);
  print_as(
      options.format,
      [&](Writer& out) { out.object([&] { write_plan_fields(out, scenario, plan); }); },
      [&](Page& page) { show_plan(page, scenario, plan); });
  if (options.stats) {
    using Seconds = std::chrono::duration<double>;
    report_note(fmt::format("read in {:.3f}s, decided and written in {:.3f}s",
                            Seconds(read - start).count(), Seconds(Clock::now() - read).count()));
  }
  return plan.refusal.empty() ? ExitCode::kYes : ExitCode::kNo;
}

ExitCode explain(const NovaOptions& options) {
  const bool changes_request = !options.files.empty() || !options.flavor.empty() ||
                               !options.zone.empty() || !options.project.empty() ||
                               !options.instance_uuid.empty();
  if (!options.server.empty() && changes_request) {
    throw InputError("--server takes the whole request from Nova: give no file and no part of one");
  }
  Session session(options);
  if (!session.subject.empty()) report_note(session.subject);
  const nova::Explanation explanation(session.scenario(), *session.supply, options.strict);
  print_as(
      options.format, [&](Writer& out) { explanation.write(out); },
      [&](Page& page) { explanation.show(page, options.format == "wide"); });
  return explanation.has_host() ? ExitCode::kYes : ExitCode::kNo;
}

std::vector<Option> shared_options(NovaOptions& options) {
  return {
      {"-f,--filename", &options.files,
       "The request, hosts and aggregates, or what `openstack ... -f json` prints. Repeatable",
       "PATH"},
      {"--config-file,--nova-conf", &options.config_files,
       "A nova.conf. Without hosts in -f and without --placement, berth reads the live cloud that "
       "it names. Repeatable",
       "FILE"},
      {"--placement", &options.placement,
       "Read capacity and usage from this Placement service, and not from the input files", "URL"},
      cloud_option(options.os_cloud),
      {"--flavor", &options.flavor,
       "Replace the request's flavor with this one from the input or the cloud", "NAME"},
      {"--availability-zone", &options.zone, "Replace the request's availability zone",
       "ZONE[:HOST[:NODE]]"},
      {"--project", &options.project, "Replace the request's project", "ID"},
      {"--instance-uuid", &options.instance_uuid, "Replace the request's instance UUID", "UUID"},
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
                            {"--count", &options->count,
                             "Place this many servers. If one does not fit, place none", "N"},
                            {"--stats", &options->stats, "Print timings to standard error"}});
  Command explains{
      .name = "explain",
      .summary = "Show each filter's verdict on each host, the weights and the ranking.",
      .example = "berth nova explain -f cloud.yaml -f request.yaml",
      .options = shared_options(*options),
      .run = [options] { return explain(*options); },
  };
  explains.options.push_back({"--server", &options->server,
                              "Explain the request of this server in the live cloud", "UUID"});
  return {.name = "nova",
          .summary = "Choose hosts for OpenStack servers as nova-scheduler does.",
          .subcommands = {std::move(schedules), std::move(explains), nova_serve_command()}};
}

}  // namespace berth::cli
