# Before 1.34 a sidecar's host port did not count.
{apiVersion: v1, kind: Node, metadata: {name: n1}, status: {capacity: {cpu: "4", memory: 8Gi, pods: "110"}, allocatable: {cpu: "4", memory: 8Gi, pods: "110"}}}
---
{apiVersion: v1, kind: Pod, metadata: {name: other}, spec: {nodeName: n1, containers: [{name: c, image: x, ports: [{containerPort: 80, hostPort: 80}]}]}}
---
{apiVersion: v1, kind: Pod, metadata: {name: probe}, spec: {initContainers: [{name: s, image: x, restartPolicy: Always, ports: [{containerPort: 80, hostPort: 80}]}], containers: [{name: c, image: x}]}}
