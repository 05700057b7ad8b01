#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>
#include <vector>

#include "kube/scheduler/diagnosis.h"
#include "kube/scheduler/residents.h"

namespace berth::kube {

struct Preemption {
  // Nothing if it would not help. `excuse` then says why, as kube-scheduler does.
  std::optional<HostId> host;
  // The most important first.
  std::vector<PodId> victims;
  std::string excuse;
  // Whether it was not tried, because the pod may not preempt or awaits earlier victims.
  bool is_ineligible = false;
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
    std::vector<std::vector<std::string>> excuses;

    Prospect useless(std::vector<std::string> texts);
  };
  using Size = std::tuple<const Profile*, Amounts, Priority>;

  std::optional<std::string> ineligibility(const Pod& pod, const Diagnosis& diagnosis) const;
  Survey& survey_for(const Filtering& filtering);
  HostSet lacking_only_room(const Pod& pod, const Verdicts& verdicts, HostSet hosts) const;
  void keep_blocked_from_within(const Pod& pod, const Verdicts& verdicts, HostSet& hosts);
  Prospect by_sums(const Filtering& filtering, HostId host, Survey& survey);
  Prospect by_trial(const Filtering& filtering, HostId host, Survey& survey,
                    std::vector<PodId>& victims);

  View& view_;
  Residents residents_;
  absl::flat_hash_map<Size, Survey> surveys_;
};

}  // namespace berth::kube
