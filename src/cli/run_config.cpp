#include "cli/run_config.h"

#include <fmt/core.h>

#include <cstring>
#include <fstream>

#include "document/writer.h"

namespace berth::cli {
namespace {

using Election = kube::Config::LeaderElection;

kube::FeatureChoice choice_of(const RunFlags& flags) {
  kube::FeatureChoice choice =
      kube::FeatureChoice::parse(flags.kubernetes_version, flags.feature_gates);
  for (const std::string& entry : split_at_commas(flags.emulated_versions)) {
    const auto version = kube::Version::parse(entry.starts_with("kube=") ? entry.substr(5) : entry,
                                              kube::Version::Source::kFlag);
    if (!version) {
      throw InputError(fmt::format("--emulated-version: \"{}\" is not like kube=1.33", entry));
    }
    if (choice.version && choice.version->str() != version->str()) {
      throw InputError(fmt::format("--emulated-version: {} is not {}, which is also asked for",
                                   version->str(), choice.version->str()));
    }
    if (!choice.version) choice.version = version;
  }
  choice.is_in_charge = !flags.shadow;
  return choice;
}

kube::ReleaseWatch::Settings release_settings(const RunFlags& flags, const kube::ConfigFile& file) {
  return {choice_of(flags),
          [file](const kube::Features& features) { return file.under(features); }};
}

// For the settings that all releases read alike. A file that suits no release is refused here,
// without waiting for the server.
kube::Config under_any_release(const kube::ReleaseWatch::Settings& release) {
  for (int minor = kube::Version::kOldest; minor <= kube::Version::kNewest; ++minor) {
    try {
      return release.configure({release.choice, {.minor = minor}});
    } catch (const InputError&) {
      continue;
    }
  }
  return release.configure({release.choice, {}});
}

kube::Config with_flags(const RunFlags& flags, kube::Config config) {
  if (!flags.kubeconfig.empty()) config.client.kubeconfig = flags.kubeconfig;
  if (flags.qps) config.client.qps = flags.qps;
  if (flags.burst) config.client.burst = flags.burst;
  if (config.client.burst.value_or(0) < 0) {
    throw InputError("--kube-api-burst must not be negative");
  }
  if (flags.election.enabled) config.leader_election.enabled = flags.election.enabled;
  for (const auto field :
       {&Election::lease_duration, &Election::renew_deadline, &Election::retry_period,
        &Election::lease_name, &Election::lease_namespace}) {
    if (!(flags.election.*field).empty()) config.leader_election.*field = flags.election.*field;
  }
  return config;
}

std::optional<kube::ElectionSettings> election_of(const Election& given) {
  if (!given.enabled.value_or(true)) return std::nullopt;
  const auto take_time = [](std::string_view what, const std::string& text, auto& time) {
    if (!text.empty()) time = parse_duration(what, text);
  };
  kube::ElectionSettings settings;
  take_time("the lease duration", given.lease_duration, settings.lease_duration);
  take_time("the renew deadline", given.renew_deadline, settings.renew_deadline);
  take_time("the retry period", given.retry_period, settings.retry_period);
  if (!given.lease_name.empty()) settings.lease.name = Symbol(given.lease_name);
  if (!given.lease_namespace.empty()) settings.lease.ns = Symbol(given.lease_namespace);
  if (settings.retry_period.count() == 0 || settings.retry_period >= settings.renew_deadline ||
      settings.renew_deadline >= settings.lease_duration) {
    throw InputError("leader election needs 0 < retry period < renew deadline < lease duration");
  }
  return settings;
}

kube::Percentages percentages_in(Value configuration) {
  constexpr std::string_view kKey = "percentageOfNodesToScore";
  kube::Percentages percentages{{"", configuration[kKey].integer()}};
  for (const Value profile : configuration["profiles"].items()) {
    const std::string name(profile["schedulerName"].string());
    if (profile[kKey]) {
      percentages[name.empty() ? "default-scheduler" : name] = profile[kKey].integer();
    }
  }
  return percentages;
}

void write_settings(Writer& writer, Value file, const kube::Config& config) {
  const auto text = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) writer.field(key, value);
  };
  writer.key("clientConnection").object([&] {
    text("kubeconfig", config.client.kubeconfig);
    if (config.client.qps) writer.field("qps", config.client.qps);
    if (config.client.burst) writer.field("burst", config.client.burst);
    for (const char* key : {"acceptContentTypes", "contentType"}) {
      text(key, file["clientConnection"][key].string());
    }
  });
  const Election& election = config.leader_election;
  writer.key("leaderElection").object([&] {
    writer.field("leaderElect", election.enabled.value_or(true));
    text("leaseDuration", election.lease_duration);
    text("renewDeadline", election.renew_deadline);
    text("retryPeriod", election.retry_period);
    text("resourceName", election.lease_name);
    text("resourceNamespace", election.lease_namespace);
  });
}

}  // namespace

