"""`berth run --shadow` beside a real kube-scheduler."""

import json
import random
import signal

import pytest
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401
from test_run import urgent  # noqa: F401

# ruff: noqa: F811


def configuration(path, **fields):
    head = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    path.write_text(json.dumps(head | fields))
    return f"--config={path}"


@pytest.fixture
def real_flag(cluster, tmp_path):
    """Makes the configuration of a kube-scheduler that binds as fast as it can."""
    client = {"kubeconfig": str(cluster.plane.kubeconfig), "qps": 5000, "burst": 5000}
    return lambda **fields: configuration(tmp_path / "real", clientConnection=client, **fields)


def wait_for_scheduler(cluster):
    cluster.create(pod("first", "1m"))
    cluster.bound("first")


def wait_for_decisions(cluster):
    eventually(lambda: all(each["status"].get("conditions") for each in cluster.all("Pod")))


def replica(number, app):
    """Each app has another way to make a pod depend on those before it."""
    own = {"labelSelector": {"matchLabels": {"app": app}}}
    on_host = own | {"topologyKey": "kubernetes.io/hostname"}
    near_web = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": "zone"}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    preferred = "preferredDuringSchedulingIgnoredDuringExecution"
    spread = {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    cpu, spec = {
        "web": ("100m", {"topologySpreadConstraints": [own | spread | {"topologyKey": "zone"}]}),
        "api": ("150m", {"topologySpreadConstraints": [on_host | spread]}),
        "db": ("300m", {"affinity": {"podAntiAffinity": {required: [on_host]}}}),
        "cache": ("50m", {"affinity": {"podAffinity": {required: [near_web]}}}),
        "batch": (
            "200m",
            {
                "affinity": {
                    "podAffinity": {preferred: [{"weight": 50, "podAffinityTerm": on_host}]}
                }
            },
        ),
    }[app]
    return pod(f"{app}-{number}", cpu, {"app": app}, **spec)


def burst(count):
    choose = random.Random(count).choice
    return [replica(i, choose(["web", "web", "api", "db", "cache", "batch"])) for i in range(count)]


def test_it_journals_the_real_scheduler_and_writes_nothing(cluster, start, tmp_path):
    reader = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "watch"]}
    cluster.create(node("a", "8"), node("b"))
    user = {"token": cluster.grant("reader", reader)}
    berth = start("--shadow", f"--decision-log={tmp_path}/decisions", elect=True, user=user)
    cluster.create(pod("forced", "2", labels={"by": "hand"}), pod("huge", "100"))
    binding = {"metadata": {"name": "forced"}, "target": {"name": "b"}}
    cluster.call("POST", cluster.path("Pod", "forced/binding"), binding)
    (forced,) = eventually(lambda: berth.decisions("forced"))
    assert (forced["node"], forced["observed"]["opinion"]) == ("a", "refuses")
    assert forced["observed"]["rejections"][0]["reason"] == "Insufficient cpu"
    assert json.loads((tmp_path / "decisions").read_text()) == forced
    berth.process.send_signal(signal.SIGUSR1)
    eventually(lambda: "agreed with 0 of 1 decision," in berth.output.read_text())

    cluster.create(pod("small"))
    with cluster.kube_scheduler():
        (small,) = eventually(lambda: berth.decisions("small"))
        huge = eventually(lambda: berth.decisions("huge"))[0]
    assert (small["observed"]["node"], small["observed"]["opinion"]) == ("a", "agrees")
    assert huge["message"] == huge["observed"]["message"]
    assert berth.metric('berth_shadow_bindings_total{opinion="agrees"}') == 1
    assert "forbidden" not in berth.log.read_text().partition("the books hold")[2]
    assert not berth.leads() and not berth.logged(" lease")

    why = "It went to b, which berth refuses: Insufficient cpu"
    kind = {"opinion": "refuses", "plugin": "NodeResourcesFit", "count": 1}
    assert berth.summary(3) == {
        "decisions": 3,
        "unjudged": 0,
        "opinions": {"agrees": 2, "refuses": 1},
        "disagreements": [kind | {"example": {"pod": "default/forced", "why": why}}],
    }
    assert berth.stop() == 0
    last = " ".join(berth.output.read_text().rpartition("berth agreed")[2].split())
    assert last.startswith("with 2 of 3 decisions, and disagreed with 1.") and why in last


def test_a_burst_gives_no_false_alarm_but_another_configuration_shows(
    cluster, start, real_flag, tmp_path
):
    cluster.create_many([node(f"n{i}", "2", zone=f"z{i % 3}") for i in range(21)])
    packing = {"scoringStrategy": {"type": "MostAllocated"}}
    profile = {"pluginConfig": [{"name": "NodeResourcesFit", "args": packing}]}
    alike = start("--shadow")
    other = start("--shadow", configuration(tmp_path / "other", profiles=[profile]))
    with cluster.kube_scheduler(real_flag()):
        wait_for_scheduler(cluster)
        cluster.create_many(burst(300))
        wait_for_decisions(cluster)
    assert cluster.pods_per_node()[None] > 10

    summary = alike.summary(301)
    assert summary["disagreements"] == []
    assert summary["opinions"]["agrees"] >= 0.9 * summary["decisions"]
    kinds = {(each["opinion"], each["plugin"]) for each in other.summary(301)["disagreements"]}
    assert ("differs", "NodeResourcesFit") in kinds


def test_a_backlog_with_priorities_and_deletions_gives_no_false_alarm(
    cluster, start, real_flag, urgent
):
    cluster.create_many([node(f"n{i}", "2", zone=f"z{i % 3}") for i in range(12)])
    berth = start("--shadow")
    pods = burst(200)
    for each in pods[100::7]:
        each["spec"] |= urgent | {"terminationGracePeriodSeconds": 0}
    # The scheduler has these in the order of their names, and the shadow as they came.
    cluster.create_many(pods[:100])
    with cluster.kube_scheduler(real_flag()):
        cluster.bound(pods[0]["metadata"]["name"])
        for early, late in zip(pods[:100], pods[100:]):
            cluster.create(late)
            if early["metadata"]["labels"]["app"] == "batch":
                cluster.plane.request(
                    "DELETE",
                    cluster.path("Pod", early["metadata"]["name"]),
                    {"gracePeriodSeconds": 0},
                )
        wait_for_decisions(cluster)
    summary = berth.summary(150)
    assert summary["disagreements"] == []
    assert summary["opinions"]["agrees"] >= 0.5 * summary["decisions"]


def test_a_choice_among_some_of_many_nodes_is_no_disagreement(cluster, start, real_flag, tmp_path):
    cluster.create_many([node(f"n{i}", "64" if i == 0 else "1") for i in range(250)])
    alike = start("--shadow")
    thorough = start("--shadow", configuration(tmp_path / "all", percentageOfNodesToScore=100))
    with cluster.kube_scheduler(real_flag()):
        wait_for_scheduler(cluster)
        cluster.create(*(pod(f"p{i}", "500m") for i in range(10)))
        wait_for_decisions(cluster)
    assert set(alike.summary(11)["opinions"]) == {"agrees", "sampled"}
    assert thorough.summary(11)["opinions"]["differs"] > 0
