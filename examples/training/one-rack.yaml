# Three whole nodes in one rack, by Kueue's annotation.
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata: {name: tune, namespace: ml}
spec:
  replicatedJobs:
    - name: workers
      template:
        spec:
          parallelism: 3
          completions: 3
          template:
            metadata:
              annotations: {kueue.x-k8s.io/podset-required-topology: example.com/rack}
            spec:
              containers:
                - name: train
                  image: registry.example/train:1
                  resources: {limits: {cpu: "80", memory: 800Gi, nvidia.com/gpu: "8"}}
