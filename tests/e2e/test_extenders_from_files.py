"""From files no extender is asked, and every answer says whose pods that leaves unchecked."""

import json

import pytest
from manifests import as_list, ask, node, pod, pod_spec, running, workload
from stand_in_extender import StandIn

SHARE = "example.com/share"


@pytest.fixture
def configure(tmp_path):
    """Returns the flag for a configuration with one extender, which must not be asked."""

    def configure(profiles=(), **fields):
        extender = {
            "urlPrefix": server.url.replace("//", "//berth:hunter2@"),
            "filterVerb": "filter",
            "managedResources": [{"name": SHARE, "ignoredByScheduler": True}],
            "tlsConfig": {"caFile": "/only/on/the/control/plane"},
        }
        config = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "profiles": profiles,
            "extenders": [extender | fields],
        }
        (tmp_path / "config.json").write_text(json.dumps(config))
        return f"--config={tmp_path}/config.json"

    with StandIn(cluster=None) as server:
        yield configure
    assert server.asked == []


def wanting(resource, amount="1", **fields):
    spec = pod_spec("100m", **fields)
    spec["containers"][0]["resources"]["limits"] = {resource: amount}
    return spec


def subjects(answer):
    return [each["object"] for each in answer["unchecked"] if each["kind"] == "extender"]


TRAIN = workload("Deployment", "train", wanting(SHARE), replicas=3)
WEB = workload("Deployment", "web", replicas=1)


def test_each_workload_of_an_extender_is_named_once(configure):
    none_of_it = pod("zero") | {"spec": wanting(SHARE, "0")}
    answer = ask(f"schedule {configure()}", node("a"), TRAIN, WEB, none_of_it)
    assert {each["node"] for each in answer["pods"]} == {"a"}
    assert subjects(answer) == ["deployment/default/train", "pod/default/zero"]
    assert "hunter2" not in json.dumps(answer)


def test_an_extender_of_every_pod_is_named_once(configure):
    config = configure(managedResources=[])
    assert subjects(ask(f"schedule {config}", node("a"), TRAIN, WEB)) == [""]


def test_pods_that_run_count_unless_another_scheduler_has_them(configure):
    ours = running(pod("ours") | {"spec": wanting(SHARE)}, "a", "ReplicaSet/ours")
    theirs = running(pod("theirs") | {"spec": wanting(SHARE, schedulerName="other")}, "a")
    answer = ask(f"what-if drain a {configure()}", node("a"), node("b"), ours, theirs)
    assert subjects(answer) == ["replicaset/default/ours"]


def test_only_what_is_ignored_by_the_scheduler_needs_no_room(configure):
    def statuses(config):
        pods = [pod(name) | {"spec": wanting(f"example.com/{name}")} for name in ("share", "fpga")]
        answer = ask(f"schedule {config}", node("a"), *pods)
        return {each["name"] for each in answer["pods"] if each["node"]}, subjects(answer)

    fit = {"name": "NodeResourcesFit", "args": {"ignoredResources": ["example.com/fpga"]}}
    profiles = [{"pluginConfig": [fit]}]
    counted = configure(profiles, managedResources=[{"name": SHARE}])
    assert statuses(counted) == ({"fpga"}, ["pod/default/share"])
    # An extender's list replaces the plugin's, and one without verbs has no say.
    assert statuses(configure(profiles, filterVerb="")) == ({"share"}, [])


def test_check_fails_such_a_workload_unless_that_is_allowed(berth, configure, tmp_path):
    (tmp_path / "cluster.json").write_text(as_list(node("a")))

    def check(release, *flags):
        arguments = ("check", "-", "-f", tmp_path / "cluster.json", "-o", "json", *flags)
        return berth(*arguments, stdin=as_list(*release))

    result = check([TRAIN, WEB], configure())
    assert result.code == 1 and [each["ok"] for each in result.json["workloads"]] == [False, True]
    assert check([TRAIN, WEB], configure(), "--allow", "extender").code == 0
    assert check([WEB], configure()).code == 0
    assert check([WEB], configure(managedResources=[])).code == 1


@pytest.mark.parametrize("url", ["gpu:80", "http:///x", "http://berth:hunter2/x@gpu", None])
def test_a_url_that_cannot_be_called_is_refused_and_not_shown(berth, configure, url):
    result = berth("schedule", "-f", "examples/demo", configure(urlPrefix=url))
    assert result.code == 2 and "urlPrefix" in result.err and "hunter2" not in result.err


def test_the_audit_leaves_a_resource_that_no_node_lists_to_its_extender(berth):
    user = running(pod("p"), "n")
    user["spec"]["containers"][0]["resources"]["limits"] = {"example.com/gpu-memory": "6000"}
    args = ["audit", "-f", "-"]
    config = ["--config", "examples/config/gpu-extender.yaml"]
    assert "Overcommitted" in berth(*args, stdin=as_list(node("n"), user)).out
    assert berth(*args, *config, stdin=as_list(node("n"), user)).code == 0
