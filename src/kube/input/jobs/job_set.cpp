#include <fmt/core.h>

#include <algorithm>

#include "document/writer.h"
#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

constexpr std::string_view kExclusiveTopology = "alpha.jobset.sigs.k8s.io/exclusive-topology";
constexpr std::string_view kByNodeSelector = "alpha.jobset.sigs.k8s.io/node-selector";

// `scheduling` is null if a Workload has the rules.
GroupRules rules_of_job(Value scheduling) {
  if (scheduling) return decode_native_rules(scheduling);
  return {.unsupported = Symbol(kLacksGroupTemplates)};
}

// Empty if the input does not show it.
std::string priority_of(Value pod_spec, const Catalog& catalog) {
  const Symbol named = symbol(pod_spec["priorityClassName"]);
  for (const auto& [name, each] : catalog.all<PriorityClass>()) {
    if (named.empty() ? each.is_default : name.name == named) {
      return std::to_string(static_cast<std::int32_t>(each.value));
    }
  }
  return named.empty() ? "0" : "";
}

// An administrator has then labelled and tainted the nodes of each Job beforehand.
std::string select_own_nodes(const Symbol& ns, std::string_view job_name) {
  Writer patch;
  patch.begin_object().key("spec").object([&] {
    patch.key("nodeSelector").object([&] {
      patch.field("alpha.jobset.sigs.k8s.io/namespaced-job",
                  fmt::format("{}_{}", ns.str(), job_name));
    });
    patch.key("tolerations")
        .json(
            R"([{"key":"alpha.jobset.sigs.k8s.io/no-schedule","operator":"Exists","effect":"NoSchedule"}])");
  });
  return patch.end_object().take();
}

class JobSetReader {
 public:
  JobSetReader(JobBuilder& job, Value set) : job_(job), set_(set) {}

  void add(Value replicated) {
    const std::string role(replicated.require("name").string());
    const Value spec = replicated.require("template").require("spec");
    const std::int64_t parallelism = decode_int32(spec["parallelism"], 0, 1);
    const std::int64_t count = std::min<std::int64_t>(
        parallelism, decode_int32(spec["completions"], 0, static_cast<std::int32_t>(parallelism)));
    const auto annotation = [&](std::string_view key) {
      const Value own = replicated["template"]["metadata"]["annotations"][key];
      return own ? own : set_["metadata"]["annotations"][key];
    };
    const Symbol level = symbol(annotation(kExclusiveTopology));
    const bool selects_nodes = !level.empty() && annotation(kByNodeSelector);
    const std::string priority = priority_of(spec["template"]["spec"], job_.catalog());
    if (replicated["dependsOn"].size() != 0) {
      job_.approximate("berth places all of its Jobs at once, although some wait for others");
    }
    job_.know_only(replicated, {"name", "groupName", "replicas", "template", "dependsOn"});
    const std::int64_t replicas = decode_int32(replicated["replicas"], 0, 1);
    for (std::int64_t i = 0; i < replicas; ++i) {
      const std::string name = fmt::format("{}-{}-{}", job_.name(), role, i);
      JobBuilder::Pods pods{
          .name = fmt::format("{}-{}", role, i),
          .pod_template = spec.require("template"),
          .count = count,
          .selector = {{"job-name", name}},
          .labels = {{"batch.kubernetes.io/job-name", name},
                     {"jobset.sigs.k8s.io/jobset-name", job_.name()},
                     {"jobset.sigs.k8s.io/replicatedjob-name", role},
                     {"jobset.sigs.k8s.io/replicatedjob-replicas", std::to_string(replicas)},
                     {"jobset.sigs.k8s.io/job-index", std::to_string(i)},
                     {"jobset.sigs.k8s.io/job-global-index", std::to_string(levels_.size())},
                     {kJobKey.str(), hashed_key(job_.ns().str(), name)}},
          .job_spec = spec};
      if (spec["completionMode"].string() != "NonIndexed") {
        pods.index_labels = {"batch.kubernetes.io/job-completion-index"};
      }
      if (!priority.empty()) pods.labels.emplace_back(kPriority.str(), priority);
      if (selects_nodes) pods.patches.push_back(select_own_nodes(job_.ns(), name));
      CustomRole& made = job_.add(pods);
      if (spec["scheduling"] || annotation(kGroupTemplate)) {
        JobBuilder::form_group({&made, 1}, GroupDialect::kNative, name,
                               rules_of_job(spec["scheduling"]));
      }
      levels_.push_back(selects_nodes ? Symbol() : level);
      if (levels_.back().empty()) continue;
      Selector rivals;
      if (!priority.empty()) rivals.require({kPriority, Operator::kIn, {Symbol(priority)}});
      make_exclusive(made, level, kJobKey, std::move(rivals));
    }
  }

  // In a gang, a Job's domain is chosen for all of its pods, and not by the first.
  void confine_exclusive_jobs() {
    for (std::size_t i = 0; i < levels_.size(); ++i) {
      if (levels_[i].empty()) continue;
      CustomRole& role = job_.roles()[i];
      edit_membership(role, [&](Membership& membership) {
        membership.own_parts.push_back(
            {.name = role.workload.name.name, .confinement = {.required = levels_[i]}});
      });
    }
  }

 private:
  static inline const Symbol kJobKey{"jobset.sigs.k8s.io/job-key"};
  static inline const Symbol kPriority{"jobset.sigs.k8s.io/priority"};

  JobBuilder& job_;
  Value set_;
  // For each Job, the level at which it is exclusive.
  std::vector<Symbol> levels_;
};

}  // namespace

void read_replicated_jobs(JobBuilder& job, Value set, std::optional<StatedGang> gang) {
  const Value spec = set.require("spec");
  if (spec["failurePolicy"]["maxRestarts"].integer() > 0) job.restart_on_failure();
  JobSetReader reader(job, set);
  for (const Value replicated : spec.require("replicatedJobs").items()) reader.add(replicated);
  job.know_only(
      spec, {"replicatedJobs", "network", "successPolicy", "failurePolicy", "suspend",
             "startupPolicy", "coordinator", "managedBy", "ttlSecondsAfterFinished", "scheduling"});
  if (spec["scheduling"]) gang = {GroupDialect::kNative, decode_native_rules(spec["scheduling"])};
  job.know_only(spec["scheduling"],
                {"schedulingPolicy", "schedulingConstraints", "disruptionMode"});
  // Of the schedulers, only KAI makes one group of a JobSet unasked.
  if (!gang && job.gang_scheduler() == GroupDialect::kKai) {
    gang = {GroupDialect::kKai, job.plain_rules(GroupDialect::kKai)};
  }
  if (gang) JobBuilder::form_group(job.roles(), gang->dialect, job.name(), gang->rules);
  JobBuilder::extend_kueue_group(job.roles());
  reader.confine_exclusive_jobs();
}

void read_job_set(JobBuilder& job) {
  if (has_final_condition(job.object())) return;
  job.suspend_if(job.object()["spec"]["suspend"].boolean());
  read_replicated_jobs(job, job.object());
}

}  // namespace berth::kube
