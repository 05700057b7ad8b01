# To be read with ../config/gpu-extender.yaml. Only the extender knows the node's GPUs.
apiVersion: v1
kind: Node
metadata: {name: gpu-1}
status:
  allocatable: {cpu: "16", memory: 64Gi, pods: "110"}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: inference}
spec:
  replicas: 3
  selector:
    matchLabels: {app: inference}
  template:
    metadata:
      labels: {app: inference}
    spec:
      containers:
        - name: main
          image: example.com/inference:1
          resources:
            requests: {cpu: "2", memory: 8Gi}
            limits: {example.com/gpu-memory: "6000"}
