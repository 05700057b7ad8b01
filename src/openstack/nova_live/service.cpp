#include "openstack/nova_live/service.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <list>

#include "base/log.h"
#include "base/text.h"
#include "openstack/messaging/rpc_server.h"
#include "openstack/nova/input/read_config.h"
#include "openstack/nova_live/chore.h"
#include "openstack/nova_live/service_row.h"
#include "openstack/nova_live/worker.h"
#include "openstack/placement/store/database_url.h"

namespace berth::nova {
namespace {

// Of the scheduler's RPC interface, whose major version is 4.
constexpr std::int64_t kNewestMinor = 5;
constexpr std::int64_t kNovasCandidateLimit = 1000;

constexpr std::string_view kAggregateCasts[] = {"update_aggregates", "delete_aggregate"};
// These need no action: each call looks up the servers that it names.
constexpr std::string_view kInstanceCasts[] = {"update_instance_info", "delete_instance_info",
                                               "sync_instance_info"};

// The options that concern the service, and not its choices.
struct ServiceSettings {
  explicit ServiceSettings(const openstack::ConfigFile& nova_conf) {
    const openstack::ConfigSection general = nova_conf["default"];
    if (general.text("config_source")) {
      general.fail("config_source", "berth reads only files and the environment");
    }
    if (general.text("servicegroup_driver").value_or("db") != "db") {
      general.fail("servicegroup_driver", "berth reads heartbeats only from the database");
    }
    std::array<char, HOST_NAME_MAX + 1> machine{};
    gethostname(machine.data(), machine.size() - 1);
    host = general.text("host").value_or(machine.data());
    report_interval = std::chrono::seconds(general.integer("report_interval").value_or(10));
    transport = messaging::read_transport(nova_conf, "nova", "scheduler", host);

    if (nova_conf["scheduler"].integer("discover_hosts_in_cells_interval") >= 0) {
      log(LogLevel::kWarning,
          "berth ignores discover_hosts_in_cells_interval: map new hosts with "
          "`nova-manage cell_v2 discover_hosts`");
    }
  }

  std::string host;
  std::chrono::seconds report_interval{};
  messaging::Transport transport;
};

Config service_config(const openstack::ConfigFile& nova_conf) {
  Config config = default_config();
  config.max_placement_results = kNovasCandidateLimit;
  read_config(nova_conf, config);
  std::erase(config.unevaluated, kRoutedNetworksOption);
  return config;
}

// The caller raises these as a RemoteError.
std::optional<messaging::Failure> refusal_to_dispatch(const messaging::Message& call) {
  constexpr const char* kModule = "oslo_messaging.rpc.dispatcher";
  const auto minor =
      call.version.starts_with("4.") ? parse_integer(call.version.substr(2)) : std::nullopt;
  if (!minor || minor > kNewestMinor) {
    return {
        {kModule, "UnsupportedVersion", "Endpoint does not support RPC version " + call.version}};
  }
  if (call.method != "select_destinations") {
    return {{kModule, "NoSuchMethod", "Endpoint does not support RPC method " + call.method}};
  }
  return std::nullopt;
}

}  // namespace

void check_service(const openstack::ConfigFile& nova_conf) {
  service_config(nova_conf);
  const ServiceSettings settings(nova_conf);
  const Commons commons(nova_conf, "", false);
  placement::expect_client(placement::parse_database_url(commons.urls.api));
}

class SchedulerService::Implementation {
 public:
  Implementation(const openstack::ConfigFile& nova_conf, const ServiceOptions& options)
      : settings_(nova_conf),
        commons_(nova_conf, options.decision_log, options.strict),
        health_link_(commons_.urls.api) {
    Config config = service_config(nova_conf);
    follow_oldest_release(config, commons_.urls);
    while (workers_.size() < options.workers) workers_.emplace_back(commons_, config);
    const auto nodes = static_cast<std::int64_t>(workers_.front().refresh());
    log(LogLevel::kInfo, fmt::format("found {}, and follows Nova {}",
                                     counted(nodes, "compute node"), config.release));
    // On the queue, a replica without Placement would fail its share of all builds.
    try_placement();
    log(LogLevel::kInfo, "Placement is at " + commons_.placement.client().name());
    rpc_.emplace(settings_.transport, endpoint());
    start_chores();
  }

  http::Response handle(const http::Request& request) {
    const std::string_view path = request.path();
    if (path != "/healthz" && path != "/metrics" && path != "/debug/decisions") {
      return http::text_response(404, "not found\n");
    }
    if (request.method != "GET") return http::text_response(405, "only GET is allowed\n");
    if (path == "/healthz") return health();
    if (path == "/debug/decisions") return decisions(request);
    commons_.meters.connected({}, rpc_->is_connected() ? 1 : 0);
    return commons_.meters.registry.scrape();
  }

