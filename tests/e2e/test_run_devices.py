"""`berth run` with device claims, against a real API server that has every gate for them on."""

import contextlib
import functools
import json
import random
import threading
import time
from collections import Counter

import pytest
from device_objects import (
    DRIVER,
    claim,
    claimant,
    device_class,
    extended,
    from_template,
    gpus,
    job,
    named,
    request,
    template,
)
from kube_calls import eventually, node, pod
from running import Cluster, installation, start  # noqa: F401
from test_run_failures import QUICK_LEASE, is_binding, proxy  # noqa: F401
from test_run_shadow import configuration, real_flag  # noqa: F401

# ruff: noqa: F811

GATES = "--feature-gates=" + ",".join(
    f"DRA{gate}=true"
    for gate in (
        "ConsumableCapacity",
        "DeviceBindingConditions",
        "DeviceTaints",
        "ExtendedResource",
        "PartitionableDevices",
    )
)
FINALIZER = "resource.kubernetes.io/delete-protection"
NO_DEVICES = "cannot allocate all claims"
LATE = {"bindingConditions": ["Attached"], "bindingFailureConditions": ["Broken"]}


class DeviceCluster(Cluster):
    def status(self, name):
        return self.get("ResourceClaim", name)["status"]

    def devices(self, name):
        results = self.status(name).get("allocation", {}).get("devices", {}).get("results", [])
        return [f"{each['pool']}/{each['device']}" for each in results]

    def consumers(self, name):
        return sorted(each["name"] for each in self.status(name).get("reservedFor", []))

    def is_untouched(self, name):
        found = self.get("ResourceClaim", name)
        return not found["status"] and not found["metadata"].get("finalizers")

    def claim_names(self):
        return [each["metadata"]["name"] for each in self.all("ResourceClaim")]

    def uses(self):
        """How many claims have each device."""
        return Counter(each for name in self.claim_names() for each in self.devices(name))

    def allocate(self, name, pool, *consumers):
        """As another scheduler would."""
        result = {"request": "gpu", "driver": DRIVER, "pool": pool, "device": "gpu-0"}
        term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [pool]}]}
        given = {"devices": {"results": [result]}, "nodeSelector": {"nodeSelectorTerms": [term]}}
        reserved = [
            {"resource": "pods", "name": each, "uid": self.get("Pod", each)["metadata"]["uid"]}
            for each in consumers
        ]
        status = {"allocation": given, "reservedFor": reserved}
        self.patch("ResourceClaim", f"{name}/status", {"status": status})

    def report(self, name, condition):
        """As the driver of the claim's device would."""
        pool, device = eventually(lambda: self.devices(name))[0].split("/")
        holding = {"type": condition, "status": "True", "reason": "Test", "message": ""}
        holding["lastTransitionTime"] = "2026-01-01T00:00:00Z"
        entry = {"driver": DRIVER, "pool": pool, "device": device, "conditions": [holding]}
        self.patch("ResourceClaim", f"{name}/status", {"status": {"devices": [entry]}})

    def clear(self):
        for kind in ("Pod", "Node", "Event", "ResourceSlice", "DeviceClass", "DeviceTaintRule"):
            self.delete(kind)
        self.delete("ResourceClaimTemplate")
        self.delete("Lease", namespace="kube-system")
        self.delete("ResourceClaim")
        # No patch would do for a claim with parameters.
        for each in self.all("ResourceClaim"):
            each["metadata"]["finalizers"] = []
            self.call("PUT", self.path("ResourceClaim", each["metadata"]["name"]), each)


@pytest.fixture(scope="module")
def installed(kubernetes_programs):
    versions = "--runtime-config=resource.k8s.io/v1alpha3=true,resource.k8s.io/v1beta1=true"
    with installation(GATES, versions, kind=DeviceCluster) as cluster:
        yield cluster


@pytest.fixture
def cluster(installed):
    installed.create(node("a"))
    yield installed
    installed.clear()


@pytest.fixture
def run(start):
    return functools.partial(start, GATES)


@contextlib.contextmanager
def claim_controller(cluster):
    manager = cluster.plane.spawn(
        "kube-controller-manager",
        f"--kubeconfig={cluster.plane.kubeconfig}",
        "--controllers=resourceclaim-controller",
        "--leader-elect=false",
        "--secure-port=0",
        "--kube-api-qps=500",
    )
    try:
        yield
    finally:
        manager.kill()
        manager.wait()


