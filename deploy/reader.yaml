# An account that may list all that `berth snapshot`, `berth check` and the other questions read.
# It cannot read Secrets or ConfigMaps, but it does see the environment values that pods state.
apiVersion: v1
kind: ServiceAccount
metadata: {name: berth-snapshot, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: berth-snapshot}
rules:
  - apiGroups: [""]
    resources:
      [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods,
       replicationcontrollers, resourcequotas, services]
    verbs: [list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, replicasets, statefulsets]
    verbs: [list]
  - apiGroups: [resource.k8s.io]
    resources:
      [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [list]
  - apiGroups: [storage.k8s.io]
    resources: [csidrivers, csinodes, csistoragecapacities, storageclasses, volumeattachments]
    verbs: [list]
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [list]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list]}
  - {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
  - {apiGroups: [karpenter.sh], resources: [nodepools], verbs: [list]}
  - {apiGroups: [metrics.k8s.io], resources: [nodes, pods], verbs: [list]}
  - {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [list]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list]}
  - {apiGroups: [scheduling.k8s.io], resources: [podgroups, priorityclasses, workloads], verbs: [list]}
  # Groups of pods, their topologies and training jobs.
  - apiGroups: [scheduling.run.ai, scheduling.sigs.k8s.io, scheduling.volcano.sh, scheduling.x-k8s.io]
    resources: [podgroups]
    verbs: [list]
  - {apiGroups: [kai.scheduler, kueue.x-k8s.io], resources: [topologies], verbs: [list]}
  - {apiGroups: [topology.volcano.sh], resources: [hypernodes], verbs: [list]}
  - {apiGroups: [batch.volcano.sh], resources: [jobs], verbs: [list]}
  - {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [list]}
  - {apiGroups: [kubeflow.org], resources: [mpijobs, pytorchjobs], verbs: [list]}
  - {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [list]}
  - {apiGroups: [ray.io], resources: [rayclusters, rayjobs], verbs: [list]}
  - apiGroups: [trainer.kubeflow.org]
    resources: [clustertrainingruntimes, trainingruntimes, trainjobs]
    verbs: [list]
  # The built-in table of custom resources. Add the kinds of your own.
  - {apiGroups: [argoproj.io], resources: [rollouts], verbs: [list]}
  - apiGroups: [kafka.strimzi.io]
    resources: [kafkabridges, kafkaconnects, kafkamirrormaker2s, kafkanodepools, kafkas]
    verbs: [list]
  - apiGroups: [monitoring.coreos.com]
    resources: [alertmanagers, prometheusagents, prometheuses, thanosrulers]
    verbs: [list]
  - {apiGroups: [postgresql.cnpg.io], resources: [clusters, poolers], verbs: [list]}
  - {apiGroups: [serving.knative.dev], resources: [services], verbs: [list]}
  - {apiGroups: [serving.kserve.io], resources: [inferenceservices], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: berth-snapshot}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: berth-snapshot}
subjects: [{kind: ServiceAccount, name: berth-snapshot, namespace: kube-system}]