 private:
  // Throws ServerError unless it answers a request that needs the scheduler's rights.
  void try_placement() {
    commons_.placement.client().find_consumer(
        placement::Uuid::parse("00000000-0000-0000-0000-000000000000").value());
  }

  messaging::Endpoint endpoint() {
    messaging::Endpoint made{.on_cast = [this](const messaging::Message& cast) { hear(cast); },
                             .on_connect = [this] { ++commons_.aggregate_changes; }};
    for (Worker& worker : workers_) {
      made.workers.emplace_back([&worker](const messaging::Message& call) -> messaging::Outcome {
        const std::optional<messaging::Failure> refusal = refusal_to_dispatch(call);
        if (!refusal) return worker.select_destinations(call);
        log(LogLevel::kWarning, refusal->message);
        return *refusal;
      });
    }
    return made;
  }

  // Nova writes an aggregate to the database before it tells of it.
  void hear(const messaging::Message& cast) {
    const bool of_aggregates = std::ranges::count(kAggregateCasts, cast.method) > 0;
    if (of_aggregates) ++commons_.aggregate_changes;
    const bool is_known = of_aggregates || std::ranges::count(kInstanceCasts, cast.method) > 0;
    commons_.meters.casts({{"method", is_known ? cast.method : "other"}}, 1);
  }

  void start_chores() {
    const auto on_withdrawn = [this](std::string_view server, std::string_view node) {
      commons_.meters.withdrawn({}, 1);
      log(LogLevel::kWarning,
          fmt::format("withdrew the claim of {} on {}, which Nova did not use", server, node));
    };
    claim_chore_ = start_chore("cannot follow a claim", std::chrono::seconds(1),
                               [this, on_withdrawn] { commons_.claims.review(on_withdrawn); });
    if (commons_.urls.own.empty() || settings_.report_interval.count() <= 0) return;
    own_link_.emplace(commons_.urls.of_cell(commons_.urls.own));
    report_chore_ = start_chore("cannot report to `services`", settings_.report_interval, [this] {
      if (rpc_->is_connected()) report_alive(*own_link_, settings_.host);
    });
  }

  // The causes are in the log, and not for strangers.
  http::Response health() {
    if (!rpc_->is_connected()) return http::text_response(503, "no broker answers\n");
    try {
      const std::lock_guard lock(health_mutex_);
      health_link_.execute("DO 1");
    } catch (const ServerError&) {
      return http::text_response(503, "the API's database does not answer\n");
    }
    try {
      try_placement();
    } catch (const ServerError&) {
      return http::text_response(503, "Placement does not answer\n");
    }
    return http::text_response(200, "ok\n");
  }

  // It names hosts and other projects' servers, and nothing here checks a token.
  http::Response decisions(const http::Request& request) const {
    // A page in a browser on this machine would come under a name of its own.
    const std::string_view host = request.headers.find("Host").value_or("");
    const bool is_bracketed = host.starts_with('[');
    const std::string name(split(host.substr(is_bracketed ? 1 : 0), is_bracketed ? "]" : ":")[0]);
    if (!http::is_loopback({request.peer}) || !http::is_loopback({name})) {
      return http::text_response(403, "the journal is served only on loopback\n");
    }
    std::map<std::string, std::string> wanted{{"request", ""}, {"instance", ""}};
    for (const auto& [key, value] : http::parse_query(request.query())) {
      if (!wanted.contains(key)) return http::text_response(400, "expected request or instance\n");
      wanted[key] = value;
    }
    return {200,
            {{"Content-Type", "application/json"}},
            commons_.journal.recent(wanted["request"], wanted["instance"])};
  }

  const ServiceSettings settings_;
  Commons commons_;
  std::list<Worker> workers_;
  std::mutex health_mutex_;
  Link health_link_;
  std::optional<Link> own_link_;
  std::jthread claim_chore_;
  std::optional<messaging::RpcServer> rpc_;
  std::jthread report_chore_;
};

SchedulerService::SchedulerService(const openstack::ConfigFile& nova_conf,
                                   const ServiceOptions& options)
    : implementation_(std::make_unique<Implementation>(nova_conf, options)) {}

SchedulerService::~SchedulerService() = default;

http::Response SchedulerService::handle(const http::Request& request) {
  return implementation_->handle(request);
}

}  // namespace berth::nova
