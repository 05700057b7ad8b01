# The operator adds a container to these pods, and berth knows its requests only roughly.
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: metrics}
spec:
  replicas: 2
  resources: {requests: {cpu: 500m, memory: 2Gi}}
