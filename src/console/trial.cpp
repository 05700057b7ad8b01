#include "console/trial.h"

#include <fmt/core.h>

#include "base/error.h"
#include "console/transcript.h"
#include "kube/analysis/known_labels.h"
#include "kube/report/what_if/reports.h"

namespace berth::console {
namespace {

namespace what_if = kube::what_if;

// Other trials wait while a manifest is tried.
constexpr std::int64_t kMostPastedReplicas = 50'000;

void expect_few_replicas(const kube::Input& input) {
  std::int64_t replicas = 0;
  for (const kube::Name& key : input.release.workloads) {
    const auto& workload = *input.inventory.catalog.find<kube::Workload>(key);
    replicas += workload.kind == kube::WorkloadKind::kDaemonSet ? std::ssize(input.inventory.nodes)
                                                                : workload.replicas;
  }
  if (replicas <= kMostPastedReplicas) return;
  throw InputError(fmt::format(
      "the manifest has {} replicas, and the console tries at most {}. `berth check` takes more",
      replicas, kMostPastedReplicas));
}

}  // namespace

kube::Scenario& Trial::open(kube::Input input) {
  kube::Scenario& scenario = desk_.emplace(books_, std::move(input), settings_).scenario();
  scenario.report_progress_to(progress_);
  return scenario;
}

void Trial::conclude(Writer& writer, const kube::Report& report, bool is_yes, bool wide) {
  desk_->write_report(writer, "report", report);
  desk_->write_answer(writer, report, is_yes, wide, desk_->scenario().unchecked());
}

void Trial::check(Writer& writer, std::string_view manifest, std::span<const std::string> allowed) {
  kube::Loader loader = books_.loader->fork();
  loader.begin_release();
  read_text("manifest", manifest, loader);
  kube::Input input = std::move(loader).finish();
  expect_few_replicas(input);
  const kube::Release release = std::move(input.release);
  what_if::hold_back(input.inventory.catalog, release);

  const what_if::Check answer = what_if::check(open(std::move(input)), release, allowed);
  const kube::Report report = what_if::report_of(answer);
  finished(report, desk_->cluster().features(), answer.unchecked).write(writer.key("report"));
  desk_->write_answer(writer, report, answer.is_ok(), /*wide=*/true, answer.unchecked);
}

void Trial::outage(Writer& writer, const std::string& label, bool wide) {
  kube::Scenario& scenario = open(books_.input());
  const what_if::Outage answer =
      what_if::outage(scenario, scenario.cluster().nodes_by_name(), Symbol(label));
  conclude(writer, what_if::report_of(answer), answer.is_survived(), wide);
}

void Trial::rollout(Writer& writer, std::string_view workload, bool wide) {
  kube::Input input = books_.input();
  const kube::Workload next =
      what_if::hold_back(input.inventory.catalog, workload, settings_.default_namespace);
  const what_if::Rollout answer = what_if::rollout(open(std::move(input)), next);
  conclude(writer, what_if::report_of(answer), answer.update.completes(), wide);
}

void Trial::upgrade(Writer& writer, const std::string& selector,
                    const what_if::UpgradeShares& shares, const what_if::DrainFlags& flags,
                    bool wide) {
  const kube::Selector wanted = kube::Selector::parse(selector);
  kube::Scenario& scenario = open(books_.input());
  what_if::UpgradePlan plan{.hosts = select_nodes(scenario.cluster(), wanted), .flags = flags};
  if (plan.hosts.empty()) throw InputError("there is no node to upgrade");
  plan.pace = shares.of(std::ssize(plan.hosts));
  const what_if::Upgrade answer = what_if::upgrade(scenario, plan);
  conclude(writer, what_if::report_of(answer), answer.completes(), wide);
}

}  // namespace berth::console
