#include "cli/run.h"

#include <absl/time/time.h>
#include <fmt/core.h>
#include <unistd.h>

#include <future>

#include "base/log.h"
#include "base/stop_signal.h"
#include "base/text.h"
#include "http/server.h"
#include "kube/live/secure_port.h"

namespace berth::cli {
namespace {

// A flag that is given wins over the configuration.
struct RunOptions {
  std::string config;
  std::string kubeconfig;
  std::string context;
  std::optional<double> qps;
  std::optional<std::int64_t> burst;
  kube::Config::LeaderElection election;
  std::string resource_lock = "leases";

  std::string bind_address = "0.0.0.0";
  std::int64_t secure_port = 10259;
  std::string certificate_file;
  std::string key_file;
  std::string tls_min_version = "VersionTLS12";
  std::vector<std::string> cipher_suites;
  std::string authentication_kubeconfig;
  std::string authorization_kubeconfig;
  std::vector<std::string> open_paths;
  bool profiling = false;

  std::int64_t verbosity = 0;
  bool shadow = false;
  std::string decision_log;
  std::string kubelet_hold = "5m";
};

kube::Clock::duration parse_duration(std::string_view what, const std::string& text) {
  absl::Duration time;
  if (!absl::ParseDuration(text, &time) || time < absl::ZeroDuration() || time > absl::Hours(24)) {
    throw InputError(fmt::format("{}: \"{}\" is not a time like 15s, of at most 24h", what, text));
  }
  return absl::ToChronoNanoseconds(time);
}

std::vector<std::string> split_at_commas(const std::vector<std::string>& lists) {
  std::vector<std::string> items;
  for (const std::string& list : lists) {
    for (const std::string_view item : split(list, ",")) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
  }
  return items;
}

std::optional<kube::ElectionSettings> election_of(const kube::Config::LeaderElection& flags,
                                                  const kube::Config::LeaderElection& file) {
  using Given = kube::Config::LeaderElection;
  if (!flags.enabled.value_or(file.enabled.value_or(true))) return std::nullopt;
  const auto given = [&](std::string Given::* field) {
    return (flags.*field).empty() ? file.*field : flags.*field;
  };
  const auto take_time = [&](std::string_view what, auto field, kube::Clock::duration& time) {
    if (!given(field).empty()) time = parse_duration(what, given(field));
  };
  const auto take_name = [&](auto field, Symbol& name) {
    if (!given(field).empty()) name = Symbol(given(field));
  };
  kube::ElectionSettings settings;
  take_time("the lease duration", &Given::lease_duration, settings.lease_duration);
  take_time("the renew deadline", &Given::renew_deadline, settings.renew_deadline);
  take_time("the retry period", &Given::retry_period, settings.retry_period);
  take_name(&Given::lease_name, settings.lease.name);
  take_name(&Given::lease_namespace, settings.lease.ns);
  if (settings.retry_period.count() == 0 || settings.retry_period >= settings.renew_deadline ||
      settings.renew_deadline >= settings.lease_duration) {
    throw InputError("leader election needs 0 < retry period < renew deadline < lease duration");
  }
  return settings;
}

kube::LiveSettings live_settings(const RunOptions& options) {
  // kube-scheduler's, for a limit of which only the other half is given.
  constexpr double kDefaultQps = 50;
  constexpr std::int64_t kDefaultBurst = 100;
  kube::Config config = kube::ConfigFile(options.config).under({});
  const double qps = options.qps.value_or(config.client.qps.value_or(0));
  const std::int64_t burst = options.burst.value_or(config.client.burst.value_or(0));
  if (burst < 0) throw InputError("--kube-api-burst must not be negative");
  kube::LiveSettings settings{.qps = qps == 0 && burst != 0 ? kDefaultQps : qps,
                              .burst = burst == 0 ? kDefaultBurst : burst,
                              .election = election_of(options.election, config.leader_election),
                              .shadow = options.shadow,
                              .decision_log = options.decision_log,
                              .kubelet_hold = std::chrono::ceil<std::chrono::seconds>(
                                  parse_duration("--kubelet-hold", options.kubelet_hold))};
  settings.access = kube::find_access(
      options.kubeconfig.empty() ? config.client.kubeconfig : options.kubeconfig, options.context);
  settings.config = std::move(config);
  return settings;
}

http::ServerOptions listening_of(const RunOptions& options) {
  if (options.secure_port < 0 || options.secure_port > UINT16_MAX) {
    throw InputError("--secure-port must be from 0 to 65535");
  }
  if (options.certificate_file.empty() != options.key_file.empty()) {
    throw InputError("--tls-cert-file and --tls-private-key-file go together");
  }
  return {.address = {options.bind_address, static_cast<std::uint16_t>(options.secure_port)},
          .certificate_file = options.certificate_file,
          .key_file = options.key_file,
          .self_signed = options.certificate_file.empty(),
          .tls13_only = options.tls_min_version == "VersionTLS13",
          .cipher_suites = split_at_commas(options.cipher_suites),
          .max_connections = 256};
}

void run_until_signalled(kube::LiveScheduler& scheduler, const StopSignal& signal) {
  std::stop_source stop;
  std::future<void> ended = std::async(std::launch::async, [&] {
    try {
      scheduler.run(stop.get_token());
    } catch (...) {
      kill(getpid(), SIGTERM);
      throw;
    }
  });
  signal.wait();
  log(LogLevel::kInfo, "stopping");
  stop.request_stop();
  ended.get();
}

ExitCode run_scheduler(const RunOptions& options) {
  constexpr std::int64_t kDebugVerbosity = 4;
  if (options.verbosity >= kDebugVerbosity) set_log_level(LogLevel::kDebug);
  const http::ServerOptions listening = listening_of(options);
  kube::LiveSettings settings = live_settings(options);
  const auto access_by = [&](const std::string& kubeconfig) {
    return kubeconfig.empty() ? settings.access : kube::find_access(kubeconfig);
  };
  kube::SecurePort::Settings guard{access_by(options.authentication_kubeconfig),
                                   access_by(options.authorization_kubeconfig),
                                   split_at_commas(options.open_paths)};

  if (!settings.shadow) {
    log(LogLevel::kInfo, settings.qps > 0 ? fmt::format("writes: {} a second, {} in a burst",
                                                        settings.qps, settings.burst)
                                          : "writes: no limit but the server's");
  }

  const StopSignal signal;
  kube::LiveScheduler scheduler(std::move(settings));
  kube::SecurePort port(scheduler, std::move(guard));
  std::optional<http::Server> server;
  if (options.secure_port != 0) {
    server.emplace(listening, [&](const http::Request& request) { return port.handle(request); });
    log(LogLevel::kInfo, "serving at https://" + to_string(server->address()));
  }
  run_until_signalled(scheduler, signal);
  return ExitCode::kYes;
}

std::vector<Option> run_flags(RunOptions& options) {
  kube::Config::LeaderElection& election = options.election;
  return {
      {"--config", &options.config, "A KubeSchedulerConfiguration. Flags win over it", "FILE"},
      {"--kubeconfig", &options.kubeconfig, "As in kubectl", "FILE"},
      {"--context", &options.context, "As in kubectl", "NAME"},
      {"--shadow", &options.shadow, "Write nothing, and journal what the real scheduler does"},
      {"--decision-log", &options.decision_log, "Append each decision as a line of JSON", "FILE"},
      {"--kubelet-hold", &options.kubelet_hold,
       "How long to hold the room that a kubelet's rejection shows to be taken. 0 turns it off",
       "TIME"},
      {"--kube-api-qps", &options.qps,
       "Writes a second (default: no limit, or 50 if a burst is given)", "N"},
      {"--kube-api-burst", &options.burst, "Writes in a burst, under such a limit (default: 100)",
       "N"},
      {"--leader-elect", &election.enabled, "Bind only while holding a lease (default: true)"},
      {"--leader-elect-lease-duration", &election.lease_duration,
       "How long a standby waits for a silent leader (default: 15s)", "TIME"},
      {"--leader-elect-renew-deadline", &election.renew_deadline,
       "How long a leader goes on without renewing (default: 10s)", "TIME"},
      {"--leader-elect-retry-period", &election.retry_period,
       "The time between attempts on the lease (default: 2s)", "TIME"},
      {"--leader-elect-resource-name", &election.lease_name,
       "The lease's name (default: kube-scheduler)", "NAME"},
      {"--leader-elect-resource-namespace", &election.lease_namespace,
       "Its namespace (default: kube-system)", "NAME"},
      {"--leader-elect-resource-lock", &options.resource_lock, "Its kind", "", {"leases"}},
      {"--bind-address", &options.bind_address, "Where to serve HTTPS", "ADDRESS"},
      {"--secure-port", &options.secure_port, "0 for none", "PORT"},
      {"--tls-cert-file", &options.certificate_file, "Without it, one is made up", "FILE"},
      {"--tls-private-key-file", &options.key_file, "The certificate's key", "FILE"},
      {"--tls-min-version",
       &options.tls_min_version,
       "The oldest TLS to speak",
       "",
       {"VersionTLS12", "VersionTLS13"}},
      {"--tls-cipher-suites", &options.cipher_suites, "For TLS 1.2, by their IANA names", "LIST"},
      {"--authentication-kubeconfig", &options.authentication_kubeconfig,
       "For TokenReviews (default: the scheduler's own)", "FILE"},
      {"--authorization-kubeconfig", &options.authorization_kubeconfig,
       "For SubjectAccessReviews (default: the scheduler's own)", "FILE"},
      {"--authorization-always-allow-paths", &options.open_paths,
       "Paths for anyone, besides the health checks. * ends a prefix", "LIST"},
      {"--profiling", &options.profiling, "Has no effect: berth serves no profiles"},
      {"-v,--v", &options.verbosity, "4 or more logs details", "N"},
  };
}

}  // namespace

Command run_command() {
  const auto options = std::make_shared<RunOptions>();
  return {.name = "run",
          .summary = "Schedule a live cluster's pods, in place of kube-scheduler or beside it.",
          .example = "berth run --shadow --secure-port 0 --decision-log decisions.jsonl",
          .options = run_flags(*options),
          .run = [options] { return run_scheduler(*options); }};
}

}  // namespace berth::cli
