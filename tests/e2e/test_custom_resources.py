"""Custom resources become the pods that their operators would make, and never twice."""

import json

import pytest
from conftest import run_berth
from manifests import (
    GI,
    ZONE,
    as_list,
    ask,
    node,
    placed,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)

NODES = [node("alder"), node("birch", zone="b")]
STRIMZI = "kafka.strimzi.io/v1beta2"


def cores(cpu):
    return {"requests": {"cpu": cpu}}


def made_by(owner, item):
    """As an API server has it. The owner is written KIND/NAME."""
    kind, name = owner.split("/")
    made = stored(item)
    made["metadata"]["ownerReferences"] = [{"kind": kind, "name": name, "controller": True}]
    return made


def rollout(cpu="1", **spec):
    like = workload("Deployment", "web", pod_spec(cpu), replicas=2)["spec"]
    return thing("Rollout", "web", "argoproj.io/v1alpha1", spec=like | spec)


def monitor(kind, cpu="1"):
    spec = {"replicas": 2, "resources": cores(cpu)}
    return thing(kind, "k8s", "monitoring.coreos.com/v1", spec=spec)


def postgres(cpu="1", **spec):
    spec = {"instances": 2, "resources": cores(cpu), "storage": {"size": "1Gi"}} | spec
    return thing("Cluster", "pg", "postgresql.cnpg.io/v1", spec=spec)


def pool(cpu="1"):
    spec = {"replicas": 2, "resources": cpu and cores(cpu), "storage": {"type": "ephemeral"}}
    return thing("KafkaNodePool", "brokers", STRIMZI, {"strimzi.io/cluster": "k"}, spec=spec)


def knative(cpu="1"):
    template = {
        "metadata": {"annotations": {"autoscaling.knative.dev/min-scale": "2"}},
        "spec": {"containers": [{"image": "app:1", "resources": cores(cpu)}], "timeoutSeconds": 9},
    }
    return thing("Service", "kn", "serving.knative.dev/v1", spec={"template": template})


def inference(cpu="1", **spec):
    spec["predictor"] = {"minReplicas": 2, "model": {"resources": cores(cpu)}}
    return thing("InferenceService", "llm", "serving.kserve.io/v1beta1", spec=spec)


# How to make one, its name on the command line, and its running pods' names, labels and controller.
KINDS = {
    "argo": (rollout, "rollout/web", ["web-f-a", "web-f-b"], {"app": "web"}, "ReplicaSet/web-f"),
    "prometheus": (
        lambda cpu="1": monitor("Prometheus", cpu),
        "prometheuses/k8s",
        ["prometheus-k8s-0", "prometheus-k8s-1"],
        {"app.kubernetes.io/name": "prometheus", "prometheus": "k8s"},
        "StatefulSet/prometheus-k8s",
    ),
    "alertmanager": (
        lambda cpu="1": monitor("Alertmanager", cpu),
        "alertmanager/k8s",
        ["alertmanager-k8s-0", "alertmanager-k8s-1"],
        {"app.kubernetes.io/name": "alertmanager", "alertmanager": "k8s"},
        "StatefulSet/alertmanager-k8s",
    ),
    "postgres": (
        postgres,
        "clusters.postgresql.cnpg.io/pg",
        ["pg-1", "pg-3"],
        {"cnpg.io/cluster": "pg", "cnpg.io/podRole": "instance"},
        "Cluster/pg",
    ),
    "strimzi": (
        pool,
        "kafkanodepool/brokers",
        ["k-brokers-3", "k-brokers-4"],
        {"strimzi.io/cluster": "k", "strimzi.io/pool-name": "brokers"},
        "StrimziPodSet/k-brokers",
    ),
    "knative": (
        knative,
        "service/kn",
        ["kn-1-a", "kn-1-b"],
        {"serving.knative.dev/service": "kn"},
        "ReplicaSet/kn-00001-deployment-f",
    ),
    "kserve": (
        inference,
        "inferenceservice/llm",
        ["llm-predictor-a", "llm-predictor-b"],
        {"serving.kserve.io/inferenceservice": "llm", "component": "predictor"},
        "ReplicaSet/llm-predictor-f",
    ),
}


def cluster_with(kind):
    make, _, names, labels, owner = KINDS[kind]
    pods = [
        running(pod(name, labels=labels), on, owner) for name, on in zip(names, ["alder", "birch"])
    ]
    return [*NODES, stored(make()), *pods]


