# One sample of what the pods of ../what-if/cluster.yaml use.
apiVersion: metrics.k8s.io/v1beta1
kind: PodMetricsList
items:
  - {metadata: {name: logs-a}, containers: [{name: logs, usage: {cpu: 60m, memory: 80Mi}}]}
  - {metadata: {name: logs-b}, containers: [{name: logs, usage: {cpu: 45m, memory: 75Mi}}]}
  - {metadata: {name: web-a}, containers: [{name: web, usage: {cpu: 310m, memory: 400Mi}}]}
  - {metadata: {name: web-b}, containers: [{name: web, usage: {cpu: 250m, memory: 380Mi}}]}
  - {metadata: {name: web-c}, containers: [{name: web, usage: {cpu: 280m, memory: 420Mi}}]}
  - {metadata: {name: worker-a}, containers: [{name: worker, usage: {cpu: 150m, memory: 200Mi}}]}
  - {metadata: {name: worker-b}, containers: [{name: worker, usage: {cpu: 175m, memory: 210Mi}}]}
  - {metadata: {name: db-0}, containers: [{name: db, usage: {cpu: 1400m, memory: 5Gi}}]}
