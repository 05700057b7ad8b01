#include "cli/run_flags.h"

#include <absl/time/time.h>
#include <fmt/core.h>

#include "base/text.h"

namespace berth::cli {
namespace {

std::vector<Option> scheduling_options(RunFlags& flags) {
  return {
      {"--config", &flags.config, "A KubeSchedulerConfiguration. Flags override it", "FILE"},
      {"--write-config-to", &flags.write_config_to,
       "Write the configuration, with the flags applied, and exit", "FILE"},
      {"--kubeconfig", &flags.kubeconfig, "As in kubectl", "FILE"},
      {"--context", &flags.context, "As in kubectl", "NAME"},
      {"--master", &flags.master, "The API server, in place of the kubeconfig's", "URL"},
      {"--kubernetes-version", &flags.kubernetes_version,
       "The Kubernetes version whose rules to follow (default: the API server's, also after an "
       "upgrade)",
       "1.NN"},
      {"--emulated-version", &flags.emulated_versions,
       "kube-scheduler's form of --kubernetes-version", "kube=1.NN"},
      {"--feature-gates", &flags.feature_gates, "As in kube-scheduler", "A=true,B=false"},
      {"--shadow", &flags.shadow,
       "Bind no pods. Compare the real scheduler's decisions with berth's"},
      {"--guard", &flags.guard,
       "Also refuse any binding, or new pod with a nodeName, that would overbook a node"},
      {"--guard-url", &flags.guard_url,
       "The URL at which the API server reaches the guard (default: the Service berth-guard)",
       "URL"},
      {"--decision-log", &flags.decision_log, "Append each decision as a line of JSON", "FILE"},
      {"--kubelet-hold", &flags.kubelet_hold,
       "After a kubelet rejects a pod, how long to count the missing resources as used. 0 turns "
       "this off",
       "TIME"},
      {"--keep-room-for", &flags.keep_room_for,
       "How long to reserve freed resources for the first waiting pod group. 0 turns this off",
       "TIME"},
      {"--pod-max-in-unschedulable-pods-duration", &flags.longest_wait,
       "Try a waiting pod again after this long, and after 5m at the latest", "TIME"},
      {"--kube-api-qps", &flags.qps,
       "The most writes per second (default: no limit, or 50 if a burst is given)", "N"},
      {"--kube-api-burst", &flags.burst,
       "The most writes in a burst, if writes are limited (default: 100)", "N"},
  };
}

std::vector<Option> election_options(RunFlags& flags) {
  kube::Config::LeaderElection& election = flags.election;
  return {
      {"--leader-elect", &election.enabled, "Bind only while holding a lease (default: true)"},
      {"--leader-elect-lease-duration", &election.lease_duration,
       "How long a standby waits after the leader's last renewal (default: 15s)", "TIME"},
      {"--leader-elect-renew-deadline", &election.renew_deadline,
       "How long a leader keeps binding if it cannot renew the lease (default: 10s)", "TIME"},
      {"--leader-elect-retry-period", &election.retry_period,
       "The time between attempts to get or renew the lease (default: 2s)", "TIME"},
      {"--leader-elect-resource-name", &election.lease_name,
       "The lease's name (default: kube-scheduler)", "NAME"},
      {"--leader-elect-resource-namespace", &election.lease_namespace,
       "The lease's namespace (default: kube-system)", "NAME"},
      {"--leader-elect-resource-lock", &flags.resource_lock, "The kind of lock", "", {"leases"}},
  };
}

std::vector<Option> serving_options(RunFlags& flags) {
  return {
      {"--bind-address", &flags.bind_address, "The address on which to serve HTTPS", "ADDRESS"},
      {"--secure-port", &flags.secure_port, "The port for HTTPS. 0 turns it off", "PORT"},
      {"--console", &flags.serves_console,
       "Serve the console on the secure port, at /debug/console/"},
      {"--permit-port-sharing", &flags.shares_port,
       "Let other processes listen on the secure port too"},
      {"--tls-cert-file", &flags.certificate_file,
       "The certificate for HTTPS (default: a self-signed one)", "FILE"},
      {"--tls-private-key-file", &flags.key_file, "The private key of --tls-cert-file", "FILE"},
      {"--cert-dir", &flags.certificate_folder,
       "The folder in which to keep the self-signed certificate", "PATH"},
      {"--tls-sni-cert-key", &flags.named_certificates, "A certificate for some host names",
       "CERT,KEY[:NAMES]"},
      {"--tls-min-version",
       &flags.tls_min_version,
       "The oldest TLS version to accept. berth accepts none before 1.2",
       "",
       {"VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"}},
      {"--tls-cipher-suites", &flags.cipher_suites,
       "The cipher suites for TLS 1.2, by their IANA names", "LIST"},
      {"--disabled-metrics", &flags.disabled_metrics, "The metrics to leave out of /metrics",
       "LIST"},
  };
}

std::vector<Option> caller_options(RunFlags& flags) {
  return {
      {"--authentication-kubeconfig", &flags.authentication_kubeconfig,
       "The kubeconfig for TokenReviews and for looking up CAs (default: the scheduler's own)",
       "FILE"},
      {"--client-ca-file", &flags.client_ca_file,
       "The CAs that sign client certificates (default: the cluster's)", "FILE"},
      {"--authentication-skip-lookup", &flags.skips_lookup, "Do not look up CAs in the cluster"},
      {"--authentication-tolerate-lookup-failure", &flags.tolerates_lookup_failure,
       "Start even if berth may not look up the cluster's CAs (default: true)"},
      {"--requestheader-client-ca-file", &flags.proxy_ca_file,
       "The CAs that sign the certificates of front proxies (default: the cluster's, with its "
       "names and headers)",
       "FILE"},
      {"--requestheader-allowed-names", &flags.proxy_names,
       "The common names that a front proxy may have (default: any)", "LIST"},
      {"--requestheader-username-headers", &flags.user_headers,
       "The headers in which a front proxy names the user (default: X-Remote-User)", "LIST"},
      {"--requestheader-uid-headers", &flags.uid_headers, "The headers with the user's UID",
       "LIST"},
      {"--requestheader-group-headers", &flags.group_headers,
       "The headers with the user's groups (default: X-Remote-Group)", "LIST"},
      {"--requestheader-extra-headers-prefix", &flags.extra_prefixes,
       "The prefixes of headers with extra data about the user (default: X-Remote-Extra-)", "LIST"},
      {"--authentication-token-webhook-cache-ttl", &flags.token_life,
       "How long to cache the result of a TokenReview", "TIME"},
      {"--authorization-kubeconfig", &flags.authorization_kubeconfig,
       "The kubeconfig for SubjectAccessReviews (default: the scheduler's own)", "FILE"},
      {"--authorization-always-allow-paths", &flags.open_paths,
       "Paths that anyone may read, besides the health checks. A final * matches any ending",
       "LIST"},
      {"--authorization-webhook-cache-authorized-ttl", &flags.permission_life,
       "How long to cache that a request is allowed", "TIME"},
      {"--authorization-webhook-cache-unauthorized-ttl", &flags.denial_life,
       "How long to cache that a request is denied", "TIME"},
  };
}

std::vector<Option> logging_options(RunFlags& flags) {
  return {
      {"-v,--v", &flags.verbosity, "The log level. At 4 or more, berth logs details", "N"},
      {"--logging-format",
       &flags.logging_format,
       "The log format. json uses the same keys as klog",
       "",
       {"text", "json"}},
      {"--log-text-split-stream", &flags.splits_text_log,
       "With the text format, log everything except errors to standard output"},
      {"--log-json-split-stream", &flags.splits_json_log,
       "With the json format, log everything except errors to standard output"},
      {"--version", &flags.version, "Print the version and exit"},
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
