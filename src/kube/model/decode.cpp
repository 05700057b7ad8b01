#include "kube/model/decode.h"

#include <array>

#include "kube/model/decode_groups.h"

namespace berth::kube {
namespace {

template <WorkloadKind kKind>
Decoded workload(Value object, Decoding& context) {
  return decode_workload(kKind, object, context);
}

using enum WorkloadKind;

constexpr auto kKinds = std::to_array<Kind>({
    {"Pod", "v1", "pods", true, decode_pod},
    {"Node", "v1", "nodes", false, decode_node},
    {"Namespace", "v1", "namespaces", false, decode_namespace},
    {"Service", "v1", "services", true, decode_service},
    {"LimitRange", "v1", "limitranges", true, decode_limit_range},
    {"ResourceQuota", "v1", "resourcequotas", true, decode_quota},
    {"Event", "v1", "events", true, decode_event},
    {"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", false, decode_priority_class},
    {"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", false, decode_runtime_class},
    {"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets", true, decode_budget},
    {"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers", true,
     decode_autoscaler},
    {"Deployment", "apps/v1", "deployments", true, workload<kDeployment>},
    {"ReplicaSet", "apps/v1", "replicasets", true, workload<kReplicaSet>},
    {"ReplicationController", "v1", "replicationcontrollers", true,
     workload<kReplicationController>},
    {"StatefulSet", "apps/v1", "statefulsets", true, workload<kStatefulSet>},
    {"DaemonSet", "apps/v1", "daemonsets", true, workload<kDaemonSet>},
    {"Job", "batch/v1", "jobs", true, workload<kJob>},
    {"CronJob", "batch/v1", "cronjobs", true, workload<kCronJob>},
    {"DeploymentConfig", "apps.openshift.io/v1", "deploymentconfigs", true,
     workload<kDeploymentConfig>},
    {"PersistentVolumeClaim", "v1", "persistentvolumeclaims", true, decode_claim},
    {"PersistentVolume", "v1", "persistentvolumes", false, decode_volume},
    {"StorageClass", "storage.k8s.io/v1", "storageclasses", false, decode_storage_class},
    {"CSINode", "storage.k8s.io/v1", "csinodes", false, decode_csi_node},
    {"CSIDriver", "storage.k8s.io/v1", "csidrivers", false, decode_csi_driver},
    {"CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities", true,
     decode_storage_capacity},
    {"VolumeAttachment", "storage.k8s.io/v1", "volumeattachments", false, decode_volume_attachment},
    {"DeviceClass", kDevicesApi, "deviceclasses", false, decode_device_class},
    {"ResourceSlice", kDevicesApi, "resourceslices", false, decode_resource_slice},
    {"DeviceTaintRule", kDevicesApi, "devicetaintrules", false, decode_device_taint_rule},
    {"ResourceClaim", kDevicesApi, "resourceclaims", true, decode_resource_claim},
    {"ResourceClaimTemplate", kDevicesApi, "resourceclaimtemplates", true, decode_claim_template},
    {"PodGroup", "scheduling.k8s.io/v1beta1", "podgroups", true, decode_native_group},
    {"Workload", "scheduling.k8s.io/v1alpha1", "workloads", true, decode_native_workload},
    {"PodGroup", kCoschedulingApi, "podgroups", true, decode_coscheduling_group},
    {"PodGroup", "scheduling.sigs.k8s.io/v1alpha1", "podgroups", true,
     decode_old_coscheduling_group},
    {"PodGroup", "scheduling.volcano.sh/v1beta1", "podgroups", true, decode_volcano_group},
    {"PodGroup", "scheduling.run.ai/v2alpha2", "podgroups", true, decode_kai_group},
    {"Topology", "kueue.x-k8s.io/v1beta2", "topologies", false, decode_kueue_topology},
    {"Topology", "kai.scheduler/v1alpha1", "topologies", false, decode_kai_topology},
    {"HyperNode", "topology.volcano.sh/v1alpha1", "hypernodes", false, decode_hyper_node},
    {"NodePool", "karpenter.sh/v1", "nodepools", false, decode_node_pool},
    {"NodeMetrics", "metrics.k8s.io/v1beta1", "nodes", false, decode_node_metrics},
    {"PodMetrics", "metrics.k8s.io/v1beta1", "pods", true, decode_pod_metrics},
});

std::string_view group_of(std::string_view api_version) {
  const std::size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

}  // namespace

bool Kind::makes_pods() const {
  return name == "Pod" || name == "ReplicationController" || api_version.starts_with("apps") ||
         api_version.starts_with("batch/");
}

std::span<const Kind> known_kinds() { return kKinds; }

const Kind* find_kind(std::string_view name, std::string_view api_version) {
  const std::string_view group = group_of(api_version);
  for (const Kind& kind : kKinds) {
    if (kind.name != name) continue;
    // Custom resources borrow these names: Longhorn has a Node, Knative a Service.
    const bool is_ours = group.empty() || group == group_of(kind.api_version) ||
                         group == "extensions" || group == "events.k8s.io";
    if (is_ours) return &kind;
  }
  return nullptr;
}

UnknownError::UnknownError(Value field, std::string_view cause)
    : FieldError(field.path() + ": " + std::string(cause), field.path()) {}

Decoder::Decoder(Symbol default_namespace) : context_(std::make_unique<Decoding>()) {
  context_->default_namespace = std::move(default_namespace);
}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

Decoded Decoder::decode(const Kind& kind, Value object) try {
  context_->current = object;
  context_->is_stored = is_stored(object);
  context_->unknown.clear();
  return kind.decode(object, *context_);
} catch (const UnknownError& error) {
  context_->bear(error);
  return {};
}

const Symbol& Decoder::default_namespace() const { return context_->default_namespace; }

SpecChecks& Decoder::spec_checks() { return *context_->spec_checks; }

std::span<const std::string> Decoder::unknown() const { return context_->unknown; }

std::optional<Timestamp> Decoder::newest() const { return context_->newest; }

}  // namespace berth::kube
