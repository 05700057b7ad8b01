"""Training jobs become the pods that their operators would make."""

import pytest
from group_manifests import (
    RACK,
    gpu_pod,
    job_set,
    leader_worker_set,
    mpi_job,
    pytorch_job,
    racks,
    ray_spec,
    replicated,
    template,
    train_job,
    volcano_job,
)
from manifests import HOST, as_list, ask, placed, pod, running, thing

VOLCANO = {"schedulerName": "volcano"}


def ray_cluster(spec, labels=None):
    return thing("RayCluster", "ray", "ray.io/v1", labels, spec=spec)


# Each with its pods, and a label that only the last of those has.
JOBS = {
    "jobset": (
        [job_set(replicated("w", 2, 1, template()))],
        ["set-w-0-0", "set-w-1-0"],
        {"jobset.sigs.k8s.io/job-index": "1"},
    ),
    "leaderworkerset": (
        [leader_worker_set(1, 3, template())],
        ["lws-0", "lws-0-1", "lws-0-2"],
        {"leaderworkerset.sigs.k8s.io/worker-index": "2"},
    ),
    "pytorchjob": (
        [pytorch_job(2, template())],
        ["torch-master-0", "torch-worker-0", "torch-worker-1"],
        {"training.kubeflow.org/replica-index": "1"},
    ),
    "mpijob": (
        [mpi_job(2, template())],
        ["mpi-launcher", "mpi-worker-0", "mpi-worker-1"],
        {"training.kubeflow.org/replica-index": "1"},
    ),
    "trainjob": (
        train_job(2),
        ["tune-node-0-0", "tune-node-0-1"],
        {"batch.kubernetes.io/job-completion-index": "1"},
    ),
    "raycluster": (
        [ray_cluster(ray_spec(0, template(), minReplicas=1))],
        ["ray-head", "ray-gpu-worker-0"],
        {"ray.io/group": "gpu"},
    ),
    "rayjob": (
        [thing("RayJob", "ray", "ray.io/v1", spec={"rayClusterSpec": ray_spec(1, template())})],
        ["ray", "ray-head", "ray-gpu-worker-0"],
        {"ray.io/node-type": "worker"},
    ),
    "vcjob": (
        [volcano_job(2, template())],
        ["vc-worker-0", "vc-worker-1"],
        {"volcano.sh/task-index": "1"},
    ),
}

# Each needs three nodes.
GANGS = {
    "jobset": [job_set(replicated("w", 3, 1, template(schedulerName="kai-scheduler")))],
    "leaderworkerset": [leader_worker_set(1, 3, template(**VOLCANO))],
    "pytorchjob": [pytorch_job(2, template(), schedulingPolicy={"minAvailable": 3})],
    "mpijob": [mpi_job(3, template(**VOLCANO))],
    "trainjob": train_job(3, podGroupPolicy={"coscheduling": {}}),
    "raycluster": [
        ray_cluster(
            ray_spec(1, template(), numOfHosts=3), {"ray.io/gang-scheduling-enabled": "true"}
        )
    ],
    "vcjob": [volcano_job(3, template())],
}


