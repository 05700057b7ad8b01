# An extender shares GPUs out by their memory. It is asked only about pods that want some.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
  - urlPrefix: https://127.0.0.1:8443/gpu
    filterVerb: filter
    prioritizeVerb: prioritize
    bindVerb: bind
    weight: 1
    nodeCacheCapable: true
    httpTimeout: 10s
    tlsConfig:
      caFile: /etc/kubernetes/gpu-extender/ca.crt
    managedResources:
      - name: example.com/gpu-memory
        ignoredByScheduler: true
