# Four whole nodes at once, as a PodGroup of coscheduling.
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: llama, namespace: ml}
spec: {minMember: 4}
---
apiVersion: batch/v1
kind: Job
metadata: {name: llama, namespace: ml}
spec:
  parallelism: 4
  completions: 4
  template:
    metadata:
      labels: {scheduling.x-k8s.io/pod-group: llama}
    spec:
      restartPolicy: Never
      containers:
        - name: train
          image: registry.example/train:1
          resources: {limits: {cpu: "80", memory: 800Gi, nvidia.com/gpu: "8"}}
