# Three nodes in two zones, and what already runs on them.
apiVersion: v1
kind: Node
metadata:
  name: alder
  labels: {kubernetes.io/hostname: alder, topology.kubernetes.io/zone: east}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: 3900m, memory: 15Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: birch
  labels: {kubernetes.io/hostname: birch, topology.kubernetes.io/zone: west}
status:
  capacity: {cpu: "4", memory: 16Gi, pods: "110"}
  allocatable: {cpu: 3900m, memory: 15Gi, pods: "110"}
---
apiVersion: v1
kind: Node
metadata:
  name: cedar
  labels: {kubernetes.io/hostname: cedar, topology.kubernetes.io/zone: west}
spec:
  taints: [{key: dedicated, value: batch, effect: NoSchedule}]
status:
  capacity: {cpu: "8", memory: 32Gi, pods: "110"}
  allocatable: {cpu: 7900m, memory: 31Gi, pods: "110"}
---
apiVersion: v1
kind: Pod
metadata: {name: database, namespace: shop}
spec:
  nodeName: alder
  containers:
    - name: postgres
      image: postgres:17
      resources:
        requests: {cpu: 1500m, memory: 6Gi}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata: {name: cache, namespace: shop}
spec:
  nodeName: birch
  containers:
    - name: valkey
      image: valkey:8
      resources:
        requests: {cpu: 500m, memory: 2Gi}
status: {phase: Running}
