#include "kube/input/follow_release.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "kube/model/follow.h"

namespace berth::kube {
namespace {

class Omissions {
 public:
  void add(const std::vector<Omission>& omissions, const std::string& object, bool is_new) {
    for (const auto& [clause, hides_room] : omissions) {
      if (is_new) {
        add(object, clause);
        continue;
      }
      Holders& holders = stored_.try_emplace(clause, Holders{object}).first->second;
      ++holders.count;
      holders.hide_room |= hides_room;
    }
  }
  void add(const std::string& object, std::string_view clause) {
    gaps_.push_back({Unchecked::Kind::kField, object, fmt::format("{} {}", object, clause)});
  }

  std::vector<Unchecked> finish() && {
    for (const auto& [clause, holders] : stored_) {
      const std::string others =
          holders.count == 1
              ? ""
              : fmt::format(", like {},", counted(holders.count - 1, "other object"));
      // Room that is not counted bears on every other pod.
      gaps_.push_back({Unchecked::Kind::kField, holders.hide_room ? "" : holders.first,
                       fmt::format("{}{} {}", holders.first, others, clause)});
    }
    return std::move(gaps_);
  }

 private:
  struct Holders {
    std::string first;
    std::int64_t count = 0;
    bool hide_room = false;
  };

  std::vector<Unchecked> gaps_;
  // By clause.
  std::map<std::string, Holders> stored_;
};

// The host ports that sidecars hold, although the release does not count them.
class HiddenPorts {
 public:
  void add(const PodSpec& whole, const PodSpec& counted) {
    if (whole.host_ports == counted.host_ports) return;
    for (const HostPort& port : *whole.host_ports) {
      if (std::ranges::count(*counted.host_ports, port) == 0) ports_.insert(port);
    }
  }

  // Calls name() only if there is something to say.
  template <typename NameIt>
  void check(const PodSpec& spec, NameIt name, Omissions& omissions) const {
    for (const HostPort& wanted : *spec.host_ports) {
      const auto clashes = [&](const HostPort& port) { return port.clashes_with(wanted); };
      if (std::ranges::none_of(ports_, clashes)) continue;
      omissions.add(name(), fmt::format("wants the host port {}, and may get a node where a "
                                        "sidecar has it",
                                        wanted.str()));
    }
  }

 private:
  absl::flat_hash_set<HostPort> ports_;
};

}  // namespace

std::vector<Unchecked> follow_release(Inventory& inventory, std::span<Pod> more_pods) {
  const Features& features = inventory.features;
  Omissions omissions;
  HiddenPorts hidden;
  const auto follow_pod = [&](Pod& pod) {
    const Interned<PodSpec> whole = pod.spec;
    const std::vector<Omission> clauses = follow(features, pod);
    if (clauses.empty()) return;
    hidden.add(*whole, *pod.spec);
    omissions.add(clauses, "pod/" + pod.full_name(), pod.phase == Phase::kNew);
  };
  inventory.pods.for_each([&](PodId id, const Pod&) { follow_pod(inventory.pods.edit(id)); });
  for (Pod& pod : more_pods) follow_pod(pod);
  const auto check_ports = [&](const Pod& pod) {
    hidden.check(*pod.spec, [&] { return "pod/" + pod.full_name(); }, omissions);
  };
  if (!features.sidecar_ports) {
    inventory.pods.for_each([&](PodId, const Pod& pod) {
      if (pod.node.empty()) check_ports(pod);
    });
    std::ranges::for_each(more_pods, check_ports);
  }

  std::vector<Workload> changed;
  for (const auto& [key, workload] : inventory.catalog.all<Workload>()) {
    Interned<PodSpec> spec = workload.pod.spec;
    const std::vector<Omission> clauses =
        follow(features, spec, workload.observed && !workload.uid.empty());
    if (!clauses.empty()) omissions.add(clauses, workload.reference(), !workload.observed);
    if (!workload.observed) hidden.check(*spec, [&] { return workload.reference(); }, omissions);
    if (spec == workload.pod.spec && !workload.earlier) continue;
    Workload& copy = changed.emplace_back(workload);
    // An earlier version that is the same must stay so.
    if (copy.earlier && copy.earlier->spec == copy.pod.spec) {
      copy.earlier->spec = spec;
    } else if (copy.earlier) {
      follow(features, copy.earlier->spec, /*is_stored=*/true);
    }
    copy.pod.spec = spec;
  }
  for (Workload& workload : changed) inventory.catalog.put(std::move(workload));
  return std::move(omissions).finish();
}

}  // namespace berth::kube