@pytest.mark.parametrize("kind", JOBS)
def test_the_pods_have_their_real_names_and_labels(kind):
    objects, names, label = JOBS[kind]
    term = {"topologyKey": HOST, "labelSelector": {"matchLabels": label}}
    beside = {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    nodes = placed(*racks(4), *objects, pod("follower", affinity=beside))
    assert nodes.pop("follower") == nodes[names[-1]] != "unschedulable"
    assert sorted(nodes) == sorted(names)


@pytest.mark.parametrize("kind", GANGS)
@pytest.mark.parametrize("nodes", [2, 3])
def test_a_job_that_asks_for_a_gang_starts_whole_or_not_at_all(kind, nodes):
    name = GANGS[kind][-1]["metadata"]["name"]
    objects = [*racks(nodes), *GANGS[kind]]
    assert {bool(each["node"]) for each in ask("schedule", *objects)["pods"]} == {nodes == 3}
    answer = ask(f"explain {kind}/{name}", *objects)
    assert answer["workload"]["ok"] == (nodes == 3) == (answer["group"]["status"] == "scheduled")


@pytest.mark.parametrize("kind", GANGS)
@pytest.mark.parametrize("nodes", [2, 3])
def test_check_has_one_verdict_on_a_job(berth, tmp_path, kind, nodes):
    release = tmp_path / "release.json"
    release.write_text(as_list(*GANGS[kind]))
    allowed = ["--allow=queue", "--allow=other-scheduler"]
    answer = berth(
        "check", release, *allowed, "-f", "-", "-o", "json", stdin=as_list(*racks(nodes))
    )
    assert [each["ok"] for each in answer.json["workloads"]] == [nodes == 3]


@pytest.mark.parametrize(
    "exclusive",
    [
        job_set(
            replicated("w", 3, 2, template(1)),
            annotations={"alpha.jobset.sigs.k8s.io/exclusive-topology": RACK},
        ),
        leader_worker_set(
            3, 2, template(1), {"leaderworkerset.sigs.k8s.io/exclusive-topology": RACK}
        ),
    ],
)
def test_exclusive_placement_gives_each_replica_a_domain_of_its_own(exclusive):
    found = sorted(where.partition("-")[0] for where in placed(*racks(2, 2), exclusive).values())
    assert found == ["r0", "r0", "r1", "r1", "unschedulable", "unschedulable"]


def test_each_group_of_a_leader_worker_set_is_a_gang_of_its_own():
    groups = ask("schedule", *racks(3), leader_worker_set(2, 2, template(**VOLCANO)))["groups"]
    assert [(each["name"], each["placed"]) for each in groups] == [
        ("podgroup/default/lws-0", 2),
        ("podgroup/default/lws-1", 0),
    ]


def test_pods_that_a_job_has_already_are_not_made_again():
    labels = {"training.kubeflow.org/job-name": "torch"}
    labels["training.kubeflow.org/replica-type"] = "master"
    master = running(gpu_pod("torch-master-0", labels=labels), "r0-0", owner="PyTorchJob/torch")
    assert list(placed(*racks(2), master, pytorch_job(1, template()))) == ["torch-worker-0"]


def test_a_train_job_without_its_runtime_is_unchecked():
    answer = ask("schedule", *racks(2), train_job(2)[1])
    assert [each["status"] for each in answer["pods"]] == ["unsupported"]
    assert "lacks its runtime torch" in answer["unchecked"][0]["message"]


def test_a_launcher_that_waits_for_its_workers_deadlocks_their_gang():
    job = mpi_job(2, template(**VOLCANO), launcherCreationPolicy="WaitForWorkersReady")
    answer = ask("schedule", *racks(3), job)
    assert answer["groups"][0]["placed"] == 0
    assert any("Set minAvailable" in gap["message"] for gap in answer["unchecked"])


def test_a_job_past_the_limit_is_refused_at_once(berth):
    result = berth(
        "schedule", "-f", "-", stdin=as_list(*racks(1), volcano_job(2**31 - 1, template()))
    )
    assert result.code == 2 and "past the limit" in result.err


@pytest.mark.parametrize("of_job", [False, True])
def test_a_job_set_declares_native_groups(of_job):
    made = job_set(replicated("w", 1, 4, template()))
    spec = made["spec"]["replicatedJobs"][0]["template"]["spec"] if of_job else made["spec"]
    spec["scheduling"] = {
        "schedulingPolicy": {"gang": {}},
        "schedulingConstraints": {"topology": [{"key": RACK}]},
    }
    assert set(placed(*racks(2, 2), made).values()) == {"unschedulable"}
    assert set(placed(*racks(2, 4), made).values()) == {f"r1-{i}" for i in range(4)}


def test_a_group_that_a_controller_makes_of_a_template_is_unsupported():
    jobs = replicated("w", 1, 2, template())
    jobs["template"]["metadata"] = {"annotations": {"scheduling.k8s.io/group-template-name": "w"}}
    assert set(placed(*racks(2), job_set(jobs)).values()) == {"unsupported"}


def test_a_field_that_the_reader_lacks_is_unchecked():
    made = job_set(replicated("w", 1, 1, template()))
    made["spec"]["volumeClaimPolicies"] = [{"templates": []}]
    (gap,) = ask("schedule", *racks(1), made)["unchecked"]
    assert gap["kind"] == "approximate" and "spec.volumeClaimPolicies" in gap["message"]


def test_the_pods_of_a_leader_worker_set_get_its_claims():
    made = leader_worker_set(1, 2, template())
    claim = {"metadata": {"name": "data"}, "spec": {"storageClassName": "missing"}}
    made["spec"]["leaderWorkerTemplate"]["volumeClaimTemplates"] = [claim]
    other = thing("StorageClass", "other", "storage.k8s.io/v1", provisioner="disks")
    (cause,) = ask("schedule", *racks(2), other, made)["rootCauses"]
    assert (cause["kind"], cause["pods"]) == ("claim", 2)


def test_capacity_does_not_count_one_pod_as_a_whole_job(berth):
    objects = as_list(*racks(4), *GANGS["leaderworkerset"])
    result = berth("what-if", "capacity", "lws/lws", "-f", "-", stdin=objects)
    assert result.code == 2 and "cannot count copies" in result.err
