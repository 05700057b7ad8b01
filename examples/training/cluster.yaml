# Six nodes of eight GPUs in two racks. Three notebooks have one GPU each, on three nodes.
apiVersion: v1
kind: Node
metadata:
  name: a1
  labels: {kubernetes.io/hostname: a1, example.com/rack: a}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: a2
  labels: {kubernetes.io/hostname: a2, example.com/rack: a}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: a3
  labels: {kubernetes.io/hostname: a3, example.com/rack: a}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b1
  labels: {kubernetes.io/hostname: b1, example.com/rack: b}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b2
  labels: {kubernetes.io/hostname: b2, example.com/rack: b}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Node
metadata:
  name: b3
  labels: {kubernetes.io/hostname: b3, example.com/rack: b}
status:
  capacity: {cpu: "96", memory: 1Ti, pods: "110", nvidia.com/gpu: "8"}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook-1
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: notebook, uid: notebook, controller: true}]
spec:
  nodeName: a1
  containers:
    - name: notebook
      image: registry.example/notebook:1
      resources: {limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "1"}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook-2
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: notebook, uid: notebook, controller: true}]
spec:
  nodeName: b1
  containers:
    - name: notebook
      image: registry.example/notebook:1
      resources: {limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "1"}}
status: {phase: Running}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook-3
  namespace: ml
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: notebook, uid: notebook, controller: true}]
spec:
  nodeName: b2
  containers:
    - name: notebook
      image: registry.example/notebook:1
      resources: {limits: {cpu: "8", memory: 64Gi, nvidia.com/gpu: "1"}}
status: {phase: Running}
