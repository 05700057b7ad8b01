#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "kube/scheduler/diagnosis.h"
#include "kube/scheduler/likeness.h"

namespace berth::kube {

struct Preemption {
  // Nothing if it would not help. `excuse` then says why, as kube-scheduler does.
  std::optional<HostId> host;
  // The most important first.
  std::vector<PodId> victims;
  std::string excuse;
};

// Finds the node on which evicting pods of lower priority does the least harm.
//
// Trying a node is dear, so each first gets a bound on its harm from its amounts alone, and only
// those whose bound beats the best so far are tried. Both are remembered until the node changes.
class Preemptor {
 public:
  explicit Preemptor(View& view) : view_(view) {}

  // With `thorough`, every node is tried and nothing is remembered.
  Preemption find(const Filtering& filtering, const Diagnosis& diagnosis, bool thorough = false);

 private:
  // Less is better.
  struct Harm {
    std::int32_t broken_budgets = 0;
    Priority highest{};
    std::int64_t priority_sum = 0;
    std::int32_t victims = 0;
    // Of the first started among the victims of the highest priority, negated.
    std::int64_t age = 0;

    auto operator<=>(const Harm&) const = default;
  };
  struct Prospect {
    enum class State : std::uint8_t { kBounded, kUsable, kUseless };

    // One more than the cluster's revision when it was worked out.
    std::uint64_t as_of = 0;
    State state = State::kBounded;
    // By a trial, which unlike a bound may depend on budgets and on other nodes.
    bool tried = false;
    // Of a useless node, an index into Survey::excuses.
    std::uint32_t excuse = 0;
    Harm harm;
  };
  // What is known of all nodes for pods of one likeness.
  struct Survey {
    std::vector<Prospect> prospects;
    std::vector<std::vector<std::string>> excuses;
    std::uint64_t catalog_edition = 0;

    std::uint32_t excuse_for(std::vector<std::string> texts);
  };

  void follow_changes();
  Survey& survey_for(const Pod& pod, bool keep_trials);
  std::optional<std::string> ineligibility(const Pod& pod, const Diagnosis& diagnosis) const;
  bool depends_on_other_nodes(const Filtering& filtering);
  std::vector<PodId> lower_pods(const Pod& pod, HostId host) const;
  Prospect bound(const Filtering& filtering, HostId host, Survey& survey) const;
  Prospect attempt(const Filtering& filtering, HostId host, Survey& survey,
                   std::vector<PodId>& victims);
  std::size_t put_protected_first(std::vector<PodId>& pods);
  std::string excuse(const Survey& survey, const HostSet& curable) const;

  View& view_;
  std::uint64_t revision_ = 0;
  // For each host, one more than the revision at which it last changed.
  std::vector<std::uint64_t> changed_;
  absl::flat_hash_map<Likeness, Survey> surveys_;
};

}  // namespace berth::kube
