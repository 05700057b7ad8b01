#include <absl/hash/hash.h>
#include <fmt/core.h>

#include <algorithm>

#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

using enum WorkloadKind;

// The first condition of one of the types that holds, or null.
Value find_condition(Value status, std::initializer_list<std::string_view> types) {
  for (const Value condition : status["conditions"].items()) {
    const bool holds = condition["status"].string() == "True";
    if (holds && std::ranges::count(types, condition["type"].string()) != 0) return condition;
  }
  return {};
}

bool has_ended(Value status) {
  return status["completionTime"] ||
         find_condition(status, {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"});
}

// How many pods it runs at once, if it runs.
std::int64_t job_replicas(Value spec, Value status) {
  const std::int64_t parallelism = decode_int32(spec["parallelism"], 0, 1);
  const std::int64_t succeeded = decode_int32(status["succeeded"], 0);
  // Without a number of completions, the first success ends the work.
  if (!spec["completions"]) return succeeded > 0 ? 0 : parallelism;
  return std::clamp<std::int64_t>(decode_int32(spec["completions"], 0) - succeeded, 0, parallelism);
}

// An evicted container ends with one of these two codes, and nobody knows beforehand with which. A
// rule that harms the Job counts if it matches either, and one that spares it if it matches both.
bool matches_eviction(Value rule) {
  constexpr std::int64_t kKilled = 137;
  constexpr std::int64_t kTerminated = 143;
  for (const Value condition : rule["onPodConditions"].items()) {
    const bool holds = !condition["status"] || condition["status"].string() == "True";
    if (holds && condition["type"].string() == "DisruptionTarget") return true;
  }
  const Value codes = rule["onExitCodes"];
  if (!codes) return false;
  int matched = 0;
  for (const Value code : codes["values"].items()) {
    if (code.integer() == kKilled || code.integer() == kTerminated) ++matched;
  }
  if (codes["operator"].string() == "NotIn") matched = 2 - matched;
  return matched >= (rule["action"].string() == "Ignore" ? 2 : 1);
}

FailurePolicy decode_failure_policy(Value spec, Value status) {
  using enum FailurePolicy::Action;
  constexpr std::int32_t kDefaultBackoffLimit = 6;
  const Value per_index = spec["backoffLimitPerIndex"];
  const Value in_all = spec["backoffLimit"];
  std::int64_t limit = decode_int32(per_index ? per_index : in_all, 0, kDefaultBackoffLimit);
  if (per_index && in_all) limit = std::min<std::int64_t>(limit, decode_int32(in_all, 0));
  // The status does not say whose the failures were, so any index may have had them all.
  FailurePolicy policy{.retries = limit - decode_int32(status["failed"], 0),
                       .per_index = static_cast<bool>(per_index),
                       .waits_for_end = spec["podFailurePolicy"] ||
                                        spec["podReplacementPolicy"].string() == "Failed"};
  for (const Value rule : spec["podFailurePolicy"]["rules"].items()) {
    if (!matches_eviction(rule)) continue;
    const std::string_view action = rule["action"].string();
    if (action != "Count") policy.on_disruption = action == "Ignore" ? kIgnore : kFail;
    break;
  }
  return policy;
}

void decode_job(Value object, Value spec, Workload& workload) {
  const bool repeats = workload.kind == kCronJob;
  const Value status = repeats ? Value() : object["status"];
  workload.failure_policy = decode_failure_policy(spec, status);
  workload.is_finished = has_ended(status);
  // A CronJob's manifest stands for one run. In a cluster, the runs are there as Jobs.
  const bool is_idle = repeats && (object["spec"]["suspend"].boolean() || workload.observed ||
                                   object["status"]["lastScheduleTime"]);
  if (is_idle || workload.is_finished) return;
  // Kueue suspends each new Job that names a queue.
  const Value metadata = (repeats ? object["spec"]["jobTemplate"] : object)["metadata"];
  const bool suspended = spec["suspend"].boolean();
  if (suspended || !workload.observed) {
    workload.queue = symbol(metadata["labels"]["kueue.x-k8s.io/queue-name"]);
  }
  if (!suspended || !workload.queue.empty()) workload.replicas = job_replicas(spec, status);
}

// The mistakes for which the API server does not take a workload at all.
std::string refusal_of(const Workload& workload, Value pod_spec) {
  if (!workload.selector.matches(*workload.pod.labels)) {
    return "spec.template.metadata.labels: `selector` does not match template `labels`";
  }
  const bool ends = workload.kind == kJob || workload.kind == kCronJob;
  const std::string_view policy = pod_spec["restartPolicy"].string();
  if (ends == (policy.empty() || policy == "Always")) {
    return fmt::format("spec.template.spec.restartPolicy: it must be {}",
                       ends ? "OnFailure or Never" : "Always");
  }
  const UpdateStrategy& strategy = workload.strategy;
  if (!ends && strategy.type == UpdateStrategy::Type::kRolling && strategy.max_surge.value == 0 &&
      strategy.max_unavailable.value == 0) {
    return "rollingUpdate.maxUnavailable: may not be 0 when `maxSurge` is 0";
  }
  return "";
}

std::size_t digest_fixed_fields(WorkloadKind kind, Value spec) {
  if (kind == kStatefulSet) return absl::HashOf(spec["serviceName"].string());
  if (kind != kJob) return 0;
  // An Indexed Job may change its completions, along with its parallelism.
  const bool is_indexed = spec["completionMode"].string() == "Indexed";
  const std::int64_t completions = spec["completions"].integer(1);
  const bool is_elastic = is_indexed && completions == spec["parallelism"].integer(1);
  return absl::HashOf(is_indexed, is_elastic ? 0 : completions,
                      spec["backoffLimitPerIndex"].integer(-1),
                      spec["podFailurePolicy"]["rules"].size());
}

bool has_applied_replicas(Value metadata) {
  const Value applied = metadata["annotations"]["kubectl.kubernetes.io/last-applied-configuration"];
  try {
    return applied && JsonParser().parse(applied.string())["spec"]["replicas"];
  } catch (const InputError&) {
    return false;
  }
}

// The API server gives each container a terminationMessagePath, which a snapshot does not keep.
bool is_abridged(Value pod_spec) {
  const Value containers = pod_spec["containers"];
  return containers.size() != 0 && !(*containers.items())["terminationMessagePath"];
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
                        decode_claim_spec(claim));
  }
  workload.pod.spec = decode_pod_spec(pod, workload.name.ns, true, context);
  if (!claims.empty() && pod["volumes"]) {
    std::vector<Symbol> names;
    names.reserve(claims.size());
    for (const auto& [name, claim] : claims) names.push_back(name);
    workload.pod.spec = respec(workload.pod.spec, [&](PodSpec& changed) {
      decode_volumes(pod["volumes"], changed, names);
    });
  }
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
                    .observed = context.is_stored || status["observedGeneration"].integer() > 0,
                    .is_hook = metadata["annotations"].has("helm.sh/hook") ||
                               metadata["annotations"].has("argocd.argoproj.io/hook"),
                    .deleting = static_cast<bool>(metadata["deletionTimestamp"])};
  workload.pod.labels = context.labels(pod["metadata"]["labels"]);
  decode_templates(spec, context, workload);

  const bool plain_selector = kind == kReplicationController || kind == kDeploymentConfig;
  workload.selector = plain_selector ? Selector::from_labels(decode_labels(spec["selector"]))
                                     : decode_selector(spec["selector"]).value_or(Selector());
  const bool is_job = kind == kJob || kind == kCronJob;
  if (workload.flaw.empty()) {
    const GroupOwner owner{workload.name.name.str(), !is_job && kind != kStatefulSet,
                           (kind == kCronJob ? outer["jobTemplate"] : object)["metadata"],
                           spec["scheduling"]};
    decode_membership(pod, *workload.pod.labels, owner, workload.pod.spec);
  }
  if (workload.selector.empty() && !is_job) {
    workload.selector = Selector::from_labels(*workload.pod.labels);
  }

  if (is_job) {
    decode_job(object, spec, workload);
  } else {
    workload.replicas = decode_int32(spec["replicas"], 0, 1);
    workload.states_replicas = kind == kDaemonSet || spec["replicas"];
    workload.has_applied_replicas = workload.controller.empty() && has_applied_replicas(metadata);
  }
  workload.create_failure = find_condition(status, {"ReplicaFailure"})["message"].string();
  // A ReplicaSet's template is never rolled out, and a cluster has many.
  if (kind != kReplicaSet && workload.flaw.empty()) {
    workload.digest = digest_of(pod);
    workload.fixed_digest = digest_fixed_fields(kind, spec);
    workload.is_abridged = workload.observed && is_abridged(pod["spec"]);
  }
  if (!workload.observed) workload.refusal = refusal_of(workload, pod["spec"]);
  return workload;
}

}  // namespace berth::kube
