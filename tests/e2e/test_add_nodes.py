"""`what-if add-nodes` with a choice of types, zones and NodePools."""

import json

import pytest
from conftest import run_berth
from manifests import (
    HOST,
    ZONE,
    as_list,
    ask,
    node,
    over_zones,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)

POOL = "karpenter.sh/nodepool"
FULL = [node("a", "100m", zone="a"), node("b", "100m", zone="b")]


def kind(name, cpu, price=None, memory="16Gi", **more):
    priced = {} if price is None else {"price": price}
    return {"name": name, "allocatable": {"cpu": cpu, "memory": memory}, **priced, **more}


SMALL, LARGE = kind("small", "2", 1), kind("large", "8", 3.5)


@pytest.fixture
def buy(tmp_path):
    def answer(types, *objects, flags=""):
        (tmp_path / "types.json").write_text(json.dumps({"types": types}))
        return ask(f"what-if add-nodes --types {tmp_path / 'types.json'} {flags}", *objects)

    return answer


def web(replicas, cpu="1", **spec):
    return workload("Deployment", "web", pod_spec(cpu, **spec), replicas=replicas)


def zones_of(answer):
    return {(each["type"], each["zone"]): each["nodes"] for each in answer["zones"]}


def gaps(answer):
    return [each["message"] for each in answer["unchecked"] if each["kind"] == "node-type"]


def test_the_cheapest_mix_counts_daemon_sets(buy):
    answer = buy([SMALL, LARGE], *FULL, web(10))
    assert (answer["types"], answer["price"]) == ({"small": 1, "large": 1}, 4.5)
    assert (answer["lowerBound"], answer["cheapest"]) == (4.5, True)
    agent = workload("DaemonSet", "agent", pod_spec("100m"))
    answer = buy([SMALL, LARGE], *FULL, web(10), agent)
    assert (answer["types"], answer["price"]) == ({"small": 3, "large": 1}, 6.5)
    assert answer["summary"] == (
        "Add 4 nodes (3 small, 1 large) for a price of 6.5 to place 10 pending pods."
    )


def test_daemons_that_the_input_has_only_as_pods_count_too(buy):
    agent = running(pod("agent-x", "100m"), "a", "DaemonSet/agent")
    picky = running(pod("gpu-x", "100m", nodeSelector={HOST: "b"}), "b", "DaemonSet/gpu")
    (choice,) = buy([SMALL], *FULL, web(1), agent, picky)["choices"]
    assert (choice["daemons"], choice["room"]["cpu"]) == (1, 1900)


def test_a_type_that_cannot_run_a_daemon_is_no_choice(buy):
    agent = workload("DaemonSet", "agent", pod_spec("3", nodeSelector={"new": "yes"}))
    types = [each | {"labels": {"new": "yes"}} for each in (SMALL, LARGE)]
    answer = buy(types, *FULL, web(1), agent)
    assert answer["types"] == {"large": 1}
    assert answer["choices"][0]["excluded"] == "it has no room for daemonset/default/agent"


def test_labels_taints_and_limits_of_types(buy):
    gpu = kind("gpu", "8", 0.5, taints=["gpu=yes:NoSchedule"], labels={"gpu": True}, max=1)
    trainer = pod_spec("6", nodeSelector={"gpu": "true"}, tolerations=[{"operator": "Exists"}])
    answer = buy([SMALL, gpu], *FULL, web(2), workload("Deployment", "t", trainer, replicas=2))
    assert (answer["types"], answer["stillPending"]) == ({"small": 1, "gpu": 1}, ["default/t-2"])
    assert answer["summary"].endswith("; no node that the limits allow would help 1 more.")


def test_without_prices_it_takes_the_fewest_nodes_and_then_the_smallest(buy):
    types = [kind("huge", "64"), kind("large", "8"), kind("small", "2")]
    assert buy(types, *FULL, web(7))["types"] == {"large": 1}
    answer = buy([kind("small", "2"), kind("owned", "4", 0, max=1)], *FULL, web(6))
    assert (answer["types"], answer["price"]) == ({"small": 1, "owned": 1}, 1)
    assert gaps(answer) == ["no price is stated for small, so a node of it counts as 1"]


@pytest.mark.parametrize("flags", ["--like a", "--like b --like a"])
def test_a_copy_may_join_any_zone(flags):
    nodes = [node(zone, "2", zone=zone, labels={"disk.example.com/zone": zone}) for zone in "abc"]
    spread = web(12, topologySpreadConstraints=[over_zones({"app": "web"})])
    answer = ask(f"what-if add-nodes {flags}", *nodes, spread)
    assert sorted(each["zone"] for each in answer["zones"]) == ["a", "b", "c"]
    assert (answer["nodes"], answer["stillPending"]) == (3, [])
    in_c = web(3, nodeSelector={"disk.example.com/zone": "c"})
    assert [each["zone"] for each in ask(f"what-if add-nodes {flags}", *nodes, in_c)["zones"]] == [
        "c"
    ]


