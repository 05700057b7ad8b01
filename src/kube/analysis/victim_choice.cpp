#include "kube/analysis/victim_choice.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "kube/analysis/listing.h"
#include "kube/cluster/budgets.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {
namespace {

class VictimChoice {
 public:
  VictimChoice(Cluster& cluster, Engine& engine, PodId id)
      : cluster_(cluster), engine_(engine), id_(id), residents_(engine.view()) {}

  std::string reason_for(const Decision& chosen) {
    std::vector<std::string> sentences;
    const Harm harm = harm_of(chosen);
    if (harm.broken_budgets != 0) {
      sentences.push_back(
          fmt::format("This breaks the disruption budget {}, but no choice breaks fewer.",
                      budgets_over(chosen)));
    }
    const Decision unguarded = without_budgets();
    if (unguarded.host() && harm_of(unguarded).broken_budgets > harm.broken_budgets) {
      sentences.push_back(
          fmt::format("It would rather preempt {}, but the disruption budget {} protects that.",
                      describe(unguarded), budgets_over(unguarded)));
    } else if (const Decision next = without_node(*chosen.host()); !next.victims().empty()) {
      sentences.push_back(
          fmt::format("The next choice is {}, but {}.", describe(next), why_worse(next, harm)));
    } else {
      sentences.emplace_back("On no other node would preemption make room.");
    }
    return join(sentences, " ");
  }

 private:
  Harm harm_of(const Decision& decision) {
    return choose_victims(residents_.below(cluster_.pod(id_).priority).on(*decision.host()),
                          [&](const Resident& resident) {
                            return std::ranges::count(decision.victims(), resident.id) == 0;
                          });
  }

  std::string describe(const Decision& decision) const {
    return fmt::format("{} on {}", list_pods(cluster_, decision.victims(), 3),
                       cluster_.node(*decision.host()).name.str());
  }

  std::string budgets_over(const Decision& decision) const {
    std::set<std::string> names;
    for (const PodId victim : decision.victims()) {
      const Pod& pod = cluster_.pod(victim);
      for (const DisruptionBudget* budget : engine_.view().budgets().of(pod)) {
        if (guards_from_preemption(*budget, pod)) names.insert(budget->name.str());
      }
    }
    return list_some(std::vector(names.begin(), names.end()), 3);
  }

  Decision without_budgets() {
    if (cluster_.catalog().all<DisruptionBudget>().empty()) return {};
    const Cluster::Trial trial(cluster_);
    for (const auto& [name, budget] : cluster_.catalog().all<DisruptionBudget>()) {
      DisruptionBudget lifted = budget;
      lifted.allowed = std::ssize(cluster_.pods());
      cluster_.put(Object(std::move(lifted)));
    }
    return engine_.decide(id_);
  }

  // The node stays, as its pods count for affinity and spreading.
  Decision without_node(HostId host) {
    const Cluster::Trial trial(cluster_);
    Node closed = cluster_.node(host);
    closed.allocatable = {};
    cluster_.put(std::move(closed));
    return engine_.decide(id_);
  }

  std::string why_worse(const Decision& other, const Harm& chosen) {
    const Harm harm = harm_of(other);
    if (harm.broken_budgets != chosen.broken_budgets) {
      return "that would break the disruption budget " + budgets_over(other);
    }
    if (harm.highest != chosen.highest) {
      return fmt::format("that takes a pod of priority {}, and this none above {}",
                         static_cast<std::int32_t>(harm.highest),
                         static_cast<std::int32_t>(chosen.highest));
    }
    if (harm.victims > chosen.victims) return "that takes more pods";
    if (harm.priority_sum != chosen.priority_sum) return "those pods' priorities add up to more";
    if (harm.age != chosen.age) return "that takes a pod that has run for longer";
    return "only by name: the two do equal harm, and kube-scheduler may take either";
  }

  Cluster& cluster_;
  Engine& engine_;
  PodId id_;
  Residents residents_;
};

}  // namespace

std::string why_these_victims(Cluster& cluster, Engine& engine, PodId id,
                              const Decision& decision) {
  return VictimChoice(cluster, engine, id).reason_for(decision);
}

}  // namespace berth::kube
