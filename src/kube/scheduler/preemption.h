#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <vector>

#include "kube/scheduler/advice.h"
#include "kube/scheduler/diagnosis.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {

struct Preemption {
  // nullopt if it would not help, and `futility` then says why.
  std::optional<HostId> host;
  // The most important first.
  std::vector<PodId> victims;
  Futility futility;
};

// Finds the node on which evicting pods of lower priority does the least harm.
//
// A trial runs the filters once for each pod on the node, which is dear. Where a node lacks nothing
// but room, sums give the same answer, and it holds for any pod of that size until the node
// changes.
class Preemptor {
 public:
  explicit Preemptor(View& view) : view_(view), residents_(view.cluster()) {}

  // With `thorough`, every node gets a trial.
  Preemption find(const Filtering& filtering, const Verdicts& verdicts, const Diagnosis& diagnosis,
                  bool thorough);

  // For extenders to choose from: what it would take on each of the hosts where it helps.
  std::vector<Eviction> list(const Filtering& filtering, const HostSet& hosts);
  // The least harmful of those that the extenders allow, and that the books still call for.
  Preemption choose(const Filtering& filtering, const Advice& advice);

 private:
  // What preemption can do on one node.
  struct Prospect {
    static constexpr std::uint32_t kUsable = ~std::uint32_t{0};

    std::uint64_t version = 0;
    // Else an index into Survey::excuses.
    std::uint32_t excuse = kUsable;
    Harm harm;
  };
  struct Survey {
    std::vector<Prospect> prospects;
    // What a node says with all of its lesser pods gone. Empty if it has none.
    std::vector<std::vector<Reason>> excuses;

    Prospect useless(std::vector<Reason> reasons);
  };
  using Size = std::tuple<const Profile*, Amounts, Priority>;

  std::vector<PodId> lesser_pods(const Pod& pod, HostId host);
  std::vector<std::string> uids_of(std::span<const PodId> pods) const;
  Futility::Bar bar_to(const Pod& pod, const Diagnosis& diagnosis) const;
  Survey& survey_for(const Filtering& filtering);
  HostSet lacking_only_room(const Filtering& filtering, const Verdicts& verdicts,
                            HostSet hosts) const;
  void keep_curable(const Pod& pod, const Verdicts& verdicts, HostSet& hosts);
  Prospect by_sums(const Filtering& filtering, HostId host, Survey& survey);
  Prospect by_trial(const Filtering& filtering, HostId host, Survey& survey,
                    std::vector<PodId>& victims);

  View& view_;
  Residents residents_;
  absl::flat_hash_map<Size, Survey> surveys_;
};

}  // namespace berth::kube
