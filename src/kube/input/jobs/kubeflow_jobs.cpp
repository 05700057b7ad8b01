// PyTorchJob and MPIJob, which share their runPolicy.

#include <absl/strings/ascii.h>

#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

constexpr const char* kKubeflowJob = "training.kubeflow.org/job-name";
constexpr const char* kKubeflowRole = "training.kubeflow.org/job-role";
constexpr const char* kKubeflowIndex = "training.kubeflow.org/replica-index";
constexpr const char* kKubeflowOperator = "training.kubeflow.org/operator-name";

// The operator makes a gang only if it has been told to, which a policy or the scheduler shows.
void form_kubeflow_group(JobBuilder& job, std::int64_t pods) {
  const Value policy = job.object()["spec"]["runPolicy"]["schedulingPolicy"];
  const std::optional<GroupDialect> scheduler = job.gang_scheduler();
  if (policy || scheduler) {
    const Value queue = policy["queue"];
    const GroupDialect dialect =
        scheduler.value_or(queue ? GroupDialect::kVolcano : GroupDialect::kCoscheduling);
    GroupRules rules = job.plain_rules(dialect);
    rules.min_count = policy["minAvailable"] ? decode_int32(policy["minAvailable"], 0) : pods;
    rules.min_resources = to_amounts(decode_resources(policy["minResources"]));
    if (queue) rules.queue = symbol(queue);
    if (policy["priorityClass"]) rules.unchecked.emplace_back("priorityClass");
    JobBuilder::form_group(job.roles(), dialect, job.name(), rules);
  }
  JobBuilder::extend_kueue_group(job.roles());
}

}  // namespace

void read_pytorch_job(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  if (has_final_condition(job.object())) return;
  job.suspend_if(spec["runPolicy"]["suspend"].boolean());
  job.know_only(spec, {"pytorchReplicaSpecs", "runPolicy", "elasticPolicy", "nprocPerNode"});
  std::int64_t all = 0;
  for (const auto& [type, replicas] : spec.require("pytorchReplicaSpecs").members()) {
    const std::string role = absl::AsciiStrToLower(std::string(type));
    if (role != "master" && role != "worker") replicas.fail("expected Master or Worker");
    JobBuilder::Pods pods{
        .name = role,
        .pod_template = replicas.require("template"),
        .count = decode_int32(replicas["replicas"], 0, 1),
        .selector = {{kKubeflowJob, job.name()}, {"training.kubeflow.org/replica-type", role}},
        .labels = {{kKubeflowOperator, "pytorchjob-controller"}},
        .index_labels = {kKubeflowIndex}};
    if (role == "master") pods.labels.emplace_back(kKubeflowRole, role);
    job.add(pods);
    all += pods.count;
  }
  form_kubeflow_group(job, all);
}

void read_mpi_job(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  if (has_final_condition(job.object())) return;
  job.suspend_if(spec["runPolicy"]["suspend"].boolean());
  job.know_only(spec, {"mpiReplicaSpecs", "runPolicy", "launcherCreationPolicy",
                       "runLauncherAsWorker", "slotsPerWorker", "sshAuthMountPath",
                       "mpiImplementation", "cleanPodPolicy", "mainContainer"});
  const Value roles = spec.require("mpiReplicaSpecs");
  const bool launcher_works = spec["runLauncherAsWorker"].boolean();
  const std::string launcher_name = job.name() + "-launcher";
  JobBuilder::Pods launcher{.name = "launcher",
                            .pod_template = roles.require("Launcher").require("template"),
                            .selector = {{kKubeflowJob, job.name()}, {kKubeflowRole, "launcher"}},
                            .labels = {{kKubeflowOperator, "mpi-operator"},
                                       {"job-name", launcher_name},
                                       {"batch.kubernetes.io/job-name", launcher_name}},
                            .is_numbered = false,
                            .job_spec = spec["runPolicy"]};
  if (launcher_works) launcher.index_labels = {kKubeflowIndex};
  job.add(launcher).has_own_job = true;

  const std::int64_t workers = decode_int32(roles["Worker"]["replicas"], 0);
  if (workers != 0) {
    Workload& added = job.add({.name = "worker",
                               .pod_template = roles["Worker"].require("template"),
                               .count = workers,
                               .selector = {{kKubeflowJob, job.name()}, {kKubeflowRole, "worker"}},
                               .labels = {{kKubeflowOperator, "mpi-operator"}}})
                          .workload;
    added.role = edited(added.role, [&](JobRole& role) {
      std::int64_t next = launcher_works ? 1 : 0;
      for (JobRole::Variation& each : role.variations) {
        each.labels.set(Symbol(kKubeflowIndex), Symbol(std::to_string(next++)));
      }
    });
  }
  form_kubeflow_group(job, workers + 1);

  const Membership& membership = *job.roles().back().workload.pod.spec->group;
  const bool needs_launcher = membership.implied && (*membership.implied)->min_count > workers;
  if (workers != 0 && needs_launcher &&
      spec["launcherCreationPolicy"].string() == "WaitForWorkersReady") {
    job.roles().front().workload.replicas = 0;
    job.approximate(
        "its launcher is made only when the workers are ready, and they wait for the launcher. Set "
        "minAvailable to the number of workers");
  }
}

}  // namespace berth::kube
