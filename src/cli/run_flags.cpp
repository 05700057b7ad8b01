#include "cli/run_flags.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/text.h"

namespace berth::cli {
namespace {

std::vector<Option> scheduling_options(RunFlags& flags) {
  return {
      {"--config", &flags.config, "A KubeSchedulerConfiguration. Flags win over it", "FILE"},
      {"--write-config-to", &flags.write_config_to, "Save that with the flags in it, and end",
       "FILE"},
      {"--kubeconfig", &flags.kubeconfig, "As in kubectl", "FILE"},
      {"--context", &flags.context, "As in kubectl", "NAME"},
      {"--master", &flags.master, "The API server, in place of the kubeconfig's", "URL"},
      {"--kubernetes-version", &flags.kubernetes_version,
       "Whose rules to follow (default: the server's, also after an upgrade)", "1.NN"},
      {"--emulated-version", &flags.emulated_versions, "The same, as kube-scheduler writes it",
       "kube=1.NN"},
      {"--feature-gates", &flags.feature_gates, "As in kube-scheduler", "A=true,B=false"},
      {"--shadow", &flags.shadow, "Write nothing, and judge what the real scheduler does"},
      {"--guard", &flags.guard, "Also refuse any binding or forced pod that would overbook a node"},
      {"--guard-url", &flags.guard_url,
       "Where the API server reaches this process, if not by the Service berth-guard", "URL"},
      {"--decision-log", &flags.decision_log, "Append each decision as a line of JSON", "FILE"},
      {"--kubelet-hold", &flags.kubelet_hold,
       "How long to hold the room that a kubelet's rejection shows to be taken. 0 turns it off",
       "TIME"},
      {"--keep-room-for", &flags.keep_room_for,
       "How long the first waiting group may keep the room that comes free. 0 turns it off",
       "TIME"},
      {"--pod-max-in-unschedulable-pods-duration", &flags.longest_wait,
       "Try a waiting pod again after this long, if that is sooner than in 5m", "TIME"},
      {"--kube-api-qps", &flags.qps,
       "Writes a second (default: no limit, or 50 if a burst is given)", "N"},
      {"--kube-api-burst", &flags.burst, "Writes in a burst, under such a limit (default: 100)",
       "N"},
  };
}

std::vector<Option> election_options(RunFlags& flags) {
  kube::Config::LeaderElection& election = flags.election;
  return {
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
      {"--leader-elect-resource-lock", &flags.resource_lock, "Its kind", "", {"leases"}},
  };
}

std::vector<Option> serving_options(RunFlags& flags) {
  return {
      {"--bind-address", &flags.bind_address, "Where to serve HTTPS", "ADDRESS"},
      {"--secure-port", &flags.secure_port, "0 for none", "PORT"},
      {"--console", &flags.serves_console, "Serve the console there, at /debug/console/"},
      {"--permit-port-sharing", &flags.shares_port, "Let other processes listen on it too"},
      {"--tls-cert-file", &flags.certificate_file, "Without it, one is made up", "FILE"},
      {"--tls-private-key-file", &flags.key_file, "The certificate's key", "FILE"},
      {"--cert-dir", &flags.certificate_folder, "Where to keep one that is made up", "PATH"},
      {"--tls-sni-cert-key", &flags.named_certificates, "A certificate for some host names",
       "CERT,KEY[:NAMES]"},
      {"--tls-min-version",
       &flags.tls_min_version,
       "The oldest TLS to speak, from 1.2 on",
       "",
       {"VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"}},
      {"--tls-cipher-suites", &flags.cipher_suites, "For TLS 1.2, by their IANA names", "LIST"},
      {"--disabled-metrics", &flags.disabled_metrics, "Names to leave out of /metrics", "LIST"},
  };
}

std::vector<Option> caller_options(RunFlags& flags) {
  return {
      {"--authentication-kubeconfig", &flags.authentication_kubeconfig,
       "For TokenReviews and authorities (default: the scheduler's own)", "FILE"},
      {"--client-ca-file", &flags.client_ca_file,
       "The authorities of client certificates (default: the cluster's)", "FILE"},
      {"--authentication-skip-lookup", &flags.skips_lookup, "Take no authorities from the cluster"},
      {"--authentication-tolerate-lookup-failure", &flags.tolerates_lookup_failure,
       "Start even if the cluster withholds them (default: true)"},
      {"--requestheader-client-ca-file", &flags.proxy_ca_file,
       "The authorities of front proxies (default: the cluster's, with its names and headers)",
       "FILE"},
      {"--requestheader-allowed-names", &flags.proxy_names,
       "The common names of such proxies (default: any)", "LIST"},
      {"--requestheader-username-headers", &flags.user_headers,
       "Where they name the user (default: X-Remote-User)", "LIST"},
      {"--requestheader-uid-headers", &flags.uid_headers, "The same for the uid", "LIST"},
      {"--requestheader-group-headers", &flags.group_headers,
       "The same for groups (default: X-Remote-Group)", "LIST"},
      {"--requestheader-extra-headers-prefix", &flags.extra_prefixes,
       "The same for the rest (default: X-Remote-Extra-)", "LIST"},
      {"--authentication-token-webhook-cache-ttl", &flags.token_life,
       "How long to remember whose a token is", "TIME"},
      {"--authorization-kubeconfig", &flags.authorization_kubeconfig,
       "For SubjectAccessReviews (default: the scheduler's own)", "FILE"},
      {"--authorization-always-allow-paths", &flags.open_paths,
       "Paths for anyone, besides the health checks. * ends a prefix", "LIST"},
      {"--authorization-webhook-cache-authorized-ttl", &flags.permission_life,
       "How long to remember a yes", "TIME"},
      {"--authorization-webhook-cache-unauthorized-ttl", &flags.denial_life,
       "How long to remember a no", "TIME"},
  };
}

std::vector<Option> logging_options(RunFlags& flags) {
  return {
      {"-v,--v", &flags.verbosity, "4 or more logs details", "N"},
      {"--logging-format",
       &flags.logging_format,
       "json has the keys of klog",
       "",
       {"text", "json"}},
      {"--log-text-split-stream", &flags.splits_text_log, "Log all but errors to standard output"},
      {"--log-json-split-stream", &flags.splits_json_log, "The same for json"},
      {"--version", &flags.version, "Print the version, and end"},
  };
}

// Those that have no effect, and two that are refused unless they are empty.
std::vector<Option> hidden_options(RunFlags& flags) {
  std::vector<Option> options{{"--allow-metric-labels", &flags.allowed_labels},
                              {"--allow-metric-labels-manifest", &flags.allowed_labels_file},
                              {"--profiling", &flags.profiling},
                              {"--http2-max-streams-per-connection", &flags.unused_number}};
  for (const char* name :
       {"--contention-profiling", "--disable-http2-serving", "--permit-address-sharing"}) {
    options.push_back({name, &flags.unused_switch});
  }
  for (const char* name :
       {"--kube-api-content-type", "--log-flush-frequency", "--log-json-info-buffer-size",
        "--log-text-info-buffer-size", "--show-hidden-metrics-for-version", "--vmodule"}) {
    options.push_back({name, &flags.unused_text});
  }
  for (Option& option : options) option.hidden = true;
  return options;
}

}  // namespace

std::vector<Option> options_for(RunFlags& flags) {
  std::vector<Option> all;
  for (const auto group : {scheduling_options, election_options, serving_options, caller_options,
                           logging_options, hidden_options}) {
    for (Option& option : group(flags)) all.push_back(std::move(option));
  }
  return all;
}

std::chrono::nanoseconds parse_duration(std::string_view what, const std::string& text) {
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

}  // namespace berth::cli