def is_allocation(call, name):
    return call.path.endswith(f"/resourceclaims/{name}/status") and b'"allocation"' in call.body


def errors(berth, name):
    return [each["message"] for each in berth.decisions(name) if each["status"] == "error"]


def opaque(text):
    """Its keys are out of order, and a patch would change several of its bytes."""
    return {"opaque": {"driver": DRIVER, "parameters": {"z": f"<{text}>", "a": None, "$patch": 1}}}


def varied_claims():
    zone = {"matchExpressions": [{"key": "zone", "operator": "NotIn", "values": ["x", "y"]}]}
    policy = {"default": "1Gi", "validRange": {"min": "1Gi", "step": "1Gi"}}
    memory = {"memory": {"value": "8Gi", "requestPolicy": policy}}
    slices = {
        "a": {"count": 3},
        "zonal": {"reach": {"nodeSelector": {"nodeSelectorTerms": [zone]}}},
        "anywhere": {"reach": {"allNodes": True}},
        "shared": {
            "reach": {"nodeName": "a"},
            "allowMultipleAllocations": True,
            "capacity": memory,
        },
        "tainted": {"reach": {"nodeName": "a"}, "taints": [{"key": "k", "effect": "NoExecute"}]},
    }
    for pool, fields in slices.items():
        yield gpus(pool, attributes={"pool": {"string": pool}}, **fields)

    def of(pool, name="gpu", **fields):
        return request(name, f"device.attributes['{DRIVER}'].pool == '{pool}'", **fields)

    options = [of("nowhere")["exactly"] | {"name": "best"}, of("a")["exactly"] | {"name": "good"}]
    options = [each | {"deviceClassName": "tuned"} for each in options]
    config = [
        opaque("all"),
        opaque("first") | {"requests": ["first"]},
        opaque("unused") | {"requests": ["second/best"]},
        opaque("used") | {"requests": ["second/good"]},
    ]
    requests = [of("a", "first", count=2), {"name": "second", "firstAvailable": options}]
    yield device_class(config=[opaque("class")])
    yield device_class("tuned", config=[opaque("tuned")], extendedResourceName="example.com/gpu")
    yield from job("local", requests=requests, config=config)
    yield from job("zonal", requests=[of("zonal")])
    yield from job("anywhere", requests=[of("anywhere")])
    yield from job("shared", requests=[of("shared", capacity={"requests": {"memory": "1500Mi"}})])
    tolerations = [
        {"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 9}
    ]
    yield from job("tainted", requests=[of("tainted", tolerations=tolerations)])


def written(cluster):
    """What a scheduler has made of each claim, without what differs from run to run."""
    claims = {}
    for name in cluster.claim_names():
        cluster.bound(name)
        status = cluster.status(name)
        assert status["reservedFor"][0].pop("uid") == cluster.get("Pod", name)["metadata"]["uid"]
        assert status["allocation"].pop("allocationTimestamp")
        for result in status["allocation"]["devices"]["results"]:
            result["shareID"] = len(result.get("shareID", ""))
        claims[name] = status, cluster.get("ResourceClaim", name)["metadata"]["finalizers"]
    return claims


def test_it_writes_what_kube_scheduler_writes(cluster, run):
    cluster.create(*varied_claims())
    with cluster.kube_scheduler(GATES):
        theirs = written(cluster)
    cluster.clear()
    cluster.create(node("a"), *varied_claims())
    run()
    assert written(cluster) == theirs


def test_the_claim_is_written_before_the_binding(cluster, proxy, run):
    def look(call):
        if is_binding(call, "one"):
            seen.append(cluster.get("ResourceClaim", "one"))

    seen = []
    proxy.intercept = look
    cluster.create(device_class(), gpus("a"), *job("one"))
    berth = run(server=proxy.url)
    assert cluster.bound("one") == "a" and len(berth.decisions("one")) == 1
    assert seen[0]["metadata"]["finalizers"] == [FINALIZER] and seen[0]["status"]["reservedFor"]


def test_pods_share_a_claim(cluster, run):
    names = [f"p{i:02}" for i in range(20)]
    cluster.create(node("b"), device_class(), gpus("a"), gpus("b"))
    cluster.create(
        claim("ours", config=[opaque("own")]), *(claimant(n, "ours") for n in names[:10])
    )
    run()
    cluster.create_many([claimant(name, "ours") for name in names[10:]])
    assert len({cluster.bound(name) for name in names}) == 1
    assert cluster.consumers("ours") == names


def test_pods_wake_when_a_class_a_slice_a_rule_or_a_claim_changes(cluster, run):
    rule = {"deviceSelector": {"pool": "a"}, "taint": {"key": "k", "effect": "NoSchedule"}}
    cluster.create(*job("first"))
    berth = run()
    assert "device class gpu does not exist" in cluster.left_waiting("first")
    cluster.create(device_class())
    eventually(lambda: NO_DEVICES in cluster.condition("first")["message"])
    cluster.create(gpus("a"))
    assert cluster.bound("first") == "a"

    cluster.create(*job("second"))
    assert NO_DEVICES in cluster.left_waiting("second")
    assert berth.stop() == 0
    cluster.create(named("DeviceTaintRule", "repair", rule))
    cluster.patch("ResourceSlice", "a", {"spec": gpus("a", 2)["spec"]})
    berth = run()
    assert eventually(lambda: berth.decisions("second"))[0]["status"] == "unschedulable"
    cluster.delete("DeviceTaintRule", "repair")
    assert cluster.bound("second") == "a"

    cluster.create(*job("third"))
    cluster.left_waiting("third")
    cluster.patch("ResourceClaim", "first/status", {"status": None})
    assert cluster.bound("third") == "a" and cluster.devices("third") == ["a/gpu-0"]


def test_a_pod_is_held_until_its_claim_is_there(cluster, run):
    cluster.create(device_class(), gpus("a", 2), template())
    cluster.create(claimant("early", "late"), from_template("made"), from_template("next"))
    berth = run()
    eventually(lambda: berth.metric('scheduler_pending_pods{queue="gated"}') == 3)
    assert not cluster.condition("early")
    cluster.create(claim("late"))
    assert cluster.bound("early") == "a"

    with claim_controller(cluster):
        winner = eventually(lambda: next(filter(cluster.node_of, ("made", "next")), None))
        (loser,) = {"made", "next"} - {winner}
        cluster.left_waiting(loser)
        cluster.delete("Pod", winner)
        assert cluster.bound(loser) == "a"


def test_a_selector_that_fails_is_an_error(cluster, run):
    broken = request(selector=f"device.attributes['{DRIVER}'].ecc")
    cluster.create(device_class(), gpus("a"), *job("one", requests=[broken]))
    run()
    assert "no such key: ecc" in cluster.left_waiting("one", "SchedulerError")


def cordon_and_refuse(cluster, call):
    """Refuses the binding of the pod `banned`. The cordon keeps it from another attempt."""
    if is_binding(call, "banned"):
        cluster.patch("Node", "a", {"spec": {"unschedulable": True}})
        return 403


@pytest.mark.parametrize("config", [[], [opaque("own")]], ids=["plain", "parameters"])
def test_a_refused_binding_takes_it_all_back(cluster, proxy, run, config):
    proxy.intercept = functools.partial(cordon_and_refuse, cluster)
    cluster.create(device_class(), gpus("a"), *job("banned", config=config))
    berth = run(server=proxy.url)
    eventually(lambda: errors(berth, "banned"))
    eventually(lambda: cluster.is_untouched("banned"))
    cluster.create(claim("next"), claimant("next", "next", tolerations=[{"operator": "Exists"}]))
    assert cluster.bound("next") == "a"


def test_a_refused_binding_leaves_a_shared_claim_to_its_other_pod(cluster, proxy, run):
    proxy.intercept = functools.partial(cordon_and_refuse, cluster)
    cluster.create(device_class(), gpus("a"), *job("first", config=[opaque("own")]))
    berth = run(server=proxy.url)
    cluster.bound("first")
    cluster.create(claimant("banned", "first"))
    eventually(lambda: errors(berth, "banned"))
    eventually(lambda: cluster.consumers("first") == ["first"])
    assert cluster.devices("first") == ["a/gpu-0"]


def test_a_refused_allocation_frees_the_device(cluster, proxy, run):
    proxy.intercept = lambda call: is_allocation(call, "banned") and 403
    cluster.create(device_class(), gpus("a"), *job("banned"))
    run(server=proxy.url)
    message = cluster.left_waiting("banned", "SchedulerError")
    assert message.startswith('running PreBind plugin "DynamicResources": claim default/banned')
    cluster.create(*job("next"))
    assert cluster.bound("next") == "a"


def test_an_allocation_whose_answer_is_lost_keeps_its_device(cluster, proxy, run):
    def lose_answer(call):
        if is_allocation(call, "first") and not landed:
            proxy.claim_news.clear()
            landed.append(call.forward().status)
            return 502

    landed = []
    proxy.intercept = lose_answer
    cluster.create(device_class(), gpus("a"), *job("first"), claim("second"))
    run(server=proxy.url)
    assert eventually(lambda: landed) == [200]
    cluster.delete("Pod", "first")
    cluster.create(claimant("second", "second"))
    assert NO_DEVICES in cluster.left_waiting("second")
    proxy.claim_news.set()
    assert cluster.bound("second") == "a"
    assert cluster.uses() == {"a/gpu-0": 1}
    eventually(lambda: cluster.is_untouched("first"))


def test_an_allocation_that_was_given_up_cannot_land_later(cluster, proxy, run):
    def delay(call):
        if is_allocation(call, "first"):
            delayed.append(call)
            return 504

    delayed = []
    proxy.intercept = delay
    cluster.create(device_class(), gpus("a"), *job("first"))
    run(server=proxy.url)
    eventually(lambda: delayed)
    cluster.delete("Pod", "first")
    cluster.create(*job("second"))
    assert cluster.bound("second") == "a"
    assert delayed[0].forward().status == 409


def test_a_device_that_another_scheduler_has_given_unseen_is_not_used(cluster, proxy, run):
    def overtake(call):
        if is_allocation(call, "ours") and not cluster.devices("theirs"):
            proxy.claim_news.clear()
            cluster.allocate("theirs", "a")

    proxy.intercept = overtake
    cluster.create(device_class(), gpus("a", 2), claim("theirs"), *job("ours"))
    berth = run(server=proxy.url)
    eventually(lambda: cluster.devices("ours") == ["a/gpu-0"])
    assert cluster.node_of("ours") is None
    proxy.claim_news.set()
    assert cluster.bound("ours") == "a" and cluster.devices("ours") == ["a/gpu-1"]
    assert "has also been given to default/theirs" in errors(berth, "ours")[0]


def test_a_claim_that_is_replaced_does_not_get_the_old_allocation(cluster, proxy, run):
    def replace(call):
        if call.path.endswith("/resourceclaims/one") and not replaced:
            replaced.append(cluster.delete("ResourceClaim", "one"))
            cluster.create(claim("one", requests=[request(count=2)]))

    replaced = []
    proxy.intercept = replace
    cluster.create(device_class(), gpus("a", 2), *job("one"))
    run(server=proxy.url)
    assert cluster.bound("one") == "a" and len(cluster.devices("one")) == 2


def test_a_successor_finishes_what_a_killed_leader_has_begun(cluster, proxy, run):
    def stall(call):
        if is_binding(call, "allocated") or is_allocation(call, "delayed"):
            stalled[call.path] = call
            killed.wait()
            return 504

    stalled, killed = {}, threading.Event()
    proxy.intercept = stall
    cluster.create(device_class(), gpus("a", 2), *job("allocated"), claim("delayed"))
    first = run(server=proxy.url)
    eventually(lambda: stalled)
    cluster.create(claimant("delayed", "delayed"))
    eventually(lambda: len(stalled) == 2)
    first.process.kill()
    killed.set()

    urgent = {"kind": "PriorityClass", "metadata": {"name": "urgent"}, "value": 1}
    cluster.create(urgent, claim("next"), claimant("next", "next", priorityClassName="urgent"))
    second = run()
    assert cluster.bound("allocated") == cluster.bound("next") == "a"
    cluster.left_waiting("delayed")
    # No lease can stop this write, but no pod runs on the strength of it.
    (late,) = (call for call in stalled.values() if is_allocation(call, "delayed"))
    assert late.forward().status == 200
    eventually(lambda: errors(second, "delayed"))
    eventually(lambda: cluster.is_untouched("delayed"))
    assert cluster.uses() == {"a/gpu-0": 1, "a/gpu-1": 1} and cluster.node_of("delayed") is None


def test_a_backlog_outlives_its_leader(cluster, run):
    nodes, each, spare = 10, 4, 5
    names = [f"n{i}" for i in range(nodes)]
    cluster.create_many([device_class(), *map(node, names), *(gpus(n, each) for n in names)])
    cluster.create_many([part for i in range(nodes * each + spare) for part in job(f"p{i}")])
    flags = [*QUICK_LEASE, "--kube-api-qps=60", "--kube-api-burst=1"]
    leader = run(*flags, elect=True)
    eventually(lambda: any(each["status"] for each in cluster.all("ResourceClaim")))
    leader.process.kill()
    standby = run(*QUICK_LEASE, elect=True)
    eventually(lambda: cluster.pods_per_node() == dict.fromkeys(names, each) | {None: spare})
    eventually(lambda: standby.metric("scheduler_pending_pods") == spare)
    assert list(cluster.uses().values()) == [1] * (nodes * each)
    for name in cluster.claim_names():
        pools = [device.partition("/")[0] for device in cluster.devices(name)]
        assert pools == ([cluster.node_of(name)] if cluster.node_of(name) else [])


def test_no_device_is_given_twice_while_writes_go_astray(cluster, proxy, run):
    def disturb(call):
        if call.command == "GET" or "/events" in call.path or calm.is_set():
            return None
        fate = chance.choice(["lost", "delayed", "refused", *["sound"] * 7])
        if fate == "lost":
            call.forward().read()
        if fate == "delayed":
            delayed.append(call)
        return {"lost": 502, "delayed": 504, "refused": 403}.get(fate)

    def check():
        """Returns how many pods are bound."""
        bound = [each for each in cluster.all("Pod") if each["spec"].get("nodeName")]
        claims = {each["metadata"]["name"]: each["status"] for each in cluster.all("ResourceClaim")}
        given = {
            name: status["allocation"]["devices"]["results"][0]
            for name, status in claims.items()
            if "allocation" in status
        }
        assert len({(each["pool"], each["device"]) for each in given.values()}) == len(given)
        for each in bound:
            name = each["spec"]["resourceClaims"][0]["resourceClaimName"]
            assert given[name]["pool"] == each["spec"]["nodeName"]
            assert each["metadata"]["uid"] in [one["uid"] for one in claims[name]["reservedFor"]]
        return len(bound)

    chance, delayed, calm = random.Random(1), [], threading.Event()
    proxy.intercept = disturb
    cluster.create(node("b"), device_class(), gpus("a", 6), gpus("b", 6))
    run(server=proxy.url)
    for i in range(20):
        cluster.create(*job(f"p{i}"), claimant(f"q{i}", f"p{i}"))
        check()
    for _ in range(20):
        time.sleep(0.1)
        if delayed:
            delayed.pop(0).forward().read()
        check()
    calm.set()
    eventually(lambda: check() == 24)
    for call in delayed:
        call.forward().read()
    assert check() == 24


def test_a_leader_that_stands_down_takes_nothing_back(cluster, proxy, run):
    cluster.create(device_class(), gpus("a", **LATE), *job("one"))
    first = run(*QUICK_LEASE, elect=True, server=proxy.url)
    eventually(lambda: cluster.devices("one"))
    before = cluster.get("ResourceClaim", "one")
    proxy.intercept = lambda call: "/leases" in call.path and 403
    eventually(lambda: not first.leads())
    proxy.intercept = lambda call: None
    eventually(lambda: first.holders("a") == {"one": "assumed"})
    assert cluster.get("ResourceClaim", "one") == before
    cluster.report("one", "Attached")
    assert cluster.bound("one") == "a"


def test_an_unused_claim_on_an_unfit_node_is_deallocated(cluster, run):
    cluster.create(node("b", disk="ssd"), device_class(), gpus("a"), gpus("b"), claim("one"))
    cluster.allocate("one", "a")
    cluster.create(claimant("one", "one", nodeSelector={"disk": "ssd"}))
    berth = run()
    assert cluster.bound("one") == "b" and cluster.devices("one") == ["b/gpu-0"]
    assert "deallocation of ResourceClaim completed" in berth.decisions("one")[0]["message"]


def test_a_pod_waits_for_its_binding_conditions(cluster, run):
    cluster.create(device_class(), gpus("a", **LATE), *job("one"))
    berth = run()
    cluster.report("one", "Broken")
    assert "failed to bind" in eventually(lambda: errors(berth, "one"))[0]

    def new_allocation():
        status = cluster.status("one")
        return "devices" not in status and status.get("allocation")

    (result,) = eventually(new_allocation)["devices"]["results"]
    assert result.items() >= LATE.items() and berth.holders("a") == {"one": "assumed"}
    cluster.report("one", "Attached")
    assert cluster.bound("one") == "a"


def test_the_wait_for_binding_conditions_has_an_end(cluster, run, tmp_path):
    arguments = {"name": "DynamicResources", "args": {"bindingTimeout": "1s"}}
    cluster.create(device_class(), gpus("a", **LATE), *job("one"))
    run(configuration(tmp_path / "config", profiles=[{"pluginConfig": [arguments]}]))
    assert "device binding timeout" in cluster.left_waiting("one", "SchedulerError")
    eventually(lambda: cluster.is_untouched("one"))


def extended_outcome(cluster):
    cluster.bound("one")
    (made,) = cluster.all("ResourceClaim")
    owner, notice = cluster.get("Pod", "one"), "extendedResourceClaimStatus"
    assert owner["status"][notice].pop("resourceClaimName") == made["metadata"]["name"]
    (reference,) = made["metadata"]["ownerReferences"]
    assert reference["uid"] == owner["metadata"]["uid"] and reference["controller"]
    marks = [made["metadata"][key] for key in ("annotations", "finalizers")]
    return owner["status"][notice], made["spec"], marks, cluster.uses()


def test_extended_resources_get_the_claim_that_kube_scheduler_makes(cluster, run):
    objects = [
        device_class(extendedResourceName="example.com/gpu"),
        gpus("a", 3),
        extended("one", 2),
    ]
    cluster.create(*objects)
    with cluster.kube_scheduler(GATES):
        theirs = extended_outcome(cluster)
    cluster.clear()
    cluster.create(node("a"), *objects)
    berth = run()
    assert extended_outcome(cluster) == theirs and len(berth.decisions("one")) == 1


def test_an_extended_claim_goes_if_the_binding_fails(cluster, proxy, run):
    def refuse(call):
        if is_binding(call, "one") and json.loads(call.body)["target"]["name"] == "a":
            cluster.patch("Node", "a", {"spec": {"unschedulable": True}})
            return 403

    proxy.intercept = refuse
    cluster.create(device_class(extendedResourceName="example.com/gpu"), gpus("a"), extended("one"))
    berth = run(server=proxy.url)
    eventually(lambda: errors(berth, "one"))
    eventually(lambda: not cluster.claim_names())
    with_plugin = node("b")
    with_plugin["status"]["allocatable"]["example.com/gpu"] = "1"
    cluster.create(with_plugin)
    assert cluster.bound("one") == "b"
    assert "extendedResourceClaimStatus" not in cluster.get("Pod", "one")["status"]


def test_a_successor_replaces_an_extended_claim(cluster, proxy, run):
    cluster.create(device_class(extendedResourceName="example.com/gpu"), gpus("a"), extended("one"))
    proxy.intercept = lambda call: is_binding(call, "one") and (first.process.kill() or 504)
    first = run(server=proxy.url, ready=False)
    first.process.wait(60)
    (old,) = cluster.all("ResourceClaim")
    run()
    assert cluster.bound("one") == "a"
    (new,) = cluster.all("ResourceClaim")
    assert new["metadata"]["uid"] != old["metadata"]["uid"] and cluster.uses() == {"a/gpu-0": 1}


def test_it_uses_an_earlier_version_of_the_api(cluster, proxy, run):
    proxy.intercept = lambda call: "/resource.k8s.io/v1/" in call.path and 404
    cluster.create(device_class(extendedResourceName="example.com/gpu"), gpus("a", 2))
    cluster.create(*job("one", config=[opaque("own")]), claimant("two", "one"), extended("three"))
    berth = run(server=proxy.url)
    assert {cluster.bound(name) for name in ("one", "two", "three")} == {"a"}
    assert cluster.uses() == {"a/gpu-0": 1, "a/gpu-1": 1} and not berth.logged("does not know")


@pytest.mark.parametrize(
    ("withheld", "status", "reason"),
    [
        ("/resourceclaims?", 403, "cannot list resourceclaims"),
        ("/resourceslices?watch", 403, "cannot watch resourceslices"),
        ("/resource.k8s.io/", 404, "has no resourceclaims"),
    ],
)
def test_without_access_only_pods_with_devices_wait(cluster, proxy, run, withheld, status, reason):
    proxy.intercept = lambda call: withheld in call.path and status
    cluster.create(device_class(), gpus("a"), claim("one"), pod("plain"))
    berth = run(elect=True, server=proxy.url)
    assert cluster.bound("plain") == "a"
    eventually(lambda: status == 404 or berth.logged("going on without"))
    cluster.create(claimant("one", "one"))
    assert reason in cluster.left_waiting("one", "SchedulerError")
    if status == 403:
        proxy.intercept = lambda call: None
        assert cluster.bound("one") == "a"


def test_the_role_of_kube_scheduler_is_enough(cluster, run):
    cluster.create(device_class(extendedResourceName="example.com/gpu"), gpus("a", 2))
    cluster.create(*job("one", config=[opaque("own")]), extended("two"))
    berth = run(user={"token": cluster.plane.token, "as": "system:kube-scheduler"})
    assert cluster.bound("one") == cluster.bound("two") == "a" and not berth.logged("forbidden")


def test_a_shadow_raises_no_false_alarm(cluster, proxy, run, real_flag):
    def note(call):
        if call.command != "GET":
            writes.append(call.path)

    writes = []
    proxy.intercept = note
    names = [f"n{i}" for i in range(6)]
    cluster.create(device_class(extendedResourceName="example.com/gpu"), template())
    cluster.create_many([*map(node, names), *(gpus(name, 4) for name in names)])
    berth = run("--shadow", server=proxy.url)
    with claim_controller(cluster), cluster.kube_scheduler(GATES, real_flag()):
        cluster.create(from_template("first"))
        cluster.bound("first")
        for i in range(10):
            cluster.create(*job(f"j{i}"), from_template(f"t{i}"), extended(f"e{i}"), pod(f"p{i}"))
        eventually(lambda: all(each["status"].get("conditions") for each in cluster.all("Pod")))
    summary = berth.summary(41)
    assert summary["disagreements"] == [] and writes == []
    assert summary["opinions"]["agrees"] >= 0.5 * summary["decisions"]


def test_a_shadow_notices_a_device_that_is_given_twice(cluster, run):
    cluster.create(device_class(), gpus("a"), claim("held"), claim("one"))
    cluster.allocate("held", "a")
    berth = run("--shadow")
    cluster.create(claimant("one", "one"))
    cluster.allocate("one", "a", "one")
    binding = {"metadata": {"name": "one"}, "target": {"name": "a"}}
    cluster.call("POST", cluster.path("Pod", "one/binding"), binding)
    (kind,) = berth.summary(1)["disagreements"]
    assert (kind["opinion"], kind["plugin"]) == ("refuses", "DynamicResources")


def test_partitions_whose_counters_kube_scheduler_leaks_are_found(cluster, run):
    piece = gpus("a", 3)
    one = {"value": "1"}
    piece["spec"]["sharedCounters"] = [{"name": "all", "counters": {"x": one, "y": one}}]
    for device, card, counter in zip(piece["spec"]["devices"], (0, 1, 1), "xyx", strict=True):
        device["attributes"] = {"card": {"int": card}}
        device["consumesCounters"] = [{"counterSet": "all", "counters": {counter: one}}]
    one_card = [{"matchAttribute": f"{DRIVER}/card"}]
    pair = job("p", requests=[request(count=2)], constraints=one_card)
    cluster.create(device_class(), piece, *pair)
    run()
    assert eventually(lambda: cluster.devices("p")) == ["a/gpu-1", "a/gpu-2"]
