# A pod that needs four large GPUs on one node. The cluster has five free, but on two nodes.
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: four-large}
spec:
  spec:
    devices:
      requests:
        - name: gpus
          exactly:
            deviceClassName: gpu.nvidia.com
            count: 4
            selectors:
              - cel:
                  expression: device.capacity["gpu.nvidia.com"].memory.isGreaterThan(quantity("40Gi"))
---
apiVersion: v1
kind: Pod
metadata: {name: train}
spec:
  resourceClaims: [{name: gpus, resourceClaimTemplateName: four-large}]
  containers:
    - name: train
      image: train:1
      resources: {requests: {cpu: "16", memory: 128Gi}, claims: [{name: gpus}]}
