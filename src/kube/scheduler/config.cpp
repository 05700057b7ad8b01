#include "kube/scheduler/config.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/text.h"
#include "document/stream.h"
#include "kube/scheduler/config_fields.h"

namespace berth::kube {
namespace {

constexpr std::string_view kApiVersion = "kubescheduler.config.k8s.io/v1";

Profile decode_profile(Value profile) {
  expect_fields(profile, {"schedulerName", "percentageOfNodesToScore", "plugins", "pluginConfig"});
  decode_between(profile["percentageOfNodesToScore"], 0, 100, 0);
  ProfileSettings settings;
  const std::string_view name = profile["schedulerName"].string();
  if (name != "default-scheduler") settings.name = Symbol(name);
  decode_plugin_sets(profile["plugins"], settings);
  std::vector<Plugin> configured;
  for (const Value entry : profile["pluginConfig"].items()) {
    const Plugin plugin = decode_plugin(entry.require("name"));
    if (std::ranges::count(configured, plugin) != 0) {
      entry.fail(fmt::format("{} is configured twice", to_string(plugin)));
    }
    configured.push_back(plugin);
    decode_plugin_args(entry, settings);
  }
  return Profile(std::move(settings));
}

Config::Client decode_client(Value client) {
  expect_fields(client, {"kubeconfig", "acceptContentTypes", "contentType", "qps", "burst"});
  return {std::string(client["kubeconfig"].string()),
          client["qps"] ? std::optional(client["qps"].real()) : std::nullopt,
          client["burst"] ? std::optional(decode_between(client["burst"], 0, kMostInt, 0))
                          : std::nullopt};
}

Config::LeaderElection decode_leader_election(Value election) {
  expect_fields(election, {"leaderElect", "leaseDuration", "renewDeadline", "retryPeriod",
                           "resourceLock", "resourceName", "resourceNamespace"});
  const auto text = [&](std::string_view key) { return std::string(election[key].string()); };
  if (const std::string lock = text("resourceLock"); !lock.empty() && lock != "leases") {
    election["resourceLock"].fail(fmt::format("\"{}\" is not leases", lock));
  }
  const Value enabled = election["leaderElect"];
  return {enabled ? std::optional(enabled.boolean()) : std::nullopt,
          text("leaseDuration"),
          text("renewDeadline"),
          text("retryPeriod"),
          text("resourceName"),
          text("resourceNamespace")};
}

}  // namespace

void expect_fields(Value object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : object.members()) {
    if (std::ranges::count(known, key) == 0) {
      const std::vector<std::string> names(known.begin(), known.end());
      value.fail(fmt::format("unknown field (known: {})", join(names, ", ")));
    }
  }
}

std::int64_t decode_between(Value number, std::int64_t least, std::int64_t most,
                            std::int64_t absent) {
  const std::int64_t value = number.integer(absent);
  if (value < least || value > most) {
    number.fail(fmt::format("{} is not between {} and {}", value, least, most));
  }
  return value;
}

const Profile* Config::profile_for(const Pod& pod) const {
  for (const Profile& profile : profiles) {
    if (profile.settings().name == pod.spec->scheduler_name) return &profile;
  }
  return nullptr;
}

Config default_config() {
  Config config;
  config.profiles.push_back(decode_profile(Value()));
  return config;
}

Config decode_config(Value configuration) {
  if (configuration["kind"].string() != "KubeSchedulerConfiguration" ||
      configuration["apiVersion"].string() != kApiVersion) {
    configuration.fail(fmt::format(
        "expected a KubeSchedulerConfiguration of {}, found \"{}\" of \"{}\"", kApiVersion,
        configuration["kind"].string(), configuration["apiVersion"].string()));
  }
  expect_fields(
      configuration,
      {"apiVersion", "kind", "parallelism", "leaderElection", "clientConnection", "enableProfiling",
       "enableContentionProfiling", "percentageOfNodesToScore", "podInitialBackoffSeconds",
       "podMaxBackoffSeconds", "profiles", "extenders", "delayCacheUntilActive"});
  for (const Value extender : configuration["extenders"].items()) {
    extender.fail(
        fmt::format("berth cannot call the extender \"{}\"", extender["urlPrefix"].string()));
  }
  decode_between(configuration["percentageOfNodesToScore"], 0, 100, 0);

  Config config{.client = decode_client(configuration["clientConnection"]),
                .leader_election = decode_leader_election(configuration["leaderElection"])};
  config.initial_backoff_seconds =
      decode_between(configuration["podInitialBackoffSeconds"], 1, kMostInt, 1);
  config.max_backoff_seconds = decode_between(configuration["podMaxBackoffSeconds"],
                                              config.initial_backoff_seconds, kMostInt, 10);
  for (const Value each : configuration["profiles"].items()) {
    Profile profile = decode_profile(each);
    if (std::ranges::count(config.profiles, profile.name(), &Profile::name) != 0) {
      each.fail(fmt::format("a second profile is named {}", profile.name()));
    }
    config.profiles.push_back(std::move(profile));
  }
  if (config.profiles.empty()) config.profiles.push_back(decode_profile(Value()));
  return config;
}

Config read_config(const std::string& path) {
  std::optional<Config> config;
  read_file(path, [&](Value document) {
    if (!document) return;
    if (config) throw InputError("there is more than one document");
    config = decode_config(document);
  });
  if (!config) throw InputError(path + ": the file is empty");
  return std::move(*config);
}

}  // namespace berth::kube