def test_a_copy_stays_in_its_zone_and_region_if_it_may():
    region = "topology.kubernetes.io/region"
    nodes = [node(zone, "1", zone=zone, labels={region: zone[0]}) for zone in ("e1", "e2", "w1")]
    assert zones_of(ask("what-if add-nodes --like e2", *nodes, web(6))) == {("e2", "e2"): 3}
    far = ask("what-if add-nodes --like e2", *nodes, web(2, nodeSelector={ZONE: "w1"}))
    assert (far["nodes"], far["stillPending"]) == (0, ["default/web-2"])


def test_nodes_of_a_type_take_its_zones_in_turn(buy):
    assert zones_of(buy([SMALL], *FULL, web(8))) == {("small", "a"): 2, ("small", "b"): 2}
    assert zones_of(buy([SMALL | {"zones": ["b"]}], *FULL, web(4))) == {("small", "b"): 2}


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_template_is_no_capacity(tmp_path, is_stored):
    cluster = [stored(each) for each in FULL] if is_stored else FULL
    (tmp_path / "cluster.json").write_text(as_list(*cluster, web(8)))
    (tmp_path / "template.json").write_text(as_list(node("template")))
    for names in (["cluster", "template"], ["template", "cluster"]):
        files = [word for name in names for word in ("-f", tmp_path / f"{name}.json")]
        done = run_berth("what-if", "add-nodes", "--like", "template", *files)
        assert done.out.startswith("Add 2 nodes like template to place 8 pending pods.")
        assert "template is only a template" in done.out


def test_a_type_may_be_a_priced_copy(buy):
    real = node("real", "8", labels={"fast": "yes"}, unschedulable=True)
    copy = {"name": "fast", "like": "real", "price": 9}
    answer = buy([SMALL, copy], *FULL, real, web(2, nodeSelector={"fast": "yes"}))
    assert (answer["types"], answer["price"]) == ({"fast": 1}, 9)


def node_pool(name, *requirements, limits=None, labels=None, **spec):
    wanted = [dict(zip(("key", "operator", "values"), each)) for each in requirements]
    template = {"metadata": {"labels": labels or {}}, "spec": {"requirements": wanted, **spec}}
    return thing("NodePool", name, "karpenter.sh/v1", spec={"template": template, "limits": limits})


def test_node_pools_limit_types_and_zones(buy):
    pool = node_pool(
        "p", ("node.kubernetes.io/instance-type", "In", ["small"]), (ZONE, "NotIn", ["a"])
    )
    answer = buy([SMALL, LARGE], *FULL, web(8), pool)
    assert answer["zones"] == [{"type": "small", "zone": "b", "nodePool": "p", "nodes": 4}]
    assert (answer["choices"][1]["excluded"], gaps(answer)) == (
        "no NodePool that is ready allows it",
        [],
    )


def test_node_pools_give_labels_and_taints(buy):
    general = node_pool("general", ("karpenter.sh/capacity-type", "In", ["spot"]))
    batch = node_pool(
        "batch", labels={"team": "ml"}, taints=[{"key": "ml", "effect": "NoSchedule"}]
    )
    spot = web(2, nodeSelector={"karpenter.sh/capacity-type": "spot"})
    ml = pod("ml", nodeSelector={"team": "ml"}, tolerations=[{"key": "ml", "operator": "Exists"}])
    answer = buy([SMALL], *FULL, general, batch, spot, ml, pod("shy", nodeSelector={POOL: "batch"}))
    assert sorted(each["nodePool"] for each in answer["zones"]) == ["batch", "general"]
    assert answer["stillPending"] == ["default/shy"]


@pytest.mark.parametrize(
    ("limits", "nodes"), [({"cpu": "9"}, 2), ({"nodes": 2}, 1), ({"cpu": "1"}, 0)]
)
def test_a_node_pools_limits_count_its_present_nodes(buy, limits, nodes):
    own = node("own", "4", labels={POOL: "p"}, unschedulable=True)
    pool = node_pool("p", limits=limits)
    assert buy([kind("small", "1900m", 1)], *FULL, own, pool, web(9))["nodes"] == nodes


def test_a_node_pools_limits_hold_for_copies_of_its_nodes():
    own = node("own", "4", labels={POOL: "p"}, unschedulable=True)
    pool = node_pool("p", limits={"cpu": "12"})
    assert ask("what-if add-nodes --like own", *FULL, own, pool, web(20))["nodes"] == 2


def test_what_a_node_pool_asks_of_the_hardware(buy):
    cores = "karpenter.k8s.aws/instance-cpu"
    pool = node_pool("p", (cores, "Gte", ["8"]))
    assert gaps(buy([SMALL], *FULL, web(1), pool)) == [
        f"nodepool/p may not allow the type small, whose labels do not state {cores}"
    ]
    types = [each | {"labels": {cores: each["allocatable"]["cpu"]}} for each in (SMALL, LARGE)]
    answer = buy(types, *FULL, web(1), pool)
    assert (answer["types"], gaps(answer)) == ({"large": 1}, [])
    (gap,) = gaps(buy([SMALL], node("a", "100m", labels={POOL: "p"}), web(1)))
    assert "the input lacks its NodePools" in gap


