#pragma once

#include <memory>
#include <vector>

#include "kube/rules/rules.h"

namespace berth::kube {

// What a KubeSchedulerProfile comes to, once its plugin sets are merged with the defaults.
struct ProfileSettings {
  struct Weighted {
    Plugin plugin;
    Score weight;
  };

  // Empty for default-scheduler.
  Symbol name;
  bool honours_gates = true;
  std::vector<Plugin> prefilters;
  std::vector<Plugin> filters;
  std::vector<Plugin> postfilters;
  std::vector<Weighted> scorers;

  NodeAffinity added_affinity;
  FitSettings fit;
  std::vector<WeightedResource> balanced{{kCpu}, {kMemory}};
  SpreadSettings spread;
  PodAffinitySettings pod_affinity;
  std::int64_t volume_bind_seconds = 600;
};

// The rules that one scheduler name stands for.
class Profile {
 public:
  struct Filter {
    Plugin plugin;
    const Rule* rule;
    // Whether other pods have a say in its verdict.
    bool follows_pods;
  };
  struct Scorer {
    Plugin plugin;
    const Rule* rule;
    Score weight;
  };

  explicit Profile(ProfileSettings settings);

  const ProfileSettings& settings() const { return settings_; }
  std::string_view name() const;

  const std::vector<const Rule*>& prefilters() const { return prefilters_; }
  const std::vector<Filter>& filters() const { return filters_; }
  // Those whose scores come from the ledger alone, and the others.
  const std::vector<Scorer>& ledger_scorers() const { return ledger_scorers_; }
  const std::vector<Scorer>& point_scorers() const { return point_scorers_; }

  bool filters_with(Plugin plugin) const {
    return (filtering_ >> static_cast<int>(plugin) & 1) != 0;
  }
  bool preempts() const;
  // Whether a node must have room for the resource.
  bool checks(const ResourceName& resource) const {
    return filters_with(Plugin::kNodeResourcesFit) &&
           (resource == kPods || settings_.fit.checks(resource));
  }

 private:
  const Rule* rule_for(Plugin plugin);

  ProfileSettings settings_;
  std::array<std::unique_ptr<Rule>, kPluginNames.size()> rules_;
  std::vector<const Rule*> prefilters_;
  std::vector<Filter> filters_;
  std::vector<Scorer> ledger_scorers_;
  std::vector<Scorer> point_scorers_;
  std::uint32_t filtering_ = 0;
};

}  // namespace berth::kube
