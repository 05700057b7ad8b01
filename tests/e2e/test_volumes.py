"""Which volume a claim gets, and what attached volumes mean for preemption."""

import pytest
from manifests import HOST, as_list, ask, by_name, node, placed, pod, running, stored, thing

DRIVER, API = "disks.example.com", "storage.k8s.io/v1"
NODES = [node("alder"), node("birch")]
DISKS = thing(
    "StorageClass", "disks", API, provisioner=DRIVER, volumeBindingMode="WaitForFirstConsumer"
)
MOUNTS = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]


def claim(size="5Gi", mode="ReadWriteOnce", **spec):
    wanted = {"accessModes": [mode], "resources": {"requests": {"storage": size}}}
    return thing(
        "PersistentVolumeClaim", "data", spec=wanted | {"storageClassName": "disks"} | spec
    )


def reserved_volume(name, *hosts, size="10Gi"):
    term = {"matchExpressions": [{"key": HOST, "operator": "In", "values": hosts}]}
    spec = {
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteOnce", "ReadWriteMany"],
        "storageClassName": "disks",
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "claimRef": {"namespace": "default", "name": "data"},
    }
    return stored(thing("PersistentVolume", name, spec=spec), phase="Available")


def test_of_two_reserved_volumes_the_first_by_name_is_taken():
    volumes = reserved_volume("b", "alder"), reserved_volume("a", "birch")
    static = DISKS | {"provisioner": "kubernetes.io/no-provisioner"}
    assert placed(*NODES, static, claim(), *volumes, pod("db", volumes=MOUNTS)) == {"db": "birch"}


def test_a_shared_claim_is_provisioned_if_its_reserved_volume_is_too_small():
    small = reserved_volume("small", "alder", size="1Gi")
    pods = [pod(on, volumes=MOUNTS, nodeSelector={HOST: on}) for on in ("alder", "birch")]
    rows = ask("schedule", *NODES, DISKS, claim(mode="ReadWriteMany"), small, *pods)["pods"]
    assert [(row["node"], "starts" in row) for row in rows] == [("alder", False), ("birch", False)]


def test_a_claim_too_large_to_count_fits_no_capacity():
    driver = thing("CSIDriver", DRIVER, API, spec={"storageCapacity": True})
    room = thing(
        "CSIStorageCapacity", "all", API, storageClassName="disks", nodeTopology={}, capacity="10E"
    )
    cluster = NODES[0], DISKS, driver, room, pod("db", volumes=MOUNTS)
    assert placed(*cluster, claim("9E")) == {"db": "alder"}
    assert placed(*cluster, claim("20E")) == {"db": "unschedulable"}


def test_a_node_is_no_help_if_the_victims_volume_would_then_count_twice():
    bound = stored(claim(volumeName="disk"), phase="Bound")
    bound["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    limit = {"drivers": [{"name": DRIVER, "nodeID": "alder", "allocatable": {"count": 1}}]}
    source = {"attacher": DRIVER, "nodeName": "alder", "source": {"persistentVolumeName": "disk"}}
    rows = ask(
        "schedule",
        *NODES,
        DISKS,
        bound,
        reserved_volume("disk", "alder", "birch"),
        thing("CSINode", "alder", API, spec=limit),
        thing("VolumeAttachment", "disk", API, spec=source),
        running(pod("low", cpu="3", priority=0, volumes=MOUNTS), "alder"),
        running(pod("middle", cpu="3", priority=5), "birch"),
        stored(pod("high", cpu="3", priority=100, volumes=MOUNTS), phase="Pending"),
    )["pods"]
    high = by_name(rows)["high"]
    assert (high["node"], high["victims"]) == ("birch", ["default/middle"])


def named_volume(**changes):
    """A free volume that suits claim(volumeName="disk"), but for the changes."""
    volume = reserved_volume("disk", "alder")
    del volume["spec"]["claimRef"]
    volume["spec"] |= changes
    return volume


def test_a_new_claim_gets_the_volume_that_it_names():
    objects = [*NODES, DISKS, claim(volumeName="disk"), pod("db", volumes=MOUNTS)]
    for changes in ({}, {"claimRef": {"namespace": "default", "name": "data"}}):
        assert placed(*objects, named_volume(**changes)) == {"db": "alder"}


@pytest.mark.parametrize(
    "changes",
    [
        {"claimRef": {"namespace": "default", "name": "other"}},
        {"claimRef": {"namespace": "default", "name": "data", "uid": "of-a-deleted-claim"}},
        {"capacity": {"storage": "1Gi"}},
        {"storageClassName": "other"},
        {"accessModes": ["ReadOnlyMany"]},
        {"volumeMode": "Block"},
    ],
)
def test_a_new_claim_does_not_get_a_named_volume_that_is_taken_or_unfit(changes):
    objects = [*NODES, DISKS, claim(volumeName="disk"), pod("db", volumes=MOUNTS)]
    (db,) = ask("schedule", *objects, named_volume(**changes))["pods"]
    assert db["status"] == "unschedulable"
    assert "pod has unbound immediate PersistentVolumeClaims" in db["message"]


@pytest.mark.parametrize(
    ("wanted", "starts"),
    [
        (claim(volumeName="disk"), True),
        (claim(volumeName="disk", size="1Ti"), False),
        (claim(volumeName="missing"), False),
        (claim(storageClassName=""), False),
    ],
)
def test_a_pod_that_names_its_node_starts_only_if_its_claim_binds(wanted, starts):
    db = pod("db", volumes=MOUNTS, nodeName="alder")
    (row,) = ask("schedule", *NODES, DISKS, wanted, db, named_volume())["pods"]
    assert (row["node"], row.get("starts", True)) == ("alder", starts)


@pytest.mark.parametrize("names_node", [False, True])
def test_with_storage_unchecked_only_a_pod_that_names_its_node_never_binds(
    berth, tmp_path, names_node
):
    (tmp_path / "cluster.json").write_text(as_list(*NODES))
    db = pod("db", volumes=MOUNTS, **({"nodeName": "alder"} if names_node else {}))
    question = ["check", "-", "-f", tmp_path / "cluster.json", "--allow", "volumes", "-o", "json"]
    answer = berth(*question, stdin=as_list(DISKS, claim(), db)).json
    assert answer["ok"] != names_node
    assert ("nodeName skips the scheduler" in answer["workloads"][0]["message"]) == names_node
