#pragma once

#include <optional>
#include <string>
#include <vector>

#include "document/value.h"
#include "kube/scheduler/extender.h"
#include "kube/scheduler/profile.h"

namespace berth::kube {

// A KubeSchedulerConfiguration. A field that it leaves out is empty.
struct Config {
  struct Client {
    std::string kubeconfig;
    std::optional<double> qps;
    std::optional<std::int64_t> burst;
  };
  // Durations are as written, such as 15s.
  struct LeaderElection {
    std::optional<bool> enabled;
    std::string lease_duration;
    std::string renew_deadline;
    std::string retry_period;
    std::string lease_name;
    std::string lease_namespace;
  };

  std::vector<Profile> profiles;
  // In the order in which they are asked.
  std::vector<Extender> extenders;
  Client client;
  LeaderElection leader_election;
  std::int64_t initial_backoff_seconds = 1;
  std::int64_t max_backoff_seconds = 10;

  // Further scheduler names, for which `stand_in` answers. A live scheduler has none.
  std::vector<Symbol> other_schedulers;
  std::optional<Profile> stand_in;

  // Null if none has the pod's scheduler name.
  const Profile* profile_for(const Pod& pod) const;
  // Those that are asked about the pod. A pod of another scheduler has none.
  std::vector<const Extender*> extenders_for(const Pod& pod) const;
  bool has_extender_for(const Pod& pod) const { return !extenders_for(pod).empty(); }
};

// kube-scheduler's own defaults.
Config default_config(const Features& features = {});
// Throws InputError, naming the field.
Config decode_config(Value configuration, const Features& features);

// A configuration is read once, but what it means depends on the release, which is known only later
// and may change.
class ConfigFile {
 public:
  // An empty path stands for the defaults. Both of these throw InputError, naming the file.
  explicit ConfigFile(std::string path = "");
  Config under(const Features& features) const;
  const std::string& json() const { return json_; }

 private:
  std::string path_;
  std::string json_;
};

}  // namespace berth::kube
