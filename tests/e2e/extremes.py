"""A seeded generator of extreme objects. Which of them are valid is the API server's to say.

Most are a rich specimen with one value changed. The others are bulky: one list or map is as long
as an object's size allows.
"""

import copy
import random
import re

from kube_calls import node, pod

HOST = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# The node on which the pods run, or for which they wait.
WILD = "wild"

NUMBERS = [0, -1, 2**31 - 1, -(2**31), 2**31, 2**63 - 1, -(2**63)]
QUANTITIES = ["0", "-1", "1n", "8Ei", "100E", "-100E", "1e40", "9223372036854775807"]
TIMES = ["0001-01-01T00:00:01Z", "0000-01-01T00:00:00+01:00", "9999-12-31T23:59:59-01:00"]
SHARES = ["0%", "100%", "2147483648%", "99999999999999999999%", "-1%", -1, 2**31 - 1]
WORDS = ["", "Unheard", "a" * 63, "-1", "Gt", "\u202e\x1b[2J"]
NOW = "2025-03-04T10:06:30Z"


def expression(key="tier", operator="In"):
    return {"key": key, "operator": operator, "values": ["a"]}


def selector():
    return {"matchLabels": {"app": "odd"}, "matchExpressions": [expression()]}


def amounts():
    return {"cpu": "1m", "memory": "1Mi"}


def claim_spec():
    return {
        "accessModes": ["ReadWriteOnce"],
        "volumeMode": "Filesystem",
        "storageClassName": "odd",
        "selector": selector(),
        "resources": {"requests": {"storage": "1Gi"}},
    }


def pod_spec():
    term = {
        "topologyKey": HOST,
        "labelSelector": selector(),
        "namespaces": ["default"],
        "namespaceSelector": selector(),
        "matchLabelKeys": ["rev"],
    }
    node_term = {
        "matchExpressions": [expression("absent", "NotIn")],
        "matchFields": [expression("metadata.name", "NotIn")],
    }
    preferring = {PREFERRED: [{"weight": 1, "podAffinityTerm": term}]}
    container = {"name": "main", "image": "app:1", "ports": [{"containerPort": 80}]}
    return {
        "nodeSelector": {HOST: WILD},
        "terminationGracePeriodSeconds": 30,
        "resources": {"requests": {"cpu": "5m", "memory": "5Mi"}},
        "initContainers": [
            {"name": "side", "image": "app", "restartPolicy": "Always"}
            | {"resources": {"limits": amounts() | {"example.com/slot": "1"}}}
        ],
        "containers": [
            container
            | {"resources": {"requests": {"ephemeral-storage": "1Mi"}, "limits": amounts()}}
        ],
        "tolerations": [{"key": "a", "operator": "Equal", "value": "b", "effect": "NoSchedule"}],
        "affinity": {
            "nodeAffinity": {
                REQUIRED: {"nodeSelectorTerms": [node_term]},
                PREFERRED: [{"weight": 1, "preference": node_term}],
            },
            "podAffinity": preferring,
            "podAntiAffinity": {REQUIRED: [term]},
        },
        "topologySpreadConstraints": [
            {"maxSkew": 1, "minDomains": 1, "topologyKey": HOST, "labelSelector": selector()}
            | {"whenUnsatisfiable": "DoNotSchedule", "nodeTaintsPolicy": "Honor"}
        ],
        "volumes": [{"name": "lun", "cinder": {"volumeID": "lun"}}],
    }


def pod_status():
    resized = {"name": "main", "image": "app:1", "imageID": "", "ready": True, "restartCount": 0}
    rejection = "Node didn't have enough resource: cpu, requested: 1, used: 1, capacity: 1"
    return {
        "phase": "Running",
        "qosClass": "Burstable",
        "startTime": NOW,
        "message": rejection,
        "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": NOW}],
        "containerStatuses": [
            resized | {"allocatedResources": amounts(), "resources": {"requests": amounts()}}
        ],
    }


