"""Small objects for questions about groups of pods and training jobs."""

from manifests import HOST, node, pod, pod_spec, running, thing

GPU, RACK, BLOCK = "nvidia.com/gpu", "example.com/rack", "example.com/block"
COSCHEDULING = "scheduling.x-k8s.io/v1alpha1"


def gpu_node(name, gpus=8, rack="r0", block="b0"):
    made = node(name, cpu="64", memory="256Gi", labels={RACK: rack, BLOCK: block})
    made["status"]["allocatable"][GPU] = str(gpus)
    return made


def racks(*sizes, blocks=None):
    """Nodes r0-0, r0-1, r1-0 and so on. `blocks` has each rack's block."""
    return [
        gpu_node(f"r{rack}-{i}", rack=f"r{rack}", block=blocks[rack] if blocks else "b0")
        for rack, size in enumerate(sizes)
        for i in range(size)
    ]


def gpu_spec(gpus=8, **spec):
    made = pod_spec(**spec)
    made["containers"][0]["resources"]["limits"] = {GPU: str(gpus)}
    return made


def gpu_pod(name, gpus=8, labels=None, annotations=None, **spec):
    made = pod(name, labels=labels) | {"spec": gpu_spec(gpus, **spec)}
    made["metadata"]["annotations"] = annotations or {}
    return made


def resident(name, on, gpus=1, **spec):
    return running(gpu_pod(name, gpus, **spec), on, owner=f"ReplicaSet/{name}")


def native_group(name, count, level=None, **spec):
    spec["schedulingPolicy"] = {"gang": {"minCount": count}}
    if level:
        spec["schedulingConstraints"] = {"topology": [{"key": level}]}
    return thing("PodGroup", name, "scheduling.k8s.io/v1beta1", spec=spec)


def member(group, name, gpus=8, **spec):
    return gpu_pod(name, gpus, schedulingGroup={"podGroupName": group}, **spec)


def gang(name, count, gpus=8, level=None, min_count=None, group=None, **spec):
    members = [member(name, f"{name}-{i}", gpus, **spec) for i in range(count)]
    return [native_group(name, min_count or count, level, **(group or {})), *members]


def running_gang(name, nodes, **fields):
    group, *members = gang(name, len(nodes), **fields)
    placed = zip(members, nodes, strict=True)
    return [group, *(running(each, on, owner=f"Job/{name}") for each, on in placed)]


def template(gpus=8, annotations=None, **spec):
    return {"metadata": {"annotations": annotations or {}}, "spec": gpu_spec(gpus, **spec)}


def job(name, count, pod_template):
    pod_template["spec"]["restartPolicy"] = "Never"
    spec = {"parallelism": count, "completions": count, "template": pod_template}
    return thing("Job", name, "batch/v1", spec=spec)


def kueue_topology():
    levels = [{"nodeLabel": each} for each in (BLOCK, RACK, HOST)]
    return thing("Topology", "hall", "kueue.x-k8s.io/v1beta2", spec={"levels": levels})


def replicated(name, replicas, count, pod_template):
    spec = {"parallelism": count, "completions": count, "template": pod_template}
    return {"name": name, "replicas": replicas, "template": {"spec": spec}}


def job_set(*jobs, annotations=None):
    made = thing("JobSet", "set", "jobset.x-k8s.io/v1alpha2", spec={"replicatedJobs": list(jobs)})
    made["metadata"]["annotations"] = annotations or {}
    return made


def leader_worker_set(groups, size, pod_template, annotations=None):
    spec = {"replicas": groups, "leaderWorkerTemplate": {"size": size}}
    spec["leaderWorkerTemplate"]["workerTemplate"] = pod_template
    made = thing("LeaderWorkerSet", "lws", "leaderworkerset.x-k8s.io/v1", spec=spec)
    made["metadata"]["annotations"] = annotations or {}
    return made


def pytorch_job(workers, pod_template, **run_policy):
    roles = {"Master": {"template": pod_template}}
    roles["Worker"] = {"replicas": workers, "template": pod_template}
    spec = {"pytorchReplicaSpecs": roles, "runPolicy": run_policy}
    return thing("PyTorchJob", "torch", "kubeflow.org/v1", spec=spec)


def mpi_job(workers, pod_template, **spec):
    roles = {"Launcher": {"template": {"spec": pod_spec()}}}
    roles["Worker"] = {"replicas": workers, "template": pod_template}
    return thing("MPIJob", "mpi", "kubeflow.org/v2beta1", spec={"mpiReplicaSpecs": roles, **spec})


def train_job(nodes, gpus=8, **runtime_spec):
    """With its runtime."""
    api = "trainer.kubeflow.org/v1alpha1"
    trainer = replicated("node", 1, 1, {"spec": pod_spec()})
    trainer["template"]["spec"]["template"]["spec"]["containers"][0]["name"] = "node"
    step = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
    trainer["template"]["metadata"] = {"labels": step}
    runtime_spec |= {
        "mlPolicy": {"numNodes": 1},
        "template": {"spec": {"replicatedJobs": [trainer]}},
    }
    wishes = {"numNodes": nodes, "resourcesPerNode": {"limits": {GPU: str(gpus)}}}
    return [
        thing("ClusterTrainingRuntime", "torch", api, spec=runtime_spec),
        thing("TrainJob", "tune", api, spec={"runtimeRef": {"name": "torch"}, "trainer": wishes}),
    ]


def ray_spec(replicas, pod_template, **group):
    workers = {"groupName": "gpu", "replicas": replicas, "template": pod_template, **group}
    return {"headGroupSpec": {"template": {"spec": pod_spec()}}, "workerGroupSpecs": [workers]}


def volcano_job(workers, pod_template, **spec):
    tasks = [{"name": "worker", "replicas": workers, "template": pod_template}]
    return thing("Job", "vc", "batch.volcano.sh/v1alpha1", spec={"tasks": tasks, **spec})
