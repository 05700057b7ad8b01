"""Each patch that `berth explain` offers, applied by kubectl, gets a whole workload placed."""

import json
import os
import random
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from manifests import HOST, ZONE, as_list, ask, node, pod, pod_spec, running, thing, workload

SEEDS = range(150)
OWN = {"app": "web"}
OWNER = "ReplicaSet/web-abc"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
KINDS = ["Deployment"] * 3 + ["StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicaSet", "Pod"]
STEPS = [
    "request cpu",
    "request memory",
    "request example.com/gpu",
    "in init container",
    "with a limit of",
    "add a toleration",
    "from the nodeSelector",
    "widen the node affinity",
    "drop the required node affinity",
    "raise maxSkew",
    "nodeTaintsPolicy",
    "ScheduleAnyway",
    "make the anti-affinity",
    "make the affinity",
    "give up host port",
    "use the PriorityClass",
    "add kubernetes.io/os",
]


@pytest.fixture(scope="module")
def patched(kubernetes_programs):
    search = os.pathsep.join([os.environ.get("KUBEBUILDER_ASSETS", ""), os.environ["PATH"]])
    kubectl = shutil.which("kubectl", path=search)

    def apply(manifest, patch):
        done = subprocess.run(
            [kubectl, "patch", "--local", "-f", "-", "-o", "json", "-p", json.dumps(patch)],
            input=json.dumps(manifest),
            capture_output=True,
            text=True,
            env=os.environ | {"KUBECONFIG": os.devnull},
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return apply


def random_nodes(dice):
    nodes = []
    for number in range(dice.randint(2, 5)):
        labels = {"disk": dice.choice(["ssd", "hdd"]), "kubernetes.io/os": "linux"}
        if dice.random() < 0.1:
            labels["kubernetes.io/os"] = "windows"
        made = node(f"n{number}", dice.choice("248"), "8Gi", dice.choice("abc"), labels)
        made["status"]["allocatable"]["example.com/gpu"] = dice.choice("24")
        if dice.random() < 0.3:
            key = dice.choice(["team", "team", "spot", "karpenter.sh/disrupted"])
            made["spec"]["taints"] = [{"key": key, "value": "x", "effect": "NoSchedule"}]
        nodes.append(made)
    return nodes


def random_neighbours(dice, nodes):
    for each in nodes:
        name = each["metadata"]["name"]
        if dice.random() < 0.7:
            cpu, labels = dice.choice(["500m", "1", "1500m"]), {"app": "other"}
            yield running(pod(f"other-{name}", cpu, labels=labels), name, "ReplicaSet/other")
        if dice.random() < 0.3:
            yield running(pod(f"agent-{name}", "500m"), name, "DaemonSet/agent")
    if dice.random() < 0.2:
        yield pod("rival", "1")


def random_policies(dice):
    yield thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=100)
    if dice.random() < 0.2:
        hard = {"requests.cpu": dice.choice(["3", "6"])}
        yield thing("ResourceQuota", "team", spec={"hard": hard})
    if dice.random() < 0.3:
        bounds = dice.choice([{"min": {"cpu": "250m"}}, {"maxLimitRequestRatio": {"cpu": "2"}}])
        limits = {"type": "Container", "default": {"cpu": "3"}} | bounds
        yield thing("LimitRange", "bounds", spec={"limits": [limits]})


