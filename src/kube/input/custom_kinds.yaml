# The custom resources that berth reads. docs/custom-resources.md describes this table.

anchors:
  placement: &placement
    [affinity, hostNetwork, nodeSelector, priorityClassName, runtimeClassName, schedulerName,
     tolerations, topologySpreadConstraints]
  claimDefaults: &readWriteOnce {accessModes: [ReadWriteOnce]}

  prometheusTypes: &prometheusTypes
    spec.affinity: Affinity
    spec.containers: "[Container]"
    spec.initContainers: "[Container]"
    spec.resources: ResourceRequirements
    spec.tolerations: "[Toleration]"
  prometheusRole: &prometheusRole
    like: StatefulSet
    approximate: the operator's own flags decide what its config-reloader asks for
  prometheusSpec: &prometheusSpec
    replicas:
      $product:
        - $first: ["${spec.replicas}", 1]
        - ${spec.shards}
    podManagementPolicy:
      $first: ["${spec.podManagementPolicy}", Parallel]
    updateStrategy: ${spec.updateStrategy}
  prometheusPod: &prometheusPod
    $from: ${spec}
    $pick: *placement
    volumes: ${spec.volumes}
    initContainers:
      $each: ${spec.initContainers}
      name: ${item.name}
      image: &itemImage
        $first: ["${item.image}", unknown]
      restartPolicy: ${item.restartPolicy}
      resources: ${item.resources}
  prometheusImage: &prometheusImage
    $first: ["${spec.image}", "unknown:${spec.version}", unknown]
  prometheusReloader: &prometheusReloader
    name: config-reloader
    image: unknown
    resources:
      requests: {cpu: 10m, memory: 50Mi}
      limits: {$if: "${spec.resources.limits}", cpu: 10m, memory: 50Mi}
  prometheusClaim: &prometheusClaim
    $if: ${spec.storage.volumeClaimTemplate}
    spec:
      $merge:
        - ${spec.storage.volumeClaimTemplate.spec}
        - {$if: "${spec.storage.volumeClaimTemplate.spec.accessModes}", $else: *readWriteOnce}
  prometheusSmallResources: &prometheusSmallResources
    $merge: [{requests: {memory: 200Mi}}, "${spec.resources}"]

  cnpgAntiAffinity: &cnpgAntiAffinity
    topologyKey:
      $first: ["${spec.affinity.topologyKey}", kubernetes.io/hostname]
    labelSelector:
      matchLabels: &cnpgLabels
        cnpg.io/cluster: ${metadata.name}
        cnpg.io/podRole: instance
  cnpgClaim: &cnpgClaim
    $merge:
      - {$if: "${item.pvcTemplate.accessModes}", $else: *readWriteOnce}
      - ${item.pvcTemplate}
    storageClassName: ${item.storageClass}
    resources:
      requests:
        storage: ${item.size}

  strimziNote: &strimziNote
    Strimzi adds rules for racks, and may build images or add init containers
  strimziClaim: &strimziClaim
    <<: *readWriteOnce
    storageClassName: ${item.class}
    selector:
      matchLabels: ${item.selector}
    resources:
      requests:
        storage: ${item.size}
  strimziTemplate: &strimziTemplate
    metadata:
      labels: ${item.template.pod.metadata.labels}
    spec:
      $from: ${item.template.pod}
      $pick: *placement
      containers:
        - name: ${key}
          image: *itemImage
          resources: ${item.resources}
  strimziClaims: &strimziClaims
    - $each: ["${item.storage}"]
      $if: ${item.type}
      $is: persistent-claim
      metadata: {name: data}
      spec: *strimziClaim
    - $each: ${item.storage.volumes}
      $if: ${item.type}
      $is: persistent-claim
      metadata:
        name: data-${item.id}
      spec: *strimziClaim
  strimziWorkers: &strimziWorkers
    replicas:
      $first: ["${spec.replicas}", 3]
    podManagementPolicy: Parallel
    template:
      metadata:
        labels: ${spec.template.pod.metadata.labels}
      spec:
        $from: ${spec.template.pod}
        $pick: *placement
        containers:
          - name: main
            image:
              $first: ["${spec.image}", unknown]
            resources: ${spec.resources}

  # KServe fills in what a model's container leaves out.
  kserveContainer: &kserveContainer
    name:
      $first: ["${item.name}", kserve-container]
    image: *itemImage
    resources:
      $merge: ["${item.resources}"]
      requests:
        cpu:
          $first: ["${item.resources.requests.cpu}", "${item.resources.limits.cpu}", "1"]
        memory:
          $first: ["${item.resources.requests.memory}", "${item.resources.limits.memory}", 2Gi]
      limits:
        cpu:
          $first: ["${item.resources.limits.cpu}", "${item.resources.requests.cpu}", "1"]
        memory:
          $first: ["${item.resources.limits.memory}", "${item.resources.requests.memory}", 2Gi]
  kserveNote: &kserveNote
    its serving runtime and KServe's settings may add resources, containers and rules, and load
    decides how many pods run

