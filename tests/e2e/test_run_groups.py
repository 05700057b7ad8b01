"""`berth run` with coscheduling's PodGroups, against a real API server."""

import random
import threading
from collections import Counter

import pytest
from device_objects import claim, claimant, device_class, gpus
from group_manifests import COSCHEDULING
from kube_calls import eventually, node, pod
from manifests import thing
from running import Cluster, installation, start  # noqa: F401
from test_run_failures import is_binding, proxy  # noqa: F401
from test_snapshot import definition

# ruff: noqa: F811

LABEL = "scheduling.x-k8s.io/pod-group"
DEFINITION = "podgroups.scheduling.x-k8s.io"


def pod_group(name, count):
    return thing("PodGroup", name, COSCHEDULING, spec={"minMember": count})


def members(name, count, cpu="1", **spec):
    return [pod(f"{name}-{i}", cpu, {LABEL: name}, **spec) for i in range(count)]


def gang(name, count, **spec):
    return [pod_group(name, count), *members(name, count, **spec)]


class GroupCluster(Cluster):
    def define_groups(self):
        wanted = definition(pod_group("any", 1))
        wanted["spec"]["versions"][0]["subresources"] = {"status": {}}
        self.create(wanted)
        eventually(lambda: self.plane.request("GET", self.path("PodGroup"))[0] == 200)

    def undefine_groups(self):
        self.delete("CustomResourceDefinition", DEFINITION)
        eventually(lambda: not self.all("CustomResourceDefinition"))

    def phase(self, group):
        return self.get("PodGroup", group).get("status", {}).get("phase")

    def placed(self):
        """How many members of each group have a node."""
        bound = [each for each in self.all("Pod") if each["spec"].get("nodeName")]
        return Counter(each["metadata"].get("labels", {}).get(LABEL) for each in bound)


@pytest.fixture(scope="module")
def installed(kubernetes_programs):
    with installation(kind=GroupCluster) as cluster:
        cluster.define_groups()
        cluster.create(thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=10))
        yield cluster


@pytest.fixture
def cluster(installed):
    installed.create(*map(node, "abc"))
    yield installed
    for kind in ("Pod", "Node", "Event", "PodGroup"):
        installed.delete(kind)


def test_a_group_waits_until_all_of_it_exists_and_fits(cluster, start):
    start()
    first, *rest = members("job", 4)
    cluster.create(first)
    assert "is missing" in cluster.left_waiting("job-0")
    cluster.create(pod_group("job", 4), *rest)
    eventually(lambda: "only 3 fit" in cluster.left_waiting("job-0"))
    eventually(lambda: cluster.phase("job") == "Pending")
    assert not cluster.placed()

    cluster.create(node("d"))
    eventually(lambda: cluster.phase("job") == "Scheduling")
    assert cluster.pods_per_node() == dict.fromkeys("abcd", 1)
    for i in range(4):
        cluster.patch("Pod", f"job-{i}/status", {"status": {"phase": "Running"}})
    eventually(
        lambda: cluster.get("PodGroup", "job")["status"] == {"phase": "Running", "running": 4}
    )


def test_no_member_is_bound_before_the_devices_of_all_are_allocated(cluster, proxy, start):
    allowed, calls = threading.Event(), []

    def hold_back(call):
        if "/resourceclaims/gpu" in call.path and not allowed.is_set():
            calls.append("claim")
            return 403
        if call.path.endswith("/binding"):
            calls.append("binding")

    needy = claimant("job-1", "gpu")
    needy["metadata"]["labels"] = {LABEL: "job"}
    cluster.create(device_class(), gpus("a"), claim("gpu"), pod_group("job", 2))
    cluster.create(*members("job", 1), needy)
    proxy.intercept = hold_back
    start(server=proxy.url)
    assert "has changed before it could start" in cluster.left_waiting("job-0", "SchedulerError")
    assert set(calls) == {"claim"}
    allowed.set()
    eventually(lambda: cluster.placed() == {"job": 2})


def test_a_member_whose_binding_is_refused_keeps_its_node_from_a_rival(cluster, proxy, start):
    refusals = []
    proxy.intercept = lambda call: (
        is_binding(call, "job-1") and len(refusals) < 2 and (refusals.append(1) or 403)
    )
    cluster.create(*gang("job", 3), pod("rival", "1"))
    start(server=proxy.url)
    eventually(lambda: cluster.placed() == {"job": 3})
    assert len(refusals) == 2