def random_spec(dice):
    spec = pod_spec(dice.choice(["250m", "500m", "1", "2", "3"]))
    main = spec["containers"][0]
    main["resources"]["limits"] = {"cpu": main["resources"]["requests"]["cpu"]}
    affinity = {}

    def helper(cpu, **more):
        resources = {"requests": {"cpu": cpu}, "limits": {"cpu": cpu}}
        return {"name": "helper", "image": "helper:1", "resources": resources, **more}

    def term(app, key):
        return {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}}

    def spread(key, when="DoNotSchedule"):
        return term("web", key) | {"maxSkew": 1, "whenUnsatisfiable": when}

    def nodes_with(key, value):
        expression = {"key": key, "operator": "In", "values": [value]}
        return {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [expression]}]}}

    traits = [
        lambda: main["resources"]["requests"].update(memory="7Gi"),
        lambda: main["resources"]["limits"].update({"example.com/gpu": "3"}),
        lambda: main.update(ports=[{"containerPort": 80, "hostPort": 8080}]),
        lambda: spec["containers"].append(helper("500m")),
        lambda: spec.update(initContainers=[helper("6") | {"name": "setup"}]),
        lambda: spec.update(
            initContainers=[helper("1", restartPolicy="Always") | {"name": "mesh"}]
        ),
        lambda: spec.update(nodeSelector={"disk": dice.choice(["ssd", "nvme"])}),
        lambda: spec.update(tolerations=[{"key": "spot", "operator": "Exists"}]),
        lambda: spec.update(os={"name": "linux"}),
        lambda: spec.update(topologySpreadConstraints=[spread(ZONE)]),
        lambda: spec.update(
            topologySpreadConstraints=[spread(HOST), spread(HOST, "ScheduleAnyway")]
        ),
        lambda: spec.update(topologySpreadConstraints=[spread("rack") | {"minDomains": 2}]),
        lambda: affinity.update(nodeAffinity=nodes_with(ZONE, "a")),
        lambda: affinity.update(nodeAffinity=nodes_with("rack", "a")),
        lambda: affinity.update(
            podAntiAffinity={REQUIRED: [term("web", dice.choice([HOST, ZONE]))]}
        ),
        lambda: affinity.update(podAffinity={REQUIRED: [term(dice.choice(["other", "db"]), HOST)]}),
    ]
    for trait in dice.sample(traits, dice.randint(1, 2)):
        trait()
    return spec | {"affinity": affinity}


def manifest_of(kind, spec, replicas):
    if kind == "Pod":
        return thing("Pod", "web", labels=OWN, spec=spec)
    if kind == "CronJob":
        job = {"spec": manifest_of("Job", spec, replicas)["spec"]}
        return thing(kind, "web", "batch/v1", spec={"schedule": "@daily", "jobTemplate": job})
    if kind == "Job":
        spec = spec | {"restartPolicy": "Never"}
    counts = {"Job": {"parallelism": replicas}, "DaemonSet": {}}
    return workload(kind, "web", spec, **counts.get(kind, {"replicas": replicas}))


def random_case(seed):
    """A cluster and a manifest. Some of the workload's replicas may be running."""
    dice = random.Random(seed)
    nodes = random_nodes(dice)
    cluster = [*nodes, *random_policies(dice), *random_neighbours(dice, nodes)]
    kind, spec, replicas = dice.choice(KINDS), random_spec(dice), dice.randint(2, 6)
    if kind in ("Deployment", "StatefulSet") and dice.random() < 0.5:
        owner = OWNER if kind == "Deployment" else "StatefulSet/web"
        first = ask("schedule", *cluster, manifest_of(kind, spec, replicas - 1))["pods"]
        cluster += [
            running(thing("Pod", each["name"], labels=OWN, spec=spec), each["node"], owner)
            for each in first
            if each["name"].startswith("web") and each["node"]
        ]
    return cluster, manifest_of(kind, spec, replicas)


def pending_replicas(cluster, deployment):
    """Those that it lacks, as the cluster would hold them."""
    have = sum(each["metadata"]["name"].startswith("web") for each in cluster)
    spec, labels = deployment["spec"]["template"]["spec"], OWN | {"pod-template-hash": "abc"}
    for number in range(have, deployment["spec"]["replicas"]):
        made = running(thing("Pod", f"web-abc-{number}", labels=labels, spec=spec), "", OWNER)
        yield made | {"spec": spec, "status": {"phase": "Pending"}}


def faults(cluster, manifest):
    """What `berth schedule` shows to be wrong with the workload."""
    pods = ask("schedule", *cluster, manifest)["pods"]
    own = [each for each in pods if each["name"].startswith("web")]
    found = [each["message"] for each in own if each["message"] or not each["node"]]
    found += [
        f"{victim} is preempted"
        for each in pods
        for victim in each["victims"]
        if re.match("default/(web|agent)", victim)
    ]
    wanted = manifest["spec"].get("replicas", manifest["spec"].get("parallelism", len(own) or 1))
    return found + ["not every replica is new"] * (len(own) != wanted)


