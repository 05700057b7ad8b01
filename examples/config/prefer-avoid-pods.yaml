# Honour the preferAvoidPods annotation of nodes. The weight lets it outvote all other rules.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
  - plugins:
      score:
        enabled:
          - {name: NodePreferAvoidPods, weight: 10000}
