# Places whole and shared GPUs so that the least is stranded. docs/training.md says how.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      score:
        enabled:
          # One point of it outweighs all other scores, which then only break its ties.
          - {name: GpuPacking, weight: 2000}