def test_each_patch_places_the_whole_workload_and_preempts_nothing_of_its_own(patched):
    def check(seed):
        cluster, manifest = random_case(seed)
        question = f"explain {manifest['kind'].lower()}/web"
        if manifest["kind"] == "DaemonSet" and "not every" in "".join(faults(cluster, manifest)):
            return []
        is_pods_alone = manifest["kind"] == "Deployment" and seed % 3 == 0
        given = list(pending_replicas(cluster, manifest)) if is_pods_alone else [manifest]
        answer = ask(question, *cluster, *given)
        fixes = [each for each in answer["fixes"] if "patch" in each]
        # Only beside the old version does every change show that the running pods are outdated.
        if manifest["kind"] in ("Deployment", "StatefulSet"):
            cluster.append(manifest)
        for fix in fixes:
            assert faults(cluster, patched(manifest, fix["patch"])) == [], (seed, fix)
        return [(manifest["kind"], each["description"]) for each in fixes]

    with ThreadPoolExecutor(2) as pool:
        tried = [each for found in pool.map(check, SEEDS) for each in found]
    assert {kind for kind, _ in tried} == set(KINDS)
    assert [step for step in STEPS if not any(step in text for _, text in tried)] == []


def test_that_check_fails_a_patch_that_suits_one_replica_or_preempts_a_daemon(patched):
    agent = running(pod("agent", "1"), "n0", "DaemonSet/agent")
    cluster = [node("n0"), agent, *random_policies(random.Random(0))]
    manifest = workload("Deployment", "web", pod_spec("2"), replicas=2)

    def with_spec(**spec):
        return faults(cluster, patched(manifest, {"spec": {"template": {"spec": spec}}}))

    def asking(cpu):
        return with_spec(containers=[{"name": "main", "resources": {"requests": {"cpu": cpu}}}])

    assert asking("1500m") == [] and "Insufficient cpu" in asking("1501m")[0]
    assert with_spec(priorityClassName="high") == ["default/agent is preempted"]


def only_patch(patched, manifest, *cluster):
    (fix,) = ask("explain deploy/web", *cluster, manifest)["fixes"]
    return patched(manifest, fix["patch"])["spec"]["template"]["spec"]


def test_a_list_that_is_replaced_keeps_what_it_had(patched):
    own = [
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute"}
        | {"tolerationSeconds": 20},
        {"key": "spot", "value": "yes"},
    ]
    taint = {"key": "team", "value": "a", "effect": "NoSchedule"}
    sandbox = thing("RuntimeClass", "sandbox", "node.k8s.io/v1", handler="runsc")
    sandbox["scheduling"] = {"tolerations": [{"key": "sandbox", "operator": "Exists"}]}
    web = workload("Deployment", "web", pod_spec(tolerations=own, runtimeClassName="sandbox"))
    after = only_patch(patched, web, node("n0", taints=[taint]), sandbox)
    assert after["tolerations"] == [*own, taint]


def test_a_term_that_becomes_preferred_keeps_its_label_keys_and_its_neighbours(patched):
    term = {"topologyKey": HOST, "labelSelector": {}, "matchLabelKeys": ["pod-template-hash"]}
    other = {"weight": 5, "podAffinityTerm": {"topologyKey": ZONE, "namespaces": ["a"]}}
    spec = pod_spec(affinity={"podAntiAffinity": {REQUIRED: [term], PREFERRED: [other]}})
    after = only_patch(patched, workload("Deployment", "web", spec, replicas=2), node("n0"))
    assert after["affinity"] == {
        "podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term}, other]}
    }


def test_the_page_has_each_patch_as_a_command_on_one_line(berth):
    objects = [node("n0"), workload("Deployment", "web", pod_spec("3"), replicas=2)]
    out = berth("explain", "deploy/web", "-f", "-", stdin=as_list(*objects)).out
    (line,) = [each for each in out.splitlines() if "kubectl" in each]
    *words, patch = shlex.split(line)
    assert words == ["kubectl", "patch", "deployment", "web", "-n", "default", "-p"]
    assert json.loads(patch) == ask("explain deploy/web", *objects)["fixes"][0]["patch"]
