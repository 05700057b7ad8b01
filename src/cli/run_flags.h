#pragma once

#include <chrono>

#include "cli/command.h"
#include "kube/scheduler/config.h"

namespace berth::cli {

// The flags of `berth run`, as they were written. It takes all of kube-scheduler's.
struct RunFlags {
  std::string config;
  std::string write_config_to;
  std::string kubeconfig;
  std::string context;
  std::string master;
  std::string kubernetes_version;
  std::vector<std::string> emulated_versions;
  std::vector<std::string> feature_gates;
  std::optional<double> qps;
  std::optional<std::int64_t> burst;
  kube::Config::LeaderElection election;
  std::string resource_lock = "leases";
  std::string longest_wait = "5m";

  bool shadow = false;
  bool guard = false;
  std::string guard_url;
  std::string decision_log;
  std::string kubelet_hold = "5m";
  std::string keep_room_for = "1h";

  std::string bind_address = "0.0.0.0";
  std::int64_t secure_port = 10259;
  bool serves_console = false;
  bool shares_port = false;
  std::string certificate_folder;
  std::string certificate_file;
  std::string key_file;
  std::vector<std::string> named_certificates;
  std::string tls_min_version = "VersionTLS12";
  std::vector<std::string> cipher_suites;

  std::string authentication_kubeconfig;
  std::string client_ca_file;
  bool skips_lookup = false;
  bool tolerates_lookup_failure = true;
  std::string proxy_ca_file;
  std::vector<std::string> proxy_names;
  std::vector<std::string> user_headers;
  std::vector<std::string> uid_headers;
  std::vector<std::string> group_headers;
  std::vector<std::string> extra_prefixes;
  std::string token_life = "10s";

  std::string authorization_kubeconfig;
  std::vector<std::string> open_paths;
  std::string permission_life = "10s";
  std::string denial_life = "10s";

  std::vector<std::string> disabled_metrics;
  std::string allowed_labels;
  std::string allowed_labels_file;
  bool profiling = false;

  std::int64_t verbosity = 0;
  std::string logging_format = "text";
  bool splits_text_log = false;
  bool splits_json_log = false;
  std::optional<std::string> version;

  // Where the values of the flags without effect go.
  std::string unused_text;
  std::int64_t unused_number = 0;
  bool unused_switch = false;
};

std::vector<Option> options_for(RunFlags& flags);

// A time as Go writes it. Throws InputError, which begins with `what`.
std::chrono::nanoseconds parse_duration(std::string_view what, const std::string& text);
// The items of a flag that takes a list, and may be repeated.
std::vector<std::string> split_at_commas(const std::vector<std::string>& lists);

}  // namespace berth::cli
