"""Scenario families about claims: persistent volumes and dynamic resource allocation."""

from __future__ import annotations

from scenario_kit import HOST, REGION, ZONE, ZONES, Obj, Scenario, labels_of, name_of, requirement

STORAGE = "storage.k8s.io/v1"
RESOURCE = "resource.k8s.io/v1"
CSI = "csi.example.com"
DRIVER = "gpu.example.com"
RWO = "ReadWriteOnce"
BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"


def mount(pod: Obj, claim_name: str) -> None:
    mounted = pod["spec"].setdefault("volumes", [])
    mounted.append({"name": f"v{len(mounted)}", "persistentVolumeClaim": {"claimName": claim_name}})


def claim(s: Scenario, name: str, storage_class: str, size: str = "10Gi", mode: str = RWO) -> Obj:
    return s.add(
        "v1",
        "PersistentVolumeClaim",
        name,
        s.namespace,
        spec={
            "accessModes": [mode],
            "storageClassName": storage_class,
            "resources": {"requests": {"storage": size}},
        },
    )


def volume(s: Scenario, name: str, storage_class: str, size: str = "10Gi", mode: str = RWO) -> Obj:
    return s.add(
        "v1",
        "PersistentVolume",
        name,
        status={"phase": "Available"},
        spec={
            "accessModes": [mode],
            "storageClassName": storage_class,
            "capacity": {"storage": size},
            "csi": {"driver": CSI, "volumeHandle": name},
        },
    )