def test_a_successor_completes_a_group_before_all_else(cluster, proxy, start):
    proxy.intercept = lambda call: is_binding(call, "job-2") and 403
    cluster.create(*gang("job", 3))
    first = start(server=proxy.url)
    eventually(lambda: cluster.placed() == {"job": 2})
    first.process.kill()
    first.process.wait()
    cluster.create(pod("urgent", "1", priorityClassName="high"))
    berth = start()
    eventually(lambda: berth.decisions("urgent"))
    order = [each["pod"] for each in berth.decisions("")]
    assert order[:2] == ["default/job-2", "default/urgent"]


def test_it_evicts_only_for_a_group_that_then_starts(cluster, start):
    cluster.create(pod("low", "1", nodeName="a"))
    cluster.create(pod("equal", "1", nodeName="b", priorityClassName="high"))
    start()
    cluster.create(*gang("job", 3, priorityClassName="high"))
    eventually(lambda: "only 1 fits" in cluster.left_waiting("job-2"))
    assert not cluster.condition("low", "DisruptionTarget")

    cluster.delete("Pod", "equal")
    eventually(lambda: cluster.get("Pod", "low")["metadata"].get("deletionTimestamp"))
    assert not cluster.placed()["job"]
    cluster.delete("Pod", "low")
    eventually(lambda: cluster.placed() == {"job": 3})


@pytest.mark.parametrize("flags, winner", [([], "job-0"), (["--keep-room-for=0"], "small")])
def test_small_pods_do_not_starve_a_group(cluster, start, flags, winner):
    cluster.create(*(pod(f"old-{name}", "1", nodeName=name) for name in "abc"), *gang("job", 3))
    start(*flags)
    cluster.left_waiting("job-0")
    cluster.create(pod("small", "1"))
    cluster.left_waiting("small")
    cluster.delete("Pod", "old-a")
    cluster.delete("Pod", "old-b")
    cluster.create(pod("probe", "2"))
    cluster.left_waiting("probe")
    if winner == "job-0":
        cluster.create(pod("late", "1"))
        assert cluster.left_waiting("late").endswith("keeps room for podgroup/default/job.")
        cluster.delete("Pod", "old-c")
    assert cluster.bound(winner)


def test_without_the_right_to_read_groups_it_binds_no_member(cluster, start):
    cluster.create(*gang("job", 2), pod("loose"))
    start(user={"token": cluster.plane.token, "as": "system:kube-scheduler"})
    assert "podgroups" in cluster.left_waiting("job-0", "SchedulerError")
    assert cluster.bound("loose")


def test_the_label_means_nothing_until_the_server_has_groups(cluster, start):
    cluster.undefine_groups()
    try:
        start()
        cluster.create(*members("plain", 1))
        assert cluster.bound("plain-0")
    finally:
        cluster.define_groups()
    cluster.create(*gang("job", 3))
    eventually(lambda: "only 2 fit" in cluster.left_waiting("job-0"))
    assert cluster.placed() == {"plain": 1}


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_under_faults_every_group_ends_whole_or_without_a_node(cluster, proxy, start, seed):
    rng, lock = random.Random(seed), threading.Lock()
    faults = rng.choices(["refuse", "fail", "lose", "kill", None], k=10)
    sizes = {f"job{i}": rng.randint(2, 5) for i in range(7)}
    schedulers = []

    def sabotage(call):
        with lock:
            fault = faults.pop() if faults and call.path.endswith("/binding") else None
        if fault == "kill":
            schedulers[-1].process.kill()
        if fault == "lose":
            call.forward().read()
        return {None: None, "refuse": 403}.get(fault, 502)

    def is_settled():
        if not schedulers or schedulers[-1].process.poll() is not None:
            schedulers.append(start(server=proxy.url, ready=False))
        placed = cluster.placed()
        return all(
            placed[name] == size or (not placed[name] and has_no_room(name, placed.total()))
            for name, size in sizes.items()
        )

    def has_no_room(name, taken):
        message = cluster.condition(f"{name}-0").get("message", "")
        return taken + sizes[name] > 12 or "berth keeps room" in message

    objects = [each for name, size in sizes.items() for each in gang(name, size, cpu="250m")]
    rng.shuffle(objects)
    cluster.create(*objects)
    proxy.intercept = sabotage
    eventually(is_settled)
    assert cluster.placed()
    assert all(count <= 4 for name, count in cluster.pods_per_node().items() if name)
