#pragma once

#include <memory>
#include <vector>

#include "kube/rules/rule.h"

namespace berth::kube {

// The rules that one scheduler name stands for. Copies share them.
class Profile {
 public:
  using Plugins = std::vector<const Plugin*>;
  struct Scorer {
    const Plugin* plugin;
    Score weight;
  };

  // From a KubeSchedulerProfile, or from null for the default one. Throws InputError. A node need
  // not have room for the `ignored` resources, which extenders manage.
  Profile(Value profile, const Features& features, std::span<const ResourceName> ignored = {});

  std::string_view name() const;
  bool is_for(const Pod& pod) const { return pod.spec->scheduler_name == name_; }

  // One for each rule of the registry, enabled or not.
  const std::vector<Plugin>& all() const { return *all_; }
  const Plugins& gates() const { return gates_; }
  const Plugins& prefilters() const { return prefilters_; }
  const Plugins& filters() const { return filters_; }
  const Plugins& postfilters() const { return postfilters_; }
  // Those whose scores come from the ledger alone, and the others.
  const std::vector<Scorer>& ledger_scorers() const { return ledger_scorers_; }
  const std::vector<Scorer>& point_scorers() const { return point_scorers_; }
  // Those of the filters that may reserve something, even if a configuration forbids that.
  const Plugins& reservers() const { return reservers_; }
  // The rule that binds, for messages.
  std::string_view binder() const;

  bool preempts() const;
  // Of all its filters together.
  Traits traits(const Cluster& cluster, const Pod& pod) const;
  // Null if a node need not have room.
  const RoomRule* room_rule() const { return room_rule_; }
  // What must be free on the host or, without one, on every node. Devices may stand in for the
  // rest.
  template <typename Visit>
  void for_each_need(const Cluster& cluster, const Pod& pod, std::optional<HostId> host,
                     Visit visit) const {
    if (room_rule_ == nullptr) return;
    room_rule_->for_each_need(pod.footprint(), [&](const ResourceName& resource, Amount amount) {
      const bool is_waived = !resource.is_built_in() && cluster.leaves_to_devices(resource) &&
                             (!host || cluster.leaves_to_devices(resource, *host));
      if (!is_waived) visit(resource, amount);
    });
  }

 private:
  // Empty for default-scheduler.
  Symbol name_;
  std::shared_ptr<const std::vector<Plugin>> all_;
  Plugins gates_;
  Plugins prefilters_;
  Plugins filters_;
  // Those that are in either of the two.
  Plugins checks_;
  Plugins postfilters_;
  Plugins reservers_;
  std::vector<Scorer> ledger_scorers_;
  std::vector<Scorer> point_scorers_;
  const RoomRule* room_rule_ = nullptr;
};

}  // namespace berth::kube