def gaps(answer):
    return [(g["kind"], g["object"]) for g in answer["unchecked"] if g["kind"] != "volumes"]


def check(tmp_path, cluster, *release, flags=()):
    (tmp_path / "cluster.json").write_text(as_list(*cluster))
    files = ("-", "-f", tmp_path / "cluster.json")
    return run_berth("check", *files, *flags, "-o", "json", stdin=as_list(*release)).json


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_one_has_its_pods(berth, kind):
    make, name = KINDS[kind][:2]
    answer = ask("schedule", *NODES, make())
    assert answer["summary"] == {"scheduled": 2}
    assert [each for each, _ in gaps(answer)] == ([] if kind == "argo" else ["approximate"])
    assert ask("schedule", *NODES, make("64"))["summary"] == {"unschedulable": 2}
    assert berth("explain", name, "-f", "-", stdin=as_list(*NODES, make("64"))).code == 1


@pytest.mark.parametrize("kind", KINDS)
def test_one_that_runs_gets_no_more_pods(kind):
    answer = ask("schedule", *cluster_with(kind))
    assert (answer["pods"], gaps(answer)) == ([], [])
    assert placed(*cluster_with(kind), KINDS[kind][0]()) == {}
    assert len(placed(*cluster_with(kind)[:-1])) == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_manifest_of_one_that_runs_replaces_its_pods(kind):
    larger = KINDS[kind][0]("3500m")
    assert sorted(placed(*cluster_with(kind), larger).values()) == ["alder", "birch"]
    only_pods = [each for each in cluster_with(kind) if each["kind"] in ("Node", "Pod")]
    assert sorted(placed(*only_pods, larger).values()) == ["alder", "birch"]


@pytest.mark.parametrize("kind", KINDS)
def test_check_judges_an_update(tmp_path, kind):
    make, allow = KINDS[kind][0], ("--allow", "approximate", "--allow", "volumes")
    assert check(tmp_path, cluster_with(kind), make("2"), flags=allow)["ok"]
    assert not check(tmp_path, cluster_with(kind), make("5"), flags=allow)["ok"]


def test_the_workloads_that_an_operator_made_give_way_to_its_resource():
    labels = KINDS["knative"][3]
    middle = [
        made_by("Revision/kn-00001", workload("Deployment", "kn-00001-deployment", replicas=3)),
        made_by("Deployment/kn-00001-deployment", workload("ReplicaSet", "kn-00001-deployment-f")),
    ]
    for each in middle:
        each["spec"]["template"]["metadata"]["labels"] |= labels
    assert len(placed(*cluster_with("knative"), *middle)) == 1
    assert len(placed(*cluster_with("knative"), *middle, knative("2"))) == 3


def test_an_update_stays_with_its_volumes():
    def storage(name):
        zone = {"matchExpressions": [{"key": ZONE, "operator": "In", "values": ["a"]}]}
        volume = {"nodeAffinity": {"required": {"nodeSelectorTerms": [zone]}}}
        claim = stored(thing("PersistentVolumeClaim", name, spec={"volumeName": name}))
        claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
        return [
            claim | {"status": {"phase": "Bound"}},
            thing("PersistentVolume", name, spec=volume),
        ]

    pods = placed(*NODES, *storage("pg-1"), *storage("pg-2"), postgres("3"))
    assert pods == {"pg-1": "alder", "pg-2": "unschedulable"}


def test_postgres_keeps_its_instances_apart_if_told():
    apart = postgres(instances=3, affinity={"podAntiAffinityType": "required"})
    assert ask("schedule", *NODES, apart)["summary"] == {"scheduled": 2, "unschedulable": 1}


def test_a_rollout_borrows_the_template_of_a_deployment():
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "source"}
    borrower = rollout(workloadRef=reference, template=None, selector=None)
    source = workload("Deployment", "source", pod_spec("64"), replicas=0)
    assert ask("schedule", *NODES, borrower, source)["summary"] == {"unschedulable": 2}
    assert ask("schedule", *NODES, borrower)["summary"] == {"unsupported": 1}


def test_a_rollout_does_not_count_the_pods_of_a_deployment():
    labels = {"app": "web", "pod-template-hash": "f"}
    old = running(pod("web-f-a", labels=labels), "alder", "ReplicaSet/web-f")
    assert len(placed(*NODES, old, rollout())) == 2


def test_a_node_pool_inherits_from_its_kafka():
    kafka = thing("Kafka", "k", STRIMZI, spec={"kafka": {"resources": cores("64")}})
    assert set(placed(*NODES, pool(None), kafka).values()) == {"unschedulable"}