kube::LiveSettings live_settings(const RunFlags& flags) {
  // kube-scheduler's defaults. Each applies if only the other value is given.
  constexpr double kDefaultQps = 50;
  constexpr std::int64_t kDefaultBurst = 100;
  const kube::ConfigFile source(flags.config);
  const kube::ReleaseWatch::Settings release = release_settings(flags, source);
  kube::Config config = under_any_release(release);
  // A shadow's file is that of the real scheduler, whose lease it must not take.
  if (flags.shadow) config.leader_election = {.lease_name = "berth-guard"};
  config = with_flags(flags, std::move(config));
  const double qps = config.client.qps.value_or(0);
  const std::int64_t burst = config.client.burst.value_or(0);
  JsonParser parser;
  kube::LiveSettings settings{
      .release = release,
      .qps = qps == 0 && burst != 0 ? kDefaultQps : qps,
      .burst = burst == 0 ? kDefaultBurst : burst,
      .election = election_of(config.leader_election),
      .shadow = flags.shadow,
      .guard = flags.guard,
      .own_namespace = Symbol(config.leader_election.lease_namespace.empty()
                                  ? "kube-system"
                                  : config.leader_election.lease_namespace),
      .percentages = percentages_in(parser.parse(source.json())),
      .decision_log = flags.decision_log,
      .kubelet_hold = std::chrono::ceil<std::chrono::seconds>(
          parse_duration("--kubelet-hold", flags.kubelet_hold)),
      .keeps_room_for = parse_duration("--keep-room-for", flags.keep_room_for),
      .longest_wait =
          parse_duration("--pod-max-in-unschedulable-pods-duration", flags.longest_wait),
      .disabled_metrics = split_at_commas(flags.disabled_metrics)};
  if (flags.shadow && flags.guard && settings.election &&
      settings.election->lease == kube::ElectionSettings().lease) {
    throw InputError(
        "a shadow that took kube-scheduler's lease would stop all scheduling. Leave out "
        "--leader-elect-resource-name");
  }
  settings.access = kube::find_access(config.client.kubeconfig, flags.context, flags.master);
  return settings;
}

void write_config(const RunFlags& flags) {
  const kube::ConfigFile source(flags.config);
  const kube::Config config = with_flags(flags, under_any_release(release_settings(flags, source)));
  election_of(config.leader_election);
  JsonParser parser;
  const Value file = parser.parse(source.json());
  Writer writer(Writer::Syntax::kYaml);
  writer.object([&] {
    for (const auto& [key, value] : file.members()) {
      if (key != "clientConnection" && key != "leaderElection") writer.field(key, value);
    }
    write_settings(writer, file, config);
  });
  if (std::ofstream out(flags.write_config_to); !(out << writer.take() << '\n' << std::flush)) {
    throw InputError(
        fmt::format("cannot write {}: {}", flags.write_config_to, std::strerror(errno)));
  }
}

}  // namespace berth::cli
