# More work than the cluster has room for: three of these seven fit.
apiVersion: batch/v1
kind: Job
metadata: {name: render}
spec:
  parallelism: 7
  template:
    spec:
      restartPolicy: Never
      containers: [{name: render, image: "render:1", resources: {requests: {cpu: 1500m}}}]
---
# This would fit an empty node, but not beside the DaemonSet's pod.
apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  containers: [{name: train, image: "train:1", resources: {requests: {cpu: 3800m}}}]
