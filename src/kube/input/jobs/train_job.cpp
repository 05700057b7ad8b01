// A TrainJob is the JobSet of its runtime, with the TrainJob's changes.

#include <fmt/core.h>

#include <algorithm>

#include "document/writer.h"
#include "kube/input/expression.h"
#include "kube/input/jobs/job_readers.h"
#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

class RuntimeJobSet {
 public:
  explicit RuntimeJobSet(Value runtime_template) : json_(runtime_template.json()) {}

  const std::string& json() const { return json_; }
  void patch(Value changes) { json_ = merge_json(json_, changes.json()); }

  // `fields` writes into the spec of the replicated job's Jobs.
  template <typename Fields>
  void patch_job(std::string_view name, Fields fields) {
    Writer out;
    out.begin_object().key("spec").begin_object().key("replicatedJobs").begin_array().object([&] {
      out.field("name", name).key("template").object([&] {
        out.key("spec").object([&] { fields(out); });
      });
    });
    json_ = merge_json(json_, out.end_array().end_object().end_object().take());
  }

  void resize(std::string_view name, std::int64_t pods) {
    patch_job(name,
              [&](Writer& out) { out.field("parallelism", pods).field("completions", pods); });
  }

  void patch_trainer(std::string_view name, std::string_view key, std::string_view value_json) {
    patch_job(name, [&](Writer& out) {
      out.key("template").begin_object().key("spec").begin_object().key("containers");
      out.begin_array().object([&] { out.field("name", "node").key(key).json(value_json); });
      out.end_array().end_object().end_object();
    });
  }

 private:
  std::string json_;
};

bool has_trainer_container(Value replicated) {
  for (const Value each :
       replicated["template"]["spec"]["template"]["spec"]["containers"].items()) {
    if (each["name"].string() == "node") return true;
  }
  return false;
}

void apply_trainer(Value trainer, Value runtime, RuntimeJobSet& set) {
  const Value mpi = runtime["mlPolicy"]["mpi"];
  const bool launcher_trains = mpi["runLauncherAsNode"].boolean();
  const Value stated = trainer["numNodes"] ? trainer["numNodes"] : runtime["mlPolicy"]["numNodes"];
  const std::int64_t nodes = decode_int32(stated, 0, 1);
  for (const Value replicated : runtime["template"]["spec"]["replicatedJobs"].items()) {
    const std::string_view name = replicated["name"].string();
    const Value labels = replicated["template"]["metadata"]["labels"];
    const bool is_trainer =
        labels["trainer.kubeflow.org/trainjob-ancestor-step"].string() == "trainer";
    // With MPI, the trainer's step is the launcher, and the nodes are a job of their own.
    const bool has_nodes = mpi ? name == "node" : is_trainer;
    if (has_nodes && stated) {
      set.resize(name, launcher_trains ? std::max<std::int64_t>(nodes - 1, 1) : nodes);
    }
    if (!has_trainer_container(replicated)) continue;
    if (is_trainer && trainer["image"]) set.patch_trainer(name, "image", trainer["image"].json());
    if ((has_nodes || (is_trainer && launcher_trains)) && trainer["resourcesPerNode"]) {
      // They replace the runtime's, with which they would otherwise be merged.
      set.patch_trainer(name, "resources", "false");
      set.patch_trainer(name, "resources", trainer["resourcesPerNode"].json());
    }
  }
}

// The forms that came before runtimePatches.
void apply_overrides(Value spec, RuntimeJobSet& set) {
  for (const Value each : spec["podTemplateOverrides"].items()) {
    for (const Value target : each["targetJobs"].items()) {
      set.patch_job(target["name"].string(), [&](Writer& out) { out.field("template", each); });
    }
  }
  for (const Value each : spec["podSpecOverrides"].items()) {
    for (const Value target : each["targetJobs"].items()) {
      set.patch_job(target["name"].string(), [&](Writer& out) {
        out.key("template").object([&] { out.field("spec", each); });
      });
    }
  }
}

std::optional<StatedGang> gang_of_runtime(const JobBuilder& job, Value policy) {
  if (policy.has("coscheduling")) return {{GroupDialect::kCoscheduling, {}}};
  if (!policy.has("volcano")) return std::nullopt;
  GroupRules rules = job.plain_rules(GroupDialect::kVolcano);
  rules.confinement = decode_network_topology(policy["volcano"]["networkTopology"]);
  return {{GroupDialect::kVolcano, std::move(rules)}};
}

}  // namespace

void read_train_job(JobBuilder& job) {
  const Value spec = job.object().require("spec");
  const std::string_view runtime_name = spec.require("runtimeRef").require("name").string();
  if (has_final_condition(job.object())) return;
  if (!job.parent()) {
    throw MissingParent(fmt::format("the input lacks its runtime {}", runtime_name));
  }
  const Value runtime = job.parent()["spec"];
  RuntimeJobSet set(runtime.require("template"));
  apply_overrides(spec, set);
  for (const Value each : spec["runtimePatches"].items()) {
    set.patch(each["trainingRuntimeSpec"]["template"]);
  }
  apply_trainer(spec["trainer"], runtime, set);
  job.suspend_if(spec["suspend"].boolean());
  JsonParser parser;
  read_replicated_jobs(job, parser.parse(set.json()),
                       gang_of_runtime(job, runtime["podGroupPolicy"]));
}

}  // namespace berth::kube
