#include <algorithm>

#include "kube/model/decoding.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

std::int64_t job_replicas(Value spec, Value status) {
  if (spec["suspend"].boolean() || status["completionTime"]) return 0;
  for (const Value condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].string();
    const bool ends = type == "Complete" || type == "Failed" || type == "FailureTarget" ||
                      type == "SuccessCriteriaMet";
    if (ends && condition["status"].string() == "True") return 0;
  }
  const std::int64_t parallelism = decode_int32(spec["parallelism"], 0, 1);
  const std::int64_t succeeded = decode_int32(status["succeeded"], 0);
  // Without a number of completions, the first success ends the work.
  if (!spec["completions"]) return succeeded > 0 ? 0 : parallelism;
  return std::clamp<std::int64_t>(decode_int32(spec["completions"], 0) - succeeded, 0, parallelism);
}

UpdateStrategy decode_strategy(WorkloadKind kind, Value spec) {
  const bool deploys = kind == kDeployment || kind == kDeploymentConfig;
  const Value strategy = spec[deploys ? "strategy" : "updateStrategy"];
  const Value rolling = strategy[kind == kDeploymentConfig ? "rollingParams" : "rollingUpdate"];
  const std::string_view type = strategy["type"].string();
  constexpr Share kQuarter{25, true};
  return {
      .type = type == "Recreate"   ? UpdateStrategy::Type::kRecreate
              : type == "OnDelete" ? UpdateStrategy::Type::kOnDelete
                                   : UpdateStrategy::Type::kRolling,
      .max_surge = decode_share(rolling["maxSurge"], deploys ? kQuarter : Share{0}),
      .max_unavailable = decode_share(rolling["maxUnavailable"], deploys ? kQuarter : Share{1}),
      .partition = decode_int32(rolling["partition"], 0),
      .parallel = spec["podManagementPolicy"].string() == "Parallel",
      .paused = spec["paused"].boolean(),
  };
}

void decode_templates(Value spec, Decoding& context, Workload& workload) try {
  const Value pod = spec["template"].require("spec");
  std::vector<std::pair<Symbol, ClaimSpec>> claims;
  for (const Value claim : spec["volumeClaimTemplates"].items()) {
    claims.emplace_back(symbol(claim.require("metadata").require("name")),
                        decode_claim_spec(claim["spec"]));
  }
  workload.pod.spec = decode_pod_spec(pod, workload.name.ns, true, context);
  workload.pod.node = symbol(pod["nodeName"]);
  workload.claim_templates = std::move(claims);
} catch (const InputError& error) {
  // Before 1.34 the API server stored a StatefulSet's templates unchecked, and refused its pods.
  if (workload.kind != kStatefulSet || !workload.observed) throw;
  workload.flaw = error.what();
  workload.most_new_pods = 0;
}

}  // namespace

Decoded decode_workload(WorkloadKind kind, Value object, Decoding& context) {
  const Value metadata = object["metadata"];
  const Value status = object["status"];
  const Value outer = object.require("spec");
  const Value spec = kind == kCronJob ? outer.require("jobTemplate").require("spec") : outer;
  const Value pod = spec.require("template");

  Workload workload{.kind = kind,
                    .name = context.name(object, true),
                    .uid = symbol(metadata["uid"]),
                    .controller = decode_controller(metadata),
                    .first_ordinal = decode_int32(spec["ordinals"]["start"], 0),
                    .strategy = decode_strategy(kind, spec),
                    .observed = is_stored(object) || status["observedGeneration"].integer() > 0,
                    .deleting = static_cast<bool>(metadata["deletionTimestamp"])};
  workload.pod.labels = context.labels(pod["metadata"]["labels"]);
  decode_templates(spec, context, workload);

  const bool plain_selector = kind == kReplicationController || kind == kDeploymentConfig;
  workload.selector = plain_selector ? Selector::from_labels(decode_labels(spec["selector"]))
                                     : decode_selector(spec["selector"]).value_or(Selector());
  const bool is_job = kind == kJob || kind == kCronJob;
  if (workload.selector.empty() && !is_job) {
    workload.selector = Selector::from_labels(*workload.pod.labels);
  }

  if (kind == kCronJob) {
    // A manifest stands for one run. In a cluster, the runs are there as Jobs.
    const bool idle = outer["suspend"].boolean() || workload.observed || status["lastScheduleTime"];
    workload.replicas = idle ? 0 : job_replicas(spec, Value());
  } else {
    workload.replicas = is_job ? job_replicas(spec, status) : decode_int32(spec["replicas"], 0, 1);
  }
  return workload;
}

}  // namespace berth::kube
