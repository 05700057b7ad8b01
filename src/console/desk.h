#pragma once

#include "console/feed.h"
#include "console/settings.h"
#include "kube/analysis/scenario.h"
#include "kube/report/report.h"

namespace berth::console {

// One edition of the objects, opened for questions as a command opens its input.
class Desk {
 public:
  // `input` comes from a fork of the books' loader.
  Desk(const Books& books, kube::Input input, const Settings& settings);

  kube::Scenario& scenario() { return scenario_; }
  kube::Cluster& cluster() { return cluster_; }

  // The report as `-o json` has it.
  void write_report(Writer& writer, std::string_view key, kube::Report report) const;
  // The field `answer`: whether it is a yes, and the report as a terminal has it.
  void write_answer(Writer& writer, kube::Report report, bool is_yes, bool wide,
                    std::span<const kube::Unchecked> unchecked) const;

 private:
  kube::Cluster cluster_;
  kube::Scenario scenario_;
};

}  // namespace berth::console