def test_a_type_attaches_no_more_volumes_than_the_clusters_nodes(buy):
    driver = {"name": "disk.csi.example.com", "nodeID": "a", "allocatable": {"count": 2}}
    storage = [
        thing("CSINode", "a", "storage.k8s.io/v1", spec={"drivers": [driver]}),
        thing(
            "StorageClass",
            "disk",
            "storage.k8s.io/v1",
            provisioner=driver["name"],
            volumeBindingMode="WaitForFirstConsumer",
        ),
    ]
    claim = {
        "storageClassName": "disk",
        "accessModes": ["ReadWriteOnce"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    db = workload(
        "StatefulSet",
        "db",
        replicas=5,
        volumeClaimTemplates=[{"metadata": {"name": "d"}, "spec": claim}],
    )
    answer = buy([LARGE], *FULL, *storage, db)
    assert answer["types"] == {"large": 3}
    assert gaps(answer) == [
        "no node shows how many volumes the type large can attach, so berth takes the limits of a"
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("- {name: a}", "under the key `types`"),
        ("types: []", "it lists no node type"),
        ("types: [{name: a}]", "allocatable"),
        ("types: [{name: a, allocatable: {cpu: 1}}]", "it needs both cpu and memory"),
        ("types: [{name: a, allocatable: {cpu: 1, memory: 16}}]", "Memory needs a unit"),
        ("types: [{name: a, allocatable: {cpus: 1}}]", "did you mean cpu?"),
        ("types: [{name: a, like: a, prize: 1}]", "did you mean price?"),
        ("types: [{name: a, like: a, price: -1}]", "types[0].price"),
        ("types: [{name: a, like: a, price: $1}]", "types[0].price"),
        ("types: [{name: a, like: a, taints: [gpu]}]", "such as dedicated=gpu:NoSchedule"),
        ("types: [{name: a, like: a}, {name: a, like: b}]", "an earlier type has this name"),
        ("types: [{name: a, like: c}]", "no node"),
    ],
)
def test_a_bad_file_of_types_is_refused_with_the_cause(tmp_path, text, message):
    (tmp_path / "types.yaml").write_text(text)
    done = run_berth(
        "what-if", "add-nodes", "--types", tmp_path / "types.yaml", "-f", "-", stdin=as_list(*FULL)
    )
    assert done.code == 2 and message in done.err, done.err


def test_a_node_pool_that_is_not_ready_gives_no_node(buy):
    broken = node_pool("p") | {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
    assert buy([SMALL], *FULL, web(2), broken)["nodes"] == 0


def test_a_node_pool_gives_each_value_that_it_allows(buy):
    key = "karpenter.sh/capacity-type"
    pods = [pod(value, nodeSelector={key: value}) for value in ("spot", "on-demand", "reserved")]
    answer = buy([SMALL], *FULL, node_pool("p", (key, "In", ["spot", "on-demand"])), *pods)
    assert (answer["nodes"], answer["stillPending"]) == (2, ["default/reserved"])


def test_the_limit_that_stops_it_is_named():
    objects = [node("a", "1", labels={POOL: "p"}), node_pool("p", limits={"cpu": "2"}), web(4)]
    said = run_berth("what-if", "add-nodes", "--like", "a", "-f", "-", stdin=as_list(*objects)).out
    assert "No more of a: nodepool/p is limited to cpu 2." in said


def agent_on(nodes, stated, actual, **spec):
    daemons = stored(workload("DaemonSet", "agent", pod_spec(stated, **spec)), numberReady=1)
    own = [pod(f"agent-{each}", actual, labels={"app": "agent"}, **spec) for each in nodes]
    return [daemons, *(running(it, on, "DaemonSet/agent") for it, on in zip(own, nodes))]


def test_a_daemon_set_counts_as_its_pods_run(buy):
    answer = buy([SMALL], node("a", "1"), *agent_on("a", "100m", "900m"), web(1, "1500m"))
    assert (answer["nodes"], answer["room"]["cpu"]) == (0, 1100)


def test_a_daemon_set_of_every_worker_counts_although_the_type_lacks_its_label(buy):
    agent = agent_on("a", "1", "1", nodeSelector={"cloud": "x"})
    answer = buy([SMALL], node("a", "1", labels={"cloud": "x"}), *agent, web(2))
    assert answer["nodes"] == 2 and "daemonset/default/agent runs on every" in gaps(answer)[0]


def test_doubts_are_said_and_saved(buy, tmp_path):
    saved = tmp_path / "saved.json"
    answer = buy([SMALL | {"zones": ["typo"]}], *FULL, web(2), flags=f"--save {saved}")
    later = run_berth("schedule", "-f", saved, "-o", "json").json
    assert gaps(answer) == gaps(later) and "no node is in the zone typo" in gaps(later)[0]