def bound_pair(s: Scenario, name: str, mode: str = RWO) -> tuple[Obj, Obj]:
    pvc, pv = claim(s, name, "", mode=mode), volume(s, f"pv-{name}", "", mode=mode)
    pvc["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    pvc["spec"]["volumeName"] = name_of(pv)
    pvc["status"], pv["status"] = {"phase": "Bound"}, {"phase": "Bound"}
    reserve(pv, pvc)
    return pvc, pv


def reserve(pv: Obj, pvc: Obj) -> None:
    pv["spec"]["claimRef"] = {
        "kind": pvc["kind"],
        "name": name_of(pvc),
        "uid": "",
        "namespace": pvc["metadata"]["namespace"],
    }


def pin(pv: Obj, *alternatives: Obj) -> None:
    terms = [{"matchExpressions": [expression]} for expression in alternatives]
    pv["spec"]["nodeAffinity"] = {"required": {"nodeSelectorTerms": terms}}


def late_class(s: Scenario, name: str, provisioner: str) -> Obj:
    return s.add(
        STORAGE,
        "StorageClass",
        name,
        provisioner=provisioner,
        volumeBindingMode="WaitForFirstConsumer",
    )


def bound_volumes(s: Scenario) -> None:
    for i in range(s.pick(1, 1, 2)):
        options = [
            requirement(ZONE, "In", *s.several(ZONES, 2)),
            requirement("disk", "Exists"),
            requirement(HOST, "In", *map(name_of, s.several(s.nodes, 3))),
        ]
        pin(bound_pair(s, f"data{i}")[1], *s.several(options, 2))
        mount(s.pod, f"data{i}")


def zone_labels(s: Scenario) -> None:
    labels = labels_of(bound_pair(s, "zonal")[1])
    labels[s.pick(ZONE, ZONE, BETA_ZONE)] = "__".join(s.several(ZONES, 2))
    if s.chance(0.35):
        labels[REGION] = s.pick("east", "west")
    for node in s.some(s.nodes, 0.2):
        labels_of(node)[BETA_ZONE] = labels_of(node).pop(ZONE, "zone-a")
    mount(s.pod, "zonal")


def static_volumes(s: Scenario) -> None:
    late_class(s, "local", "kubernetes.io/no-provisioner")
    claims = [
        claim(s, f"scratch{i}", "local", size)
        for i, size in enumerate(s.several(("10Gi", "5Gi"), 2))
    ]
    for pvc in claims:
        mount(s.pod, name_of(pvc))
    if len(claims) == 1 and s.chance(0.4):  # With two claims, a tie between volumes would decide.
        claims[0]["spec"]["selector"] = {"matchLabels": {"speed": "fast"}}
    for i in range(s.rng.randint(1, min(16, 3 * len(s.nodes)))):
        size = s.pick("5Gi", "10G", "10Gi", "10Gi", "20Gi")
        pv = volume(s, f"local{i}", "local", size)
        pin(pv, requirement(HOST, "In", name_of(s.pick(*s.nodes))))
        labels_of(pv)["speed"] = s.pick("fast", "fast", "slow")
        if s.chance(0.3):
            pv["spec"] |= s.pick(
                {"accessModes": ["ReadOnlyMany"]},
                {"accessModes": [RWO, "ReadWriteMany"]},
                {"volumeMode": "Block"},
                {"storageClassName": "other"},
                {"claimRef": {"namespace": "team-b", "name": "taken", "uid": "0"}},
            )
        elif s.chance(0.1):
            pv["status"]["phase"] = "Released"
        elif i == 0 and s.chance(0.3):
            reserve(pv, claims[0])


def provisioned_volumes(s: Scenario) -> None:
    storage_class, pvc = late_class(s, "dynamic", CSI), claim(s, "fresh", "dynamic")
    mount(s.pod, "fresh")
    if s.chance(0.6):
        storage_class["allowedTopologies"] = [
            {"matchLabelExpressions": [{"key": ZONE, "values": s.several(ZONES, 2)}]}
        ]
    if s.chance(0.15):
        pvc["metadata"]["annotations"] = {
            "volume.kubernetes.io/selected-node": name_of(s.pick(*s.nodes))
        }
    if s.chance(0.25):
        pin(volume(s, "spare", "dynamic"), requirement(ZONE, "In", s.pick(*ZONES)))
    if s.chance(0.5):
        s.add(STORAGE, "CSIDriver", CSI, spec={"storageCapacity": s.chance(0.85)})
        for zone in s.some(ZONES, 0.8):
            sizes = s.several(("capacity", "maximumVolumeSize"), 2)
            s.add(
                STORAGE,
                "CSIStorageCapacity",
                zone,
                "default",
                storageClassName="dynamic",
                nodeTopology={"matchLabels": {ZONE: zone}},
                **{field: s.pick("10G", "10Gi", "1Ti") for field in sizes},
            )


def attach_limits(s: Scenario) -> None:
    mine = [f"disk{i}" for i in range(s.pick(1, 1, 2))]
    for name in mine:
        bound_pair(s, name, "ReadWriteMany")
        mount(s.pod, name)
    if s.chance(0.3):
        late_class(s, "counted", CSI)
        mine.append(name_of(claim(s, "unborn", "counted")))
        mount(s.pod, "unborn")
    slacks = s.pick((-1,), (-1, -1, 0, 0, 1), (-1, 0, 0))
    for node in s.nodes:
        attached = s.pick(0, 1, 1, 2) if len(s.nodes) < 8 else s.pick(0, 1)
        for i in range(attached):
            name = f"{name_of(node)}-{i}"
            if i == 0 and s.chance(0.25):
                mount(s.bind(node, s.namespace), "disk0")  # A shared volume counts once.
                continue
            pv = bound_pair(s, name)[1]
            if s.chance(0.75):
                mount(s.bind(node, s.namespace), name)
            else:
                s.add(
                    STORAGE,
                    "VolumeAttachment",
                    name,
                    spec={
                        "attacher": CSI,
                        "nodeName": name_of(node),
                        "source": {"persistentVolumeName": name_of(pv)},
                    },
                )
        driver: Obj = {"name": CSI, "nodeID": name_of(node)}
        if s.chance(0.93):
            driver["allocatable"] = {"count": attached + len(mine) + s.pick(*slacks)}
        if s.chance(0.93):
            s.add(STORAGE, "CSINode", name_of(node), spec={"drivers": [driver]})


def exclusive_volumes(s: Scenario) -> None:
    if s.chance(0.3):
        for pod in [s.pod, *(s.bind(node) for node in s.some(s.nodes, 0.7))]:
            pod["spec"].setdefault("volumes", []).append(
                {
                    "name": "lun",
                    "iscsi": {
                        "targetPortal": "10.0.0.9",
                        "iqn": f"iqn.2001-04.com.example:{s.pick(1, 1, 1, 2)}",
                        "lun": 0,
                        "readOnly": s.chance(0.4),
                    },
                }
            )
        return
    bound_pair(s, "solo", s.pick("ReadWriteOncePod", "ReadWriteOncePod", "ReadWriteOncePod", RWO))
    mount(s.pod, "solo")
    holder = s.bind(s.pick(*s.nodes), s.namespace if s.chance(0.85) else "team-b")
    mount(holder, "solo")
    if s.chance(0.15):
        holder["status"]["phase"] = "Succeeded"
    if s.chance(0.4):
        s.pod["spec"]["priorityClassName"] = "high"


def broken_claims(s: Scenario) -> None:
    flaw = s.pick(
        "missing",
        "immediate",
        "no class",
        "deleted",
        "lost",
        "no volume",
        "half bound",
        "ephemeral",
    )
    if flaw == "ephemeral":
        late_class(s, "temporary", CSI)
        pvc = claim(s, f"{name_of(s.pod)}-tmp", "temporary")
        s.pod["spec"].setdefault("volumes", []).append(
            {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": pvc["spec"]}}}
        )
        pvc["metadata"]["ownerReferences"] = [
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "name": name_of(s.pod),
                "uid": "",
                "controller": True,
            }
        ]
        if s.chance(0.5):
            s.others.remove(pvc)
        return
    mount(s.pod, "broken")
    if flaw == "immediate":
        s.add(STORAGE, "StorageClass", "eager", provisioner=CSI)
        claim(s, "broken", "eager")
    elif flaw == "no class":
        claim(s, "broken", "")
    elif flaw != "missing":
        pvc, pv = bound_pair(s, "broken")
        if flaw == "deleted":
            s.terminate(pvc)
        elif flaw == "half bound":
            del pvc["metadata"]["annotations"]
        else:
            s.others.remove(pv)
            pvc["status"]["phase"] = "Lost" if flaw == "lost" else "Bound"


def volumes(s: Scenario) -> None:
    shapes = (
        bound_volumes,
        static_volumes,
        attach_limits,
        zone_labels,
        provisioned_volumes,
        exclusive_volumes,
        broken_claims,
    )
    first = s.variant(*shapes, static_volumes, attach_limits)
    # So that a missing claim is told apart from an input that leaves storage out altogether.
    s.add(STORAGE, "StorageClass", "unused", provisioner=CSI)
    first(s)
    if s.chance(0.25):
        s.pick(*(shape for shape in shapes[:5] if shape is not first))(s)


def device_selector(s: Scenario) -> Obj:
    attributes, capacity = (f'device.{field}["{DRIVER}"]' for field in ("attributes", "capacity"))
    return {
        "cel": {
            "expression": s.pick(
                f'{attributes}.model == "{s.pick("small", "large")}"',
                f'{attributes}.model in ["large", "huge"] || {attributes}.numa == 0',
                f"{attributes}.numa > 0 && !{attributes}.shared",
                f'has({attributes}.link) && {attributes}.link.startsWith("fast")',
                f'{attributes}.firmware.isGreaterThan(semver("1.9.0"))',
                f'{capacity}.memory.compareTo(quantity("{s.pick("16Gi", "40Gi")}")) >= 0',
            )
        }
    }


def publish_devices(s: Scenario, pool: str, reach: Obj, count: int) -> None:
    devices = []
    for i in range(count):
        attributes = {
            "model": {"string": s.pick("small", "large")},
            "numa": {"int": s.pick(0, 1)},
            "shared": {"bool": s.chance(0.2)},
            "firmware": {"version": s.pick("1.2.0", "1.10.0")},
            **({"link": {"string": s.pick("fast-4", "slow")}} if s.chance(0.7) else {}),
        }
        devices.append(
            {
                "name": f"gpu{i}",
                "attributes": attributes,
                "capacity": {"memory": {"value": s.pick("16G", "16Gi", "80Gi")}},
            }
        )
    s.add(
        RESOURCE,
        "ResourceSlice",
        pool,
        spec={
            "driver": DRIVER,
            "pool": {"name": pool, "generation": 1, "resourceSliceCount": 1},
            "devices": devices,
            **reach,
        },
    )


def allocated_claim(s: Scenario, name: str, node: Obj) -> None:
    result = {"request": "r0", "driver": DRIVER, "pool": name_of(node), "device": "gpu0"}
    here = {"matchFields": [requirement("metadata.name", "In", name_of(node))]}
    holder = s.bind(node, s.namespace)
    holder["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": name}]
    s.add(
        RESOURCE,
        "ResourceClaim",
        name,
        s.namespace,
        spec={"devices": {"requests": [{"name": "r0", "exactly": {"deviceClassName": "gpu"}}]}},
        status={
            "allocation": {
                "devices": {"results": [result]},
                "nodeSelector": {"nodeSelectorTerms": [here]},
            },
            "reservedFor": [{"resource": "pods", "name": name_of(holder), "uid": ""}],
        },
    )


