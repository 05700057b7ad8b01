// What a saved result writes of a pod or a node is decoded into the same value.

#include "kube/model/encode.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "kube/fixtures.h"
#include "kube/model/decode.h"
#include "kube/model/follow.h"

namespace berth::kube {
namespace {

template <typename T>
T there_and_back(std::string_view kind, const T& value) {
  Writer writer;
  writer.object([&] { encode(writer, value); });
  JsonParser parser;
  Decoder decoder{Symbol("elsewhere")};
  Decoded decoded = decoder.decode(*find_kind(kind, ""), parser.parse(writer.take()));
  EXPECT_TRUE(decoder.unknown().empty());
  return std::get<T>(std::move(decoded));
}

constexpr std::string_view kPodWithAll = R"(
{kind: Node, metadata: {name: a}, status: {allocatable: {cpu: 1}}}
---
kind: Pod
metadata:
  name: all
  uid: u
  creationTimestamp: 2025-03-04T10:06:30Z
  deletionTimestamp: 2025-03-05T10:06:30Z
  finalizers: [example.com/keep]
  labels: {app: all, kueue.x-k8s.io/pod-group-name: g}
  annotations:
    karpenter.sh/do-not-disrupt: "true"
    kueue.x-k8s.io/pod-group-total-count: "4"
    kueue.x-k8s.io/podset-required-topology: rack
    kueue.x-k8s.io/podset-slice-required-topology: host
    kueue.x-k8s.io/podset-slice-size: "2"
  ownerReferences: [{kind: Job, name: j, uid: ju, controller: true}]
spec:
  nodeName: a
  priority: 7
  priorityClassName: high
  preemptionPolicy: Never
  schedulerName: other
  runtimeClassName: kata
  hostNetwork: true
  hostUsers: false
  activeDeadlineSeconds: 5
  os: {name: linux}
  overhead: {cpu: 10m}
  resources: {requests: {cpu: 3}, limits: {cpu: 4}}
  nodeSelector: {disk: ssd}
  schedulingGates: [{name: wait}]
  resourceClaims: [{name: gpu, resourceClaimTemplateName: t}, {name: nic, resourceClaimName: c}]
  tolerations: [{operator: Exists}, {key: k, value: v, effect: NoExecute, tolerationSeconds: 3}]
  initContainers:
    - {name: init, image: i, resources: {requests: {memory: 1Gi}}}
    - {name: side, image: s, restartPolicy: Always, ports: [{containerPort: 15}]}
  containers:
    - name: main
      image: m:1
      ports: [{containerPort: 80, hostPort: 80, hostIP: 10.0.0.1, protocol: UDP}]
      resources: {requests: {cpu: 1500m}, limits: {cpu: 2, example.com/gpu: 1}}
  volumes:
    - {name: a, persistentVolumeClaim: {claimName: c}}
    - name: b
      ephemeral:
        volumeClaimTemplate:
          spec: {accessModes: [ReadWriteOnce], volumeMode: Block, resources: {requests: {storage: 1Gi}}}
    - {name: c, gcePersistentDisk: {pdName: d, readOnly: true}}
    - {name: d, emptyDir: {}}
    - {name: e, image: {reference: weights}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [a]}]}, {}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 3, preference: {matchExpressions: [{key: k, operator: Gt, values: ["1"]}]}}
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z, namespaceSelector: {}}]
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 4, podAffinityTerm: {topologyKey: z, labelSelector: {}, namespaces: [x]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - {topologyKey: h, labelSelector: {matchLabels: {app: all}}}
      preferredDuringSchedulingIgnoredDuringExecution: [{weight: 5, podAffinityTerm: {topologyKey: h}}]
  topologySpreadConstraints:
    - {maxSkew: 2, minDomains: 3, topologyKey: z, whenUnsatisfiable: DoNotSchedule,
       nodeAffinityPolicy: Ignore, nodeTaintsPolicy: Honor, labelSelector: {}, matchLabelKeys: [app]}
    - {maxSkew: 1, topologyKey: h, whenUnsatisfiable: ScheduleAnyway}
status:
  phase: Running
  startTime: 2025-03-04T10:07:30Z
  conditions:
    - {type: Ready, status: "False"}
    - {type: PodResizePending, status: "True", reason: Infeasible}
    - {type: DisruptionTarget, status: "True", reason: PreemptionByScheduler}
  resourceClaimStatuses: [{name: gpu, resourceClaimName: made}]
  containerStatuses: [{name: main, allocatedResources: {cpu: 1}, resources: {requests: {cpu: 1}}}]
)";

TEST(Encode, APodWithEveryFieldComesBackTheSame) {
  const Cluster cluster(inventory_from(kPodWithAll));
  const Pod& pod = cluster.pod(pod_named(cluster, "all"));
  ASSERT_TRUE(pod.spec->group->implied);
  ASSERT_FALSE(pod.spec->group->own_parts.empty());
  ASSERT_FALSE(pod.spec->resize.empty());
  Pod back = there_and_back("Pod", pod);
  follow(cluster.features(), back);
  EXPECT_TRUE(*back.spec == *pod.spec);
  EXPECT_TRUE(back == pod);
}

TEST(Encode, RandomPodsAndNodesAreScheduledTheSame) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RandomCluster maker(seed);
    Inventory made = maker.inventory(8, 40);
    for (int i = 0; i < 20; ++i) made.pods.put(maker.pod());
    Inventory back{.catalog = made.catalog};
    for (const Node& node : made.nodes) {
      back.nodes.push_back(there_and_back("Node", node));
      EXPECT_TRUE(back.nodes.back() == node);
    }
    made.pods.for_each([&](PodId, const Pod& pod) { back.pods.put(there_and_back("Pod", pod)); });
    Scene one(std::move(made));
    Scene other(std::move(back));
    const auto place_and_message = [](const Outcome& each) {
      return std::pair(each.host, each.message);
    };
    EXPECT_TRUE(std::ranges::equal(one.scenario.place_all(), other.scenario.place_all(), {},
                                   place_and_message, place_and_message));
  }
}

}  // namespace
}  // namespace berth::kube