kinds:
  - group: argoproj.io
    kind: Rollout
    types:
      spec.selector: LabelSelector
      spec.template: PodTemplateSpec
    roles:
      - like: Deployment
        # A Deployment that it takes over from has the same selector.
        onlyPods:
          matchExpressions: [{key: pod-template-hash, operator: DoesNotExist}]
        templateFrom:
          $from: ${spec.workloadRef}
          $pick: [kind, name]
        approximateUpdate:
          $first:
            - $if: ${spec.strategy.blueGreen}
              $then: &argoKeepsOld
                Argo keeps every old pod until all new ones are ready, and berth lets them go one
                by one
            - $if: ${spec.strategy.canary.trafficRouting}
              $then: *argoKeepsOld
            - $if: ${spec.strategy.canary.antiAffinity}
              $then: Argo keeps new pods away from old ones, and berth does not
        spec:
          $from: ${spec}
          $pick: [paused, replicas, selector, template]
          strategy:
            rollingUpdate:
              $first:
                - $if: ${spec.strategy.blueGreen}
                  $then: &argoDoubles {maxSurge: 100%, maxUnavailable: 0}
                - $if: ${spec.strategy.canary.trafficRouting}
                  $then: *argoDoubles
                - $from: ${spec.strategy.canary}
                  $pick: [maxSurge, maxUnavailable]

  - group: monitoring.coreos.com
    kind: Prometheus
    types: *prometheusTypes
    roles:
      - <<: *prometheusRole
        podStem: prometheus-${metadata.name}
        labels:
          app.kubernetes.io/name: prometheus
          prometheus: ${metadata.name}
        spec:
          <<: *prometheusSpec
          template:
            metadata: &prometheusMetadata
              labels:
                $merge: ["${spec.podMetadata.labels}"]
                app.kubernetes.io/instance: ${metadata.name}
                app.kubernetes.io/managed-by: prometheus-operator
                operator.prometheus.io/name: ${metadata.name}
            spec: &prometheusServerPod
              <<: *prometheusPod
              containers:
                $merge:
                  - - {name: prometheus, image: *prometheusImage, resources: "${spec.resources}"}
                    - *prometheusReloader
                    - $if: ${spec.thanos}
                      name: thanos-sidecar
                      image: unknown
                      resources: ${spec.thanos.resources}
                  - ${spec.containers}
          volumeClaimTemplates:
            - <<: *prometheusClaim
              metadata:
                name:
                  $first:
                    - ${spec.storage.volumeClaimTemplate.metadata.name}
                    - prometheus-${metadata.name}-db

  - group: monitoring.coreos.com
    kind: PrometheusAgent
    types: *prometheusTypes
    roles:
      - <<: *prometheusRole
        like:
          $first: ["${spec.mode}", StatefulSet]
        podStem: prom-agent-${metadata.name}
        labels:
          app.kubernetes.io/name: prometheus-agent
          operator.prometheus.io/name: ${metadata.name}
        spec:
          <<: *prometheusSpec
          template: {metadata: *prometheusMetadata, spec: *prometheusServerPod}
          volumeClaimTemplates:
            - <<: *prometheusClaim
              metadata:
                name:
                  $first:
                    - ${spec.storage.volumeClaimTemplate.metadata.name}
                    - prom-agent-${metadata.name}-db

  - group: monitoring.coreos.com
    kind: Alertmanager
    types: *prometheusTypes
    roles:
      - <<: *prometheusRole
        podStem: alertmanager-${metadata.name}
        labels:
          app.kubernetes.io/name: alertmanager
          alertmanager: ${metadata.name}
        spec:
          <<: *prometheusSpec
          template:
            metadata: &alertmanagerMetadata
              labels:
                $merge: ["${spec.podMetadata.labels}"]
                app.kubernetes.io/instance: ${metadata.name}
                app.kubernetes.io/managed-by: prometheus-operator
            spec:
              <<: *prometheusPod
              containers:
                $merge:
                  - - name: alertmanager
                      image: *prometheusImage
                      resources: *prometheusSmallResources
                    - *prometheusReloader
                  - ${spec.containers}
          volumeClaimTemplates:
            - <<: *prometheusClaim
              metadata:
                name:
                  $first:
                    - ${spec.storage.volumeClaimTemplate.metadata.name}
                    - alertmanager-${metadata.name}-db

  - group: monitoring.coreos.com
    kind: ThanosRuler
    types: *prometheusTypes
    roles:
      - <<: *prometheusRole
        podStem: thanos-ruler-${metadata.name}
        labels:
          app.kubernetes.io/name: thanos-ruler
          thanos-ruler: ${metadata.name}
        spec:
          <<: *prometheusSpec
          template:
            metadata: *alertmanagerMetadata
            spec:
              <<: *prometheusPod
              containers:
                $merge:
                  - - name: thanos-ruler
                      image: *prometheusImage
                      resources: *prometheusSmallResources
                    - *prometheusReloader
                  - ${spec.containers}
          volumeClaimTemplates:
            - <<: *prometheusClaim
              metadata:
                name:
                  $first:
                    - ${spec.storage.volumeClaimTemplate.metadata.name}
                    - thanos-ruler-${metadata.name}-data

  - group: postgresql.cnpg.io
    kind: Cluster
    types:
      spec.affinity.nodeAffinity: NodeAffinity
      spec.affinity.tolerations: "[Toleration]"
      spec.resources: ResourceRequirements
      spec.topologySpreadConstraints: "[TopologySpreadConstraint]"
    roles:
      - like: StatefulSet
        approximate: the operator prepares each instance with a Job, and its plugins may add sidecars
        labels: *cnpgLabels
        spec:
          replicas:
            $if: ${metadata.annotations[cnpg.io/hibernation]}
            $is: "on"
            $then: 0
            $else:
              $first: ["${spec.instances}", 1]
          ordinals: {start: 1}
          template:
            metadata:
              labels: ${spec.inheritedMetadata.labels}
            spec:
              $from: ${spec}
              $pick: [priorityClassName, schedulerName, topologySpreadConstraints]
              nodeSelector: ${spec.affinity.nodeSelector}
              tolerations: ${spec.affinity.tolerations}
              affinity:
                nodeAffinity: ${spec.affinity.nodeAffinity}
                podAffinity: ${spec.affinity.additionalPodAffinity}
                podAntiAffinity:
                  $merge:
                    - $if: ${spec.affinity.enablePodAntiAffinity}
                      $is: false
                      $else:
                        $if: ${spec.affinity.podAntiAffinityType}
                        $is: required
                        $then:
                          requiredDuringSchedulingIgnoredDuringExecution: [*cnpgAntiAffinity]
                        $else:
                          preferredDuringSchedulingIgnoredDuringExecution:
                            - {weight: 100, podAffinityTerm: *cnpgAntiAffinity}
                    - ${spec.affinity.additionalPodAntiAffinity}
              containers:
                - name: postgres
                  image:
                    $first: ["${spec.imageName}", unknown]
                  resources: ${spec.resources}
          volumeClaimTemplates:
            - {$each: ["${spec.storage}"], metadata: {name: "*"}, spec: *cnpgClaim}
            - {$each: ["${spec.walStorage}"], metadata: {name: "*-wal"}, spec: *cnpgClaim}

  - group: postgresql.cnpg.io
    kind: Pooler
    roles:
      - like: Deployment
        approximate: the operator adds an init container
        labels:
          cnpg.io/poolerName: ${metadata.name}
        spec:
          replicas:
            $first: ["${spec.instances}", 1]
          strategy: ${spec.deploymentStrategy}
          template:
            metadata:
              labels: ${spec.template.metadata.labels}
            spec:
              $from: ${spec.template.spec}
              $pick: *placement
              containers:
                $merge:
                  - [{name: pgbouncer, image: unknown}]
                  - ${spec.template.spec.containers}

  - group: kafka.strimzi.io
    kind: Kafka
    types:
      spec.kafka.resources: ResourceRequirements
      spec.zookeeper.resources: ResourceRequirements
    roles:
      # With node pools, the brokers are theirs.
      - $if: ${metadata.annotations[strimzi.io/node-pools]}
        $is: enabled
        $else:
          $each: ["${spec.kafka}"]
          $if: ${item.replicas}
          <<: &strimziNodes
            like: StatefulSet
            approximate: *strimziNote
            podStem: ${metadata.name}-${key}
            labels:
              strimzi.io/name: ${metadata.name}-${key}
              strimzi.io/cluster: ${metadata.name}
            spec:
              replicas: ${item.replicas}
              podManagementPolicy: Parallel
              template: *strimziTemplate
              volumeClaimTemplates: *strimziClaims
      - $each: ["${spec.zookeeper}"]
        name: zookeeper
        <<: *strimziNodes
      - $each: ["${spec.entityOperator}"]
        name: entity-operator
        like: Deployment
        approximate: *strimziNote
        labels:
          strimzi.io/name: ${metadata.name}-entity-operator
        spec:
          replicas: 1
          strategy: {type: Recreate}
          template:
            spec:
              $from: ${item.template.pod}
              $pick: *placement
              containers:
                - name: topic-operator
                  image: unknown
                  resources: ${item.topicOperator.resources}
                - name: user-operator
                  image: unknown
                  resources: ${item.userOperator.resources}
      - $each: ["${spec.cruiseControl}"]
        name: cruise-control
        like: Deployment
        approximate: *strimziNote
        labels:
          strimzi.io/name: ${metadata.name}-cruise-control
        spec: {replicas: 1, template: *strimziTemplate}
      - $each: ["${spec.kafkaExporter}"]
        name: kafka-exporter
        like: Deployment
        approximate: *strimziNote
        labels:
          strimzi.io/name: ${metadata.name}-kafka-exporter
        spec: {replicas: 1, template: *strimziTemplate}

  - group: kafka.strimzi.io
    kind: KafkaNodePool
    parent:
      kind: Kafka
      name: ${metadata.labels[strimzi.io/cluster]}
    types: &strimziTypes
      spec.resources: ResourceRequirements
      spec.template.pod.affinity: Affinity
      spec.template.pod.tolerations: "[Toleration]"
    roles:
      - $each: ["${spec}"]
        like: StatefulSet
        approximate:
          $if: ${parent.spec}
          $then: *strimziNote
          $else: the input lacks its Kafka, from which it inherits resources and rules
        podStem: ${metadata.labels[strimzi.io/cluster]}-${metadata.name}
        labels:
          strimzi.io/cluster: ${metadata.labels[strimzi.io/cluster]}
          strimzi.io/pool-name: ${metadata.name}
        spec:
          replicas: ${spec.replicas}
          podManagementPolicy: Parallel
          template:
            metadata:
              labels:
                $first:
                  - ${spec.template.pod.metadata.labels}
                  - ${parent.spec.kafka.template.pod.metadata.labels}
                strimzi.io/kind: Kafka
                strimzi.io/name: ${metadata.labels[strimzi.io/cluster]}-kafka
            spec:
              $first:
                - {$from: "${spec.template.pod}", $pick: *placement}
                - {$from: "${parent.spec.kafka.template.pod}", $pick: *placement}
              containers:
                - name: kafka
                  image:
                    $first: ["${parent.spec.kafka.image}", unknown]
                  resources:
                    $first: ["${spec.resources}", "${parent.spec.kafka.resources}"]
          volumeClaimTemplates: *strimziClaims

  - group: kafka.strimzi.io
    kind: KafkaConnect
    types: *strimziTypes
    roles:
      - like: StatefulSet
        approximate: *strimziNote
        podStem: ${metadata.name}-connect
        labels:
          strimzi.io/cluster: ${metadata.name}
          strimzi.io/name: ${metadata.name}-connect
        spec: *strimziWorkers

  - group: kafka.strimzi.io
    kind: KafkaMirrorMaker2
    types: *strimziTypes
    roles:
      - like: StatefulSet
        approximate: *strimziNote
        podStem: ${metadata.name}-mirrormaker2
        labels:
          strimzi.io/cluster: ${metadata.name}
          strimzi.io/name: ${metadata.name}-mirrormaker2
        spec: *strimziWorkers

  - group: kafka.strimzi.io
    kind: KafkaBridge
    types: *strimziTypes
    roles:
      - like: Deployment
        approximate: *strimziNote
        labels:
          strimzi.io/cluster: ${metadata.name}
          strimzi.io/name: ${metadata.name}-bridge
        spec:
          <<: *strimziWorkers
          replicas:
            $first: ["${spec.replicas}", 1]

  - group: serving.knative.dev
    kind: Service
    types:
      spec.template.spec.affinity: Affinity
      spec.template.spec.containers: "[Container]"
      spec.template.spec.tolerations: "[Toleration]"
    roles:
      - like: Deployment
        autoscaled: true
        approximate: load decides how many pods run, and Knative's settings what they ask for by default
        approximateUpdate: Knative keeps the old revision until the new one is ready
        labels:
          serving.knative.dev/service: ${metadata.name}
        spec:
          replicas:
            $max:
              - ${spec.template.metadata.annotations[autoscaling.knative.dev/min-scale]}
              - ${spec.template.metadata.annotations[autoscaling.knative.dev/minScale]}
              # A new revision starts with pods. A stored one may have scaled to none.
              - $if: ${metadata.uid}
                $then: 0
                $else:
                  $first:
                    - ${spec.template.metadata.annotations[autoscaling.knative.dev/initial-scale]}
                    - ${spec.template.metadata.annotations[autoscaling.knative.dev/initialScale]}
                    - 1
          strategy:
            rollingUpdate: {maxSurge: 100%, maxUnavailable: 0}
          template:
            metadata:
              labels: ${spec.template.metadata.labels}
            spec:
              $from: ${spec.template.spec}
              $pick: *placement
              initContainers: ${spec.template.spec.initContainers}
              volumes: ${spec.template.spec.volumes}
              containers:
                - $each: ${spec.template.spec.containers}
                  name:
                    $first:
                      - ${item.name}
                      - {$if: "${key}", $is: 0, $then: user-container}
                      - user-container-${key}
                  image: *itemImage
                  resources: ${item.resources}
                - {name: queue-proxy, image: unknown, resources: {requests: {cpu: 25m}}}

  - group: serving.kserve.io
    kind: InferenceService
    types:
      spec.predictor.affinity: Affinity
      spec.predictor.containers: "[Container]"
      spec.predictor.model.resources: ResourceRequirements
      spec.predictor.tolerations: "[Toleration]"
    roles:
      - $each: ["${spec.predictor}", "${spec.transformer}", "${spec.explainer}"]
        name: {$if: "${key}", $is: predictor, $else: "${key}"}
        like: Deployment
        autoscaled: true
        approximate: *kserveNote
        labels:
          serving.kserve.io/inferenceservice: ${metadata.name}
          component: ${key}
        onlyPods:
          matchExpressions: [{key: multinode/role, operator: NotIn, values: [worker]}]
        spec:
          replicas:
            $max:
              - $first: ["${item.minReplicas}", 1]
              - {$if: "${metadata.uid}", $else: 1}
          strategy: ${item.deploymentStrategy}
          template:
            metadata:
              labels: ${item.labels}
            spec:
              $from: ${item}
              $pick: *placement
              initContainers: ${item.initContainers}
              volumes: ${item.volumes}
              containers:
                $merge:
                  - $each:
                      ["${item.model}", "${item.art}", "${item.huggingface}", "${item.lightgbm}",
                       "${item.onnx}", "${item.paddle}", "${item.pmml}", "${item.pytorch}",
                       "${item.sklearn}", "${item.tensorflow}", "${item.triton}",
                       "${item.xgboost}"]
                    <<: *kserveContainer
                    name: kserve-container
                  - $each: ${item.containers}
                    <<: *kserveContainer
      - $each: ["${spec.predictor.workerSpec}"]
        name: worker
        like: Deployment
        autoscaled: true
        approximate: *kserveNote
        labels:
          serving.kserve.io/inferenceservice: ${metadata.name}
          multinode/role: worker
        spec:
          replicas:
            $product:
              - $max: ["${spec.predictor.minReplicas}", 1]
              - $max: [{$sum: ["${item.pipelineParallelSize}", -1]}, 1]
          template:
            spec:
              $from: ${item}
              $pick: *placement
              containers:
                $first:
                  - {$each: "${item.containers}", <<: *kserveContainer}
                  - {$each: ["${spec.predictor.model}"], <<: *kserveContainer}
                  - [{name: worker-container, image: unknown}]

  # Training jobs have readers of their own, in jobs/. A snapshot keeps the fields under `types` and
  # `reads`. Ray's start parameters and runtime environments may hold secrets.
  - group: jobset.x-k8s.io
    kind: JobSet
    reader: JobSet
    types:
      spec.replicatedJobs.*.template: JobTemplateSpec
    reads: [metadata.annotations, spec.replicatedJobs, spec.failurePolicy, spec.suspend,
            spec.scheduling, spec.volumeClaimPolicies, status.conditions.*.type,
            status.conditions.*.status]

  - group: leaderworkerset.x-k8s.io
    kind: LeaderWorkerSet
    reader: LeaderWorkerSet
    types:
      spec.leaderWorkerTemplate.leaderTemplate: PodTemplateSpec
      spec.leaderWorkerTemplate.workerTemplate: PodTemplateSpec
      spec.leaderWorkerTemplate.volumeClaimTemplates.*: PersistentVolumeClaim
    reads: [metadata.annotations, spec.replicas, spec.startupPolicy, spec.leaderWorkerTemplate.size,
            spec.leaderWorkerTemplate.subGroupPolicy]

  - group: kubeflow.org
    kind: PyTorchJob
    reader: PyTorchJob
    types:
      spec.pytorchReplicaSpecs.*.template: PodTemplateSpec
    reads: [metadata.annotations, spec.pytorchReplicaSpecs.*.replicas, spec.runPolicy,
            status.conditions.*.type, status.conditions.*.status]

  - group: kubeflow.org
    kind: MPIJob
    reader: MPIJob
    types:
      spec.mpiReplicaSpecs.*.template: PodTemplateSpec
    reads: [metadata.annotations, spec.mpiReplicaSpecs.*.replicas, spec.runPolicy,
            spec.launcherCreationPolicy, spec.runLauncherAsWorker, status.conditions.*.type,
            status.conditions.*.status]

  - group: trainer.kubeflow.org
    kind: TrainJob
    reader: TrainJob
    parent:
      kind:
        $first: ["${spec.runtimeRef.kind}", ClusterTrainingRuntime]
      name: ${spec.runtimeRef.name}
    types:
      spec.trainer.resourcesPerNode: ResourceRequirements
    reads: [metadata.annotations, spec.trainer.image, spec.trainer.numNodes, spec.runtimePatches,
            spec.podTemplateOverrides, spec.podSpecOverrides, spec.suspend, status.conditions.*.type,
            status.conditions.*.status]
  - &trainingRuntime
    group: trainer.kubeflow.org
    kind: TrainingRuntime
    roles: []
    reads: [spec.mlPolicy, spec.podGroupPolicy, spec.template]
  - {<<: *trainingRuntime, kind: ClusterTrainingRuntime, namespaced: false}

  - group: ray.io
    kind: RayCluster
    reader: RayCluster
    types:
      spec.headGroupSpec.template: PodTemplateSpec
      spec.workerGroupSpecs.*.template: PodTemplateSpec
    reads: [metadata.annotations, spec.suspend, spec.enableInTreeAutoscaling,
            spec.autoscalerOptions.resources, spec.workerGroupSpecs.*.groupName,
            spec.workerGroupSpecs.*.replicas, spec.workerGroupSpecs.*.minReplicas,
            spec.workerGroupSpecs.*.maxReplicas, spec.workerGroupSpecs.*.numOfHosts,
            spec.workerGroupSpecs.*.suspend]

  - group: ray.io
    kind: RayJob
    reader: RayJob
    types:
      spec.rayClusterSpec.headGroupSpec.template: PodTemplateSpec
      spec.rayClusterSpec.workerGroupSpecs.*.template: PodTemplateSpec
      spec.submitterPodTemplate: PodTemplateSpec
    reads: [metadata.annotations, spec.suspend, spec.submissionMode, spec.clusterSelector,
            spec.rayClusterSpec.enableInTreeAutoscaling,
            spec.rayClusterSpec.autoscalerOptions.resources,
            spec.rayClusterSpec.workerGroupSpecs.*.groupName,
            spec.rayClusterSpec.workerGroupSpecs.*.replicas,
            spec.rayClusterSpec.workerGroupSpecs.*.minReplicas,
            spec.rayClusterSpec.workerGroupSpecs.*.maxReplicas,
            spec.rayClusterSpec.workerGroupSpecs.*.numOfHosts,
            spec.rayClusterSpec.workerGroupSpecs.*.suspend, status.jobDeploymentStatus,
            status.rayClusterName]

  - group: batch.volcano.sh
    kind: Job
    reader: VolcanoJob
    types:
      spec.tasks.*.template: PodTemplateSpec
    reads: [spec.tasks, spec.minAvailable, spec.queue, spec.priorityClassName, spec.schedulerName,
            spec.networkTopology, spec.volumes, status.state.phase]

  # These hold templates or rules for pods, and make none themselves.
  - {group: argoproj.io, kind: AnalysisTemplate, roles: []}
  - {group: argoproj.io, kind: ClusterAnalysisTemplate, roles: []}
  - {group: argoproj.io, kind: ClusterWorkflowTemplate, roles: []}
  - {group: argoproj.io, kind: WorkflowTemplate, roles: []}
  - {group: kyverno.io, kind: ClusterPolicy, roles: []}
  - {group: kyverno.io, kind: Policy, roles: []}
  - {group: serving.kserve.io, kind: ClusterServingRuntime, roles: []}
  - {group: serving.kserve.io, kind: ClusterStorageContainer, roles: []}
  - {group: serving.kserve.io, kind: ServingRuntime, roles: []}
  - {group: tekton.dev, kind: Pipeline, roles: []}
  - {group: tekton.dev, kind: Task, roles: []}