def test_each_role_is_a_workload():
    disks = {"type": "jbod", "volumes": [{"id": 0, "type": "persistent-claim", "size": "1Gi"}]}
    parts = {
        "kafka": {"replicas": 2, "storage": disks},
        "zookeeper": {"replicas": 1},
        "entityOperator": {"topicOperator": {}},
    }
    assert set(placed(*NODES, thing("Kafka", "k", STRIMZI, spec=parts))) == {
        *("k-kafka-0", "k-kafka-1", "k-zookeeper-0", "k-entity-operator-1")
    }
    served = inference(transformer={"containers": [{"image": "app:1"}]})
    served["spec"]["predictor"]["workerSpec"] = {"pipelineParallelSize": 2}
    pods = ask("schedule", *NODES, served)["pods"]
    assert [each["name"] for each in pods] == [
        *("llm-1", "llm-2", "llm-transformer-1", "llm-worker-1", "llm-worker-2")
    ]
    assert pods[2]["requests"] == {"cpu": 1000, "memory": 2 * GI}


def test_a_slip_in_a_custom_resource_is_not_passed_over(berth):
    slip = as_list(*NODES, rollout()).replace('"resources"', '"resource"')
    result = berth("schedule", "-f", "-", stdin=slip)
    assert result.code == 2 and "did you mean resources?" in result.err
    near_miss = json.loads(json.dumps(rollout()).replace('"replicas"', '"replica"'))
    assert gaps(ask("schedule", *NODES, near_miss)) == [("field", "rollout/default/web")]


TRAINING = thing(
    "Training",
    "t",
    "example.com/v1",
    spec={"roles": {"chief": {"pod": pod_spec()}, "worker": {"count": 3, "pod": pod_spec("64")}}},
)
TABLE = """\
kinds:
  - group: example.com
    kind: Training
    roles:
      - $each: ${spec.roles}
        name: ${key}
        like: Job
        spec:
          parallelism: {$first: ["${item.count}", 1]}
          template:
            spec: ${item.pod}
"""


@pytest.mark.parametrize(
    "spec", [TRAINING["spec"], {"trainer": {"resourcesPerNode": {"limits": {"nvidia.com/gpu": 8}}}}]
)
def test_a_new_object_of_an_unknown_kind_is_unsupported(berth, tmp_path, spec):
    unknown = TRAINING | {"spec": spec}
    result = berth("schedule", "-f", "-", "-o", "json", stdin=as_list(*NODES, unknown))
    assert (result.code, result.json["summary"]) == (1, {"unsupported": 1})
    assert gaps(result.json) == [("custom-resource", "training/default/t")]
    assert not check(tmp_path, NODES, unknown)["ok"]
    old = running(pod("t-0"), "alder", "Training/t")
    assert list(placed(*NODES, old, unknown).values()) == ["unsupported"]
    assert placed(*NODES, old, stored(unknown)) == {}


def test_what_only_holds_templates_or_limits_makes_no_pods():
    runtime = thing("ServingRuntime", "r", "serving.kserve.io/v1alpha1", spec=pod_spec())
    machines = thing("NodePool", "p", "karpenter.sh/v1", spec={"limits": {"cpu": 1000}})
    answer = ask("schedule", *NODES, runtime, machines)
    assert (answer["pods"], answer["unchecked"]) == ([], [])


def test_a_file_adds_a_kind(tmp_path):
    (tmp_path / "kinds.yaml").write_text(TABLE)
    answer = ask(f"schedule --custom-resources {tmp_path}/kinds.yaml", *NODES, TRAINING)
    assert (answer["summary"], gaps(answer)) == ({"scheduled": 1, "unschedulable": 3}, [])


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("$first", "$frist", "did you mean $first?"),
        ("like", "liek", "did you mean like?"),
        ("$each: ${spec.roles}", "$if: ${spec.roles}", "only within $each"),
        ("${item.pod}", "${item..pod}", "no path"),
    ],
)
def test_a_fault_in_a_table_is_named(berth, tmp_path, right, wrong, words):
    (tmp_path / "kinds.yaml").write_text(TABLE.replace(right, wrong))
    flags = ("--custom-resources", tmp_path / "kinds.yaml")
    result = berth("nodes", "-f", "-", *flags, stdin=json.dumps(NODES))
    assert result.code == 2 and "kinds.yaml: kinds[0]" in result.err and words in result.err
