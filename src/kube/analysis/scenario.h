#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <vector>

#include "kube/admission/arrival.h"
#include "kube/model/unchecked.h"
#include "kube/scheduler/engine.h"

namespace berth::kube {

// What every question starts from: the cluster once its workloads have become pods and its new pods
// have been admitted, but before any is scheduled.
//
// It borrows the books, which must outlive it. To get them back unchanged, open a trial first.
class Scenario {
 public:
  // The configuration must be made for the cluster's features. `gaps` are those that reading the
  // input has found.
  Scenario(Cluster& cluster, const Config& config, std::optional<Timestamp> now,
           std::vector<Unchecked> gaps = {});
  // The other one as it stands, on a copy of its books.
  Scenario(Cluster& copy, const Scenario& other);
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;

  Cluster& cluster() { return cluster_; }
  const Cluster& cluster() const { return cluster_; }
  const Config& config() const { return config_; }
  const Arrivals& arrivals() const { return arrivals_; }
  // nullopt if the input has no times in it.
  std::optional<Timestamp> now() const { return now_; }
  // What no answer from it can take into account.
  const std::vector<Unchecked>& unchecked() const { return unchecked_; }
  Engine& engine() { return engine_ ? *engine_ : engine_.emplace(cluster_, config_); }

  // What-if questions then add to `pods` the number of pods that they schedule, so that another
  // thread can show their progress. The counter must outlive them.
  void report_progress_to(std::atomic<std::int64_t>& pods) { progress_ = &pods; }
  void note_progress(std::size_t pods) const {
    if (progress_ != nullptr) *progress_ += static_cast<std::int64_t>(pods);
  }

  // These pods wait too, and go first among those that the queue ranks the same.
  void queue_first(std::span<const PodId> pods) {
    arrivals_.waiting.insert(arrivals_.waiting.begin(), pods.begin(), pods.end());
  }
  // Schedules the waiting pods, for good unless a trial is open. Those that never came before the
  // scheduler lead the outcomes. `progress` is as for schedule().
  std::vector<Outcome> place_all(const std::function<void(std::size_t)>& progress = {});

 private:
  Cluster& cluster_;
  Config config_;
  std::optional<Timestamp> now_;
  Arrivals arrivals_;
  std::vector<Unchecked> unchecked_;
  std::atomic<std::int64_t>* progress_ = nullptr;
  std::optional<Engine> engine_;
};

}  // namespace berth::kube
