# shadow:    judges the decisions of your scheduler, and cannot change a pod.
# scheduler: places the pods that have `schedulerName: berth`, and runs the guard.
# console:   serves the read-only web page.
mode: shadow

image:
  # Required. No public registry has the image: build it from the Containerfile, and push it.
  repository: ""
  # The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

shadow:
  # Also run the guard, a webhook that refuses a pod or a binding that would overbook a node.
  # A cluster can have only one guard.
  guard: false

console:
  # Required for the console: the name of a Secret whose key `token` has 16 or more characters.
  tokenSecret: ""
  # More host names that the console answers to, such as the name of your own Ingress.
  hosts: []

# The fields of a KubeSchedulerConfiguration. A shadow and a console need those of your scheduler.
# For the mode scheduler, the default is one profile with the name berth.
config: {}

# More flags, such as --feature-gates=DRADeviceTaints=true.
extraArgs: []

# The default is 2 with the guard, and 1 without it.
replicas: null

resources:
  requests: {cpu: 100m, memory: 128Mi}
priorityClassName: ""
nodeSelector: {}
tolerations: []
podAnnotations: {}