def dra(s: Scenario) -> None:
    shape = s.variant(
        "count",
        "select",
        "all",
        "match",
        "alternatives",
        "select",
        "two claims",
        "shared",
        "count",
        "broken",
    )
    s.add(
        RESOURCE,
        "DeviceClass",
        "gpu",
        spec={"selectors": [{"cel": {"expression": f'device.driver == "{DRIVER}"'}}]},
    )
    equipped = s.some(s.nodes, 0.8) or s.nodes[:1]
    for node in equipped:
        publish_devices(s, name_of(node), {"nodeName": name_of(node)}, s.pick(1, 2, 2, 3, 4))
        if s.chance(0.35) or shape == "shared" and node is equipped[0]:
            allocated_claim(s, f"held-{name_of(node)}", node)
    if s.chance(0.2):
        zone = {"matchExpressions": [requirement(ZONE, "In", s.pick(*ZONES))]}
        publish_devices(
            s,
            "fabric",
            s.pick({"allNodes": True}, {"nodeSelector": {"nodeSelectorTerms": [zone]}}),
            1,
        )

    def request(counts: tuple[int, ...], selective: float) -> Obj:
        selectors = [device_selector(s)] if s.chance(selective) else []
        return {"deviceClassName": "gpu", "count": s.pick(*counts), "selectors": selectors}

    names = ["want0", "want1"] if shape == "two claims" else ["want0"]
    for name in names:
        exactly = request((1, 2, 3, 4), 0) if shape == "count" else request((1, 1, 2), 0.8)
        devices: Obj = {"requests": [{"name": "r0", "exactly": exactly}]}
        if shape == "all":
            del exactly["count"]
            exactly["allocationMode"] = "All"
        elif shape == "match":
            devices["requests"].append({"name": "r1", "exactly": request((1,), 0.3)})
            devices["constraints"] = [{"matchAttribute": f"{DRIVER}/{s.pick('numa', 'link')}"}]
        elif shape == "alternatives":
            devices["requests"] = [
                {
                    "name": "r0",
                    "firstAvailable": [
                        {"name": f"try{i}", **request((1, 2, 3), 0.8)} for i in range(2)
                    ],
                }
            ]
        elif shape == "broken":
            exactly["deviceClassName"] = "absent"
        s.add(RESOURCE, "ResourceClaim", name, s.namespace, spec={"devices": devices})
    if shape == "shared":
        names.insert(0, f"held-{name_of(equipped[0])}")
        names = names[: s.pick(1, 2)]
    s.pod["spec"]["resourceClaims"] = [{"name": n, "resourceClaimName": n} for n in names]
    if s.chance(0.2):
        s.pod["spec"]["priorityClassName"] = "high"
