#include "kube/scheduler/config.h"

#include <fmt/core.h>

#include <algorithm>

#include "document/stream.h"

namespace berth::kube {
namespace {

constexpr std::string_view kApiVersion = "kubescheduler.config.k8s.io/v1";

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

const Profile* Config::profile_for(const Pod& pod) const {
  for (const Profile& profile : profiles) {
    if (profile.is_for(pod)) return &profile;
  }
  return std::ranges::count(other_schedulers, pod.spec->scheduler_name) != 0 ? &*stand_in : nullptr;
}

std::vector<const Extender*> Config::extenders_for(const Pod& pod) const {
  std::vector<const Extender*> found;
  const auto takes_pod = [&](const Profile& profile) { return profile.is_for(pod); };
  for (const Extender& extender : extenders) {
    if (extender.is_asked_about(*pod.spec) && std::ranges::any_of(profiles, takes_pod)) {
      found.push_back(&extender);
    }
  }
  return found;
}

Config default_config(const Features& features) {
  Config config;
  config.profiles.emplace_back(Value(), features);
  return config;
}

Config decode_config(Value configuration, const Features& features) {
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
  decode_between(configuration["percentageOfNodesToScore"], 0, 100, 0);

  Config config{.client = decode_client(configuration["clientConnection"]),
                .leader_election = decode_leader_election(configuration["leaderElection"])};
  config.initial_backoff_seconds =
      decode_between(configuration["podInitialBackoffSeconds"], 1, kMostInt, 1);
  config.max_backoff_seconds = decode_between(configuration["podMaxBackoffSeconds"],
                                              config.initial_backoff_seconds, kMostInt, 10);
  config.extenders = decode_extenders(configuration["extenders"]);
  std::vector<ResourceName> ignored;
  for (const Extender& extender : config.extenders) {
    ignored.insert(ignored.end(), extender.ignored.begin(), extender.ignored.end());
  }
  for (const Value each : configuration["profiles"].items()) {
    Profile profile(each, features, ignored);
    if (std::ranges::count(config.profiles, profile.name(), &Profile::name) != 0) {
      each.fail(fmt::format("a second profile is named {}", profile.name()));
    }
    config.profiles.push_back(std::move(profile));
  }
  if (config.profiles.empty()) config.profiles.emplace_back(Value(), features, ignored);
  return config;
}

ConfigFile::ConfigFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) {
    json_ =
        fmt::format(R"({{"apiVersion":"{}","kind":"KubeSchedulerConfiguration"}})", kApiVersion);
    return;
  }
  read_file(path_, [&](Value document) {
    if (!document) return;
    if (!json_.empty()) throw InputError("there is more than one document");
    json_ = document.json();
  });
  if (json_.empty()) throw InputError(path_ + ": the file is empty");
}

Config ConfigFile::under(const Features& features) const try {
  JsonParser parser;
  return decode_config(parser.parse(json_), features);
} catch (const InputError& error) {
  throw InputError(fmt::format("{}: {}", path_, error.what()));
}

}  // namespace berth::kube
