# A new service that must spread evenly over the zones.
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 14
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: topology.kubernetes.io/zone
          whenUnsatisfiable: DoNotSchedule
          labelSelector: {matchLabels: {app: api}}
      containers: [{name: api, image: "api:1", resources: {requests: {cpu: 1200m, memory: 2Gi}}}]
