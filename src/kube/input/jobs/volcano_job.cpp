#include <fmt/core.h>

#include "document/writer.h"
#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

// A task takes these from its job, unless it has its own.
std::string inherit_from_job(Value job_spec, Value pod_spec) {
  Writer patch;
  patch.begin_object().key("spec").object([&] {
    if (!pod_spec["priorityClassName"]) {
      patch.field("priorityClassName", job_spec["priorityClassName"]);
    }
    if (pod_spec["schedulerName"]) return;
    const Value scheduler = job_spec["schedulerName"];
    patch.field("schedulerName", scheduler ? scheduler.string() : "volcano");
  });
  return patch.end_object().take();
}

void partition_task(CustomRole& role, const Symbol& task, Value policy) {
  const std::int64_t size = decode_int32(policy.require("partitionSize"), 1);
  role.workload.role = edited(role.workload.role, [&](JobRole& numbering) {
    std::int64_t next = 0;
    for (JobRole::Variation& each : numbering.variations) {
      each.labels.set(Symbol("volcano.sh/partition-id"), Symbol(std::to_string(next++ / size)));
    }
  });
  edit_membership(role, [&](Membership& membership) {
    membership.own_parts.push_back(
        {.name = task,
         .confinement = decode_network_topology(policy["networkTopology"]),
         .slice = size});
  });
}

}  // namespace

void read_volcano_job(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  const std::string_view phase = job.object()["status"]["state"]["phase"].string();
  if (!phase.empty() && phase != "Pending" && phase != "Running" && phase != "Restarting") return;
  if (spec["volumes"].size() != 0) job.approximate("its pods also mount the job's own volumes");

  GroupRules rules{.confinement = decode_network_topology(spec["networkTopology"]),
                   .queue = Symbol(spec["queue"] ? spec["queue"].string() : kVolcanoQueue)};
  std::int64_t of_tasks = 0;
  for (const Value task : spec.require("tasks").items()) {
    const std::string name = task["name"] ? std::string(task["name"].string())
                                          : fmt::format("default{}", rules.parts.size());
    const std::int32_t replicas = decode_int32(task["replicas"], 0);
    job.add({.name = name,
             .pod_template = task.require("template"),
             .count = replicas,
             .selector = {{"volcano.sh/job-name", job.name()}, {"volcano.sh/task-spec", name}},
             .labels = {{"volcano.sh/job-namespace", job.ns().str()},
                        {"volcano.sh/queue-name", rules.queue.str()}},
             .index_labels = {"volcano.sh/task-index"},
             .patches = {inherit_from_job(spec, task["template"]["spec"])}});
    rules.parts.push_back(
        {.name = Symbol(name), .min_count = decode_int32(task["minAvailable"], 0, replicas)});
    of_tasks += rules.parts.back().min_count;
    if (task["dependsOn"]) {
      job.approximate("berth places all of its tasks at once, although some wait for others");
    }
  }
  const std::vector<GroupPart> tasks = rules.parts;
  const std::int64_t stated = decode_int32(spec["minAvailable"], 0);
  rules.min_count = stated != 0 ? stated : of_tasks;
  if (of_tasks > rules.min_count) rules.parts.clear();

  const std::string_view uid = job.object()["metadata"]["uid"].string();
  JobBuilder::form_group(job.roles(), GroupDialect::kVolcano,
                         uid.empty() ? job.name() : fmt::format("{}-{}", job.name(), uid), rules);
  std::size_t position = 0;
  for (const Value task : spec["tasks"].items()) {
    CustomRole& role = job.roles()[position];
    const Symbol& name = tasks[position++].name;
    edit_membership(role, [&](Membership& membership) { membership.part = name; });
    if (const Value policy = task["partitionPolicy"]) partition_task(role, name, policy);
  }
}

}  // namespace berth::kube
