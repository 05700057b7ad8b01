#pragma once

#include <atomic>

#include "console/desk.h"
#include "kube/analysis/what_if/upgrade.h"
#include "kube/analysis/what_if/upgrade_shares.h"

namespace berth::console {

// A question that may take long or changes the input, and so has books of its own. It answers once,
// with the command's JSON as `report` and its page as `answer`. These throw InputError.
class Trial {
 public:
  // `progress` counts the pods that are put before the scheduler.
  Trial(Books books, const Settings& settings, std::atomic<std::int64_t>& progress)
      : books_(std::move(books)), settings_(settings), progress_(progress) {}

  void check(Writer& writer, std::string_view manifest, std::span<const std::string> allowed);
  void outage(Writer& writer, const std::string& label, bool wide);
  void rollout(Writer& writer, std::string_view workload, bool wide);
  void upgrade(Writer& writer, const std::string& selector,
               const kube::what_if::UpgradeShares& shares, const kube::what_if::DrainFlags& flags,
               bool wide);

 private:
  kube::Scenario& open(kube::Input input);
  void conclude(Writer& writer, const kube::Report& report, bool is_yes, bool wide);

  Books books_;
  const Settings& settings_;
  std::atomic<std::int64_t>& progress_;
  std::optional<Desk> desk_;
};

}  // namespace berth::console