def specimens():
    labels = {"app": "odd", "tier": "a", "rev": "1"}
    simple = {"metadata": {"labels": labels}, "spec": pod("", nodeSelector={HOST: WILD})["spec"]}
    rolling = {"rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}}
    owning = {"replicas": 1, "selector": selector(), "template": simple}
    job = {"template": simple | {"spec": simple["spec"] | {"restartPolicy": "Never"}}}
    ephemeral = {"name": "tmp", "ephemeral": {"volumeClaimTemplate": {"spec": claim_spec()}}}
    bounds = {"min": amounts(), "max": {"cpu": "8"}, "maxLimitRequestRatio": {"cpu": "2"}}
    reach = {"nodeSelectorTerms": [{"matchExpressions": [expression()]}]}
    found = [
        ("Pod", {"spec": pod_spec()}),
        ("Pod", {"spec": pod_spec() | {"nodeName": WILD}, "status": pod_status()}),
        ("Pod", {"spec": simple["spec"] | {"volumes": [ephemeral]}}),
        ("Deployment", {"spec": owning | {"strategy": rolling}}),
        ("ReplicaSet", {"spec": owning}),
        ("DaemonSet", {"spec": {"selector": selector(), "template": simple}}),
        ("ReplicationController", {"spec": owning | {"selector": labels}}),
        ("Job", {"spec": job | {"parallelism": 1, "completions": 2}, "status": {"succeeded": 1}}),
        ("CronJob", {"spec": {"schedule": "@daily", "jobTemplate": {"spec": job}}}),
        # The API server checks next to nothing of these two templates.
        (
            "StatefulSet",
            {
                "spec": owning
                | {"template": simple | {"spec": pod_spec()}, "ordinals": {"start": 1}}
                | {"volumeClaimTemplates": [{"metadata": {"name": "d"}, "spec": claim_spec()}]}
            },
        ),
        (
            "PodDisruptionBudget",
            {
                "spec": {"selector": selector(), "minAvailable": "50%"},
                "status": {"disruptionsAllowed": 1, "disruptedPods": {"a": NOW}},
            },
        ),
        ("PersistentVolumeClaim", {"spec": claim_spec(), "status": {"phase": "Pending"}}),
        (
            "PersistentVolume",
            {
                "spec": {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
                | {"gcePersistentDisk": {"pdName": "a"}, "nodeAffinity": {"required": reach}},
                "status": {"phase": "Available"},
            },
        ),
        (
            "StorageClass",
            {"provisioner": "example.com/odd", "volumeBindingMode": "WaitForFirstConsumer"}
            | {"allowedTopologies": [{"matchLabelExpressions": [{"key": "a", "values": ["b"]}]}]},
        ),
        (
            "CSIStorageCapacity",
            {"storageClassName": "odd", "nodeTopology": selector()}
            | {"capacity": "1Gi", "maximumVolumeSize": "1Gi"},
        ),
        (
            "CSINode",
            {"spec": {"drivers": [{"name": "a", "nodeID": "a", "allocatable": {"count": 1}}]}},
        ),
        (
            "Node",
            {
                "spec": {"taints": [{"key": "a", "value": "b", "effect": "NoExecute"}]},
                "status": {"capacity": amounts(), "allocatable": amounts() | {"pods": "1"}}
                | {"images": [{"names": ["app:1"], "sizeBytes": 1}]}
                | {"conditions": [{"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}]},
            },
        ),
        ("RuntimeClass", {"handler": "odd", "overhead": {"podFixed": amounts()}}),
        ("PriorityClass", {"value": 1, "preemptionPolicy": "Never"}),
        # Last, as they would turn the others away.
        (
            "LimitRange",
            {"spec": {"limits": [{"type": "Container", "default": amounts()} | bounds]}},
        ),
        (
            "ResourceQuota",
            {
                "spec": {"hard": amounts()}
                | {
                    "scopeSelector": {
                        "matchExpressions": [
                            {"scopeName": "PriorityClass", "operator": "In", "values": ["a"]}
                        ]
                    }
                },
                "status": {"used": amounts()},
            },
        ),
    ]
    return [{"kind": kind, "metadata": {"labels": labels}, **fields} for kind, fields in found]


def extremes_for(value):
    if isinstance(value, dict):
        return [{}]
    if isinstance(value, list):
        return [[], [{}], value * 2]
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int):
        return NUMBERS
    if value == NOW:
        return TIMES
    if value.endswith("%"):
        return SHARES
    return QUANTITIES if re.fullmatch(r"\d+(m|Mi|Gi)?", value) else WORDS


def changed(value):
    """Each copy of it with one thing, at any depth, made extreme or left out."""
    yield from extremes_for(value)
    if isinstance(value, dict):
        for key, inner in value.items():
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: each} for each in changed(inner))
    elif isinstance(value, list):
        yield from ([each, *value[1:]] for each in changed(value[0]))


def odd_objects(seed, share):
    """About that share of all the variants, each with a name of its own."""
    rng = random.Random(seed)
    for which, specimen in enumerate(specimens()):
        fields = {k: v for k, v in specimen.items() if k not in ("kind", "metadata")}
        for number, variant in enumerate([fields, *changed(fields)]):
            if number == 0 or rng.random() < share:
                metadata = specimen["metadata"] | {"name": f"odd-{which}-{number}"}
                yield copy.deepcopy({"kind": specimen["kind"], "metadata": metadata, **variant})


def bulky_objects(seed, size):
    """Pods of each kind of bulk, one waiting and one running, and a node."""
    rng = random.Random(seed)
    words = [f"w{number}" for number in rng.sample(range(10 * size), size)]

    def terms(make):
        return [{"topologyKey": HOST, "labelSelector": {}} | make(word) for word in words]

    def about(word, operator="In"):
        return {"labelSelector": {"matchExpressions": [expression(word, operator)]}}

    def asking(names):
        return {"image": "app", "resources": {"limits": {f"a.io/{name}": "1" for name in names}}}

    weighted = [
        {"weight": rng.randint(1, 100), "podAffinityTerm": term}
        for term in terms(lambda word: about(word, "NotIn") | {"namespaceSelector": {}})
    ]
    many_values = {"matchExpressions": [{"key": "a", "operator": "In", "values": words}]}
    spread = {"maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}
    one_term = terms(lambda _: {})[0]
    anti_affinities = [
        {REQUIRED: terms(about)},
        {REQUIRED: terms(lambda word: {"topologyKey": word})},
        {PREFERRED: weighted},
        {REQUIRED: [one_term | {"namespaces": words, "labelSelector": many_values}]},
        {REQUIRED: [one_term | {"labelSelector": {"matchLabels": dict.fromkeys(words, "a")}}]},
    ]
    specs = [
        *({"affinity": {"podAntiAffinity": each}} for each in anti_affinities),
        {"affinity": {"podAffinity": {REQUIRED: terms(about)}}},
        {"containers": [{"name": "main"} | asking(words)]},
        {"initContainers": [{"name": word} | asking([word]) for word in words]},
        {"nodeSelector": dict.fromkeys(words, "a")},
        {"tolerations": [{"key": word, "operator": "Exists"} for word in words]},
        {"topologySpreadConstraints": [spread | {"topologyKey": word} for word in words]},
        {"volumes": [{"name": word, "cinder": {"volumeID": word}} for word in words]},
    ]
    for number, spec in enumerate(specs):
        for state, place in (("waiting", {}), ("running", {"nodeName": WILD})):
            made = pod(f"bulky-{number}-{state}", nodeSelector={HOST: WILD}, **place)
            yield made | {"spec": made["spec"] | spec}
    yield pod("bulky-labels", labels=dict.fromkeys(words, "a"), nodeName=WILD)
    rich = node("bulky")
    rich["status"]["allocatable"] |= {f"b.io/{word}": "1" for word in words}
    yield rich
