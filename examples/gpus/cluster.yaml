# Three nodes with GPUs and one without. Who holds each GPU:
#
#            gpu-0     gpu-1    gpu-2  gpu-3
#   h100-1   serve-a   serve-b  free   free
#   h100-2   serve-c   free     free   free
#   l4-1     notebook  free
#
# The claim notebook has outlived its pod.
apiVersion: v1
kind: List
items:
  - &node
    apiVersion: v1
    kind: Node
    metadata: {name: h100-1, labels: {kubernetes.io/hostname: h100-1}}
    status:
      capacity: {cpu: "32", memory: 256Gi, pods: "110"}
      allocatable: {cpu: "32", memory: 256Gi, pods: "110"}
  - <<: *node
    metadata: {name: h100-2, labels: {kubernetes.io/hostname: h100-2}}
  - <<: *node
    metadata: {name: l4-1, labels: {kubernetes.io/hostname: l4-1}}
  - <<: *node
    metadata: {name: cpu-1, labels: {kubernetes.io/hostname: cpu-1}}

  - apiVersion: resource.k8s.io/v1
    kind: DeviceClass
    metadata: {name: gpu.nvidia.com}
    spec:
      selectors:
        - cel: {expression: device.driver == "gpu.nvidia.com"}

  - &slice
    apiVersion: resource.k8s.io/v1
    kind: ResourceSlice
    metadata: {name: h100-1-gpus}
    spec:
      driver: gpu.nvidia.com
      nodeName: h100-1
      pool: {name: h100-1, generation: 1, resourceSliceCount: 1}
      devices: &four-h100
        - &h100
          name: gpu-0
          attributes: {productName: {string: NVIDIA H100}}
          capacity: {memory: {value: 80Gi}}
        - {<<: *h100, name: gpu-1}
        - {<<: *h100, name: gpu-2}
        - {<<: *h100, name: gpu-3}
  - <<: *slice
    metadata: {name: h100-2-gpus}
    spec:
      driver: gpu.nvidia.com
      nodeName: h100-2
      pool: {name: h100-2, generation: 1, resourceSliceCount: 1}
      devices: *four-h100
  - <<: *slice
    metadata: {name: l4-1-gpus}
    spec:
      driver: gpu.nvidia.com
      nodeName: l4-1
      pool: {name: l4-1, generation: 1, resourceSliceCount: 1}
      devices:
        - &l4
          name: gpu-0
          attributes: {productName: {string: NVIDIA L4}}
          capacity: {memory: {value: 24Gi}}
        - {<<: *l4, name: gpu-1}

  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaimTemplate
    metadata: {name: one-h100}
    spec:
      spec: &one-h100
        devices:
          requests:
            - name: gpu
              exactly:
                deviceClassName: gpu.nvidia.com
                selectors:
                  - cel:
                      expression: device.attributes["gpu.nvidia.com"].productName == "NVIDIA H100"
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: serve, uid: serve}
    spec:
      replicas: 3
      selector: {matchLabels: {app: serve}}
      template:
        metadata: {labels: {app: serve}}
        spec: &serve
          resourceClaims: [{name: gpu, resourceClaimTemplateName: one-h100}]
          containers:
            - name: serve
              image: serve:1
              resources: {requests: {cpu: "4", memory: 32Gi}, claims: [{name: gpu}]}

  - apiVersion: v1
    kind: Pod
    metadata: &of-serve
      name: serve-a
      uid: serve-a
      labels: {app: serve, pod-template-hash: 7c9d}
      ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: serve-7c9d, controller: true}]
    spec: {<<: *serve, nodeName: h100-1}
    status:
      phase: Running
      resourceClaimStatuses: [{name: gpu, resourceClaimName: serve-a-gpu}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: serve-a-gpu
      ownerReferences: [{apiVersion: v1, kind: Pod, name: serve-a, uid: serve-a, controller: true}]
    spec: *one-h100
    status:
      reservedFor: [{resource: pods, name: serve-a, uid: serve-a}]
      allocation:
        devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: h100-1, device: gpu-0}]}
        nodeSelector:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [h100-1]}]}]

  - apiVersion: v1
    kind: Pod
    metadata: {<<: *of-serve, name: serve-b, uid: serve-b}
    spec: {<<: *serve, nodeName: h100-1}
    status:
      phase: Running
      resourceClaimStatuses: [{name: gpu, resourceClaimName: serve-b-gpu}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: serve-b-gpu
      ownerReferences: [{apiVersion: v1, kind: Pod, name: serve-b, uid: serve-b, controller: true}]
    spec: *one-h100
    status:
      reservedFor: [{resource: pods, name: serve-b, uid: serve-b}]
      allocation:
        devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: h100-1, device: gpu-1}]}
        nodeSelector:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [h100-1]}]}]

  - apiVersion: v1
    kind: Pod
    metadata: {<<: *of-serve, name: serve-c, uid: serve-c}
    spec: {<<: *serve, nodeName: h100-2}
    status:
      phase: Running
      resourceClaimStatuses: [{name: gpu, resourceClaimName: serve-c-gpu}]
  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata:
      name: serve-c-gpu
      ownerReferences: [{apiVersion: v1, kind: Pod, name: serve-c, uid: serve-c, controller: true}]
    spec: *one-h100
    status:
      reservedFor: [{resource: pods, name: serve-c, uid: serve-c}]
      allocation:
        devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: h100-2, device: gpu-0}]}
        nodeSelector:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [h100-2]}]}]

  - apiVersion: resource.k8s.io/v1
    kind: ResourceClaim
    metadata: {name: notebook}
    spec:
      devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com}}]}
    status:
      allocation:
        devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: l4-1, device: gpu-0}]}
        nodeSelector:
          nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [l4-1]}]}]
