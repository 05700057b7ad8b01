# Four nodes of 4 cores in two zones. The cores in use:
#
#            logs  web  db   worker  free
#   east-1   0.5   1    1.5          1
#   east-2   0.5   1                 2.5
#   west-1   0.5   1                 2.5
#   west-2   0.5             2       1.5
#
# web runs only on the first three, one pod to a node. db has a volume in the east.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata:
      name: east-1
      labels: {kubernetes.io/hostname: east-1, topology.kubernetes.io/zone: east, tier: front}
    status:
      capacity: {cpu: "4", memory: 16Gi, pods: "110"}
      allocatable: {cpu: "4", memory: 16Gi, pods: "110"}
  - <<: *node
    metadata:
      name: east-2
      labels: {kubernetes.io/hostname: east-2, topology.kubernetes.io/zone: east, tier: front}
  - <<: *node
    metadata:
      name: west-1
      labels: {kubernetes.io/hostname: west-1, topology.kubernetes.io/zone: west, tier: front}
  - <<: *node
    metadata:
      name: west-2
      labels: {kubernetes.io/hostname: west-2, topology.kubernetes.io/zone: west}

  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: {name: logs}
    spec:
      selector: {matchLabels: {app: logs}}
      template:
        metadata: {labels: {app: logs}}
        spec: &logs
          containers: [{name: logs, image: "logs:1", resources: {requests: {cpu: 500m}}}]
  - &running
    apiVersion: v1
    kind: Pod
    metadata: &of-logs
      name: logs-a
      labels: {app: logs}
      ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: logs, controller: true}]
    spec: {<<: *logs, nodeName: east-1}
    status: {phase: Running}
  - {<<: *running, metadata: {<<: *of-logs, name: logs-b}, spec: {<<: *logs, nodeName: east-2}}
  - {<<: *running, metadata: {<<: *of-logs, name: logs-c}, spec: {<<: *logs, nodeName: west-1}}
  - {<<: *running, metadata: {<<: *of-logs, name: logs-d}, spec: {<<: *logs, nodeName: west-2}}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 3
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: &web
          nodeSelector: {tier: front}
          affinity:
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
          containers: [{name: web, image: "web:1", resources: {requests: {cpu: "1"}}}]
  - <<: *running
    metadata: &of-web
      name: web-a
      labels: {app: web, pod-template-hash: 5d8f}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-5d8f, controller: true}]
    spec: {<<: *web, nodeName: east-1}
  - {<<: *running, metadata: {<<: *of-web, name: web-b}, spec: {<<: *web, nodeName: east-2}}
  - {<<: *running, metadata: {<<: *of-web, name: web-c}, spec: {<<: *web, nodeName: west-1}}
  - apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {minAvailable: 2, selector: {matchLabels: {app: web}}}

  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: worker}
    spec:
      replicas: 2
      selector: {matchLabels: {app: worker}}
      template:
        metadata: {labels: {app: worker}}
        spec: &worker
          containers: [{name: worker, image: "worker:1", resources: {requests: {cpu: "1"}}}]
  - <<: *running
    metadata: &of-worker
      name: worker-a
      labels: {app: worker, pod-template-hash: 77c4}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: worker-77c4, controller: true}]
    spec: {<<: *worker, nodeName: west-2}
  - {<<: *running, metadata: {<<: *of-worker, name: worker-b}, spec: {<<: *worker, nodeName: west-2}}

  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: db}
    spec:
      selector: {matchLabels: {app: db}}
      template:
        metadata: {labels: {app: db}}
        spec: &db
          containers: [{name: db, image: "db:1", resources: {requests: {cpu: 1500m}}}]
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: &claim
            storageClassName: disk
            accessModes: [ReadWriteOnce]
            resources: {requests: {storage: 10Gi}}
  - <<: *running
    metadata:
      name: db-0
      labels: {app: db}
      ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, controller: true}]
    spec:
      <<: *db
      nodeName: east-1
      volumes: [{name: data, persistentVolumeClaim: {claimName: data-db-0}}]
  - apiVersion: storage.k8s.io/v1
    kind: StorageClass
    metadata: {name: disk}
    provisioner: disk.example.com
    volumeBindingMode: WaitForFirstConsumer
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata:
      name: data-db-0
      annotations: {pv.kubernetes.io/bind-completed: "yes"}
    spec: {<<: *claim, volumeName: disk-1}
    status: {phase: Bound}
  - apiVersion: v1
    kind: PersistentVolume
    metadata: {name: disk-1}
    spec:
      accessModes: [ReadWriteOnce]
      storageClassName: disk
      capacity: {storage: 10Gi}
      claimRef: {namespace: default, name: data-db-0}
      csi: {driver: disk.example.com, volumeHandle: disk-1}
      nodeAffinity:
        required:
          nodeSelectorTerms:
            - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [east]}]
    status: {phase: Bound}
