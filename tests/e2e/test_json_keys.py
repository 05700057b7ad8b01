"""docs/json.md has every key of every JSON answer, under the command that prints it, and no other.

Answers show where a key stands. The sources of the writers show the keys that no answer here has.
"""

import json
import re
from collections import defaultdict
from fnmatch import fnmatch

import gpu_manifests as gpu
import group_manifests as group
import pytest
from conftest import BERTH, ROOT, run_berth
from manifests import (
    HOST,
    as_list,
    node,
    over_zones,
    pod,
    pod_spec,
    running,
    stored,
    thing,
    workload,
)
from placement_calls import Api, new_uuid
from servers import BerthPlacement

PAGE = ROOT / "docs/json.md"
LINK = re.compile(r"\[([^]]+)\]\(#")

TEXTS = {"text": ".*", "pod": "[^/]+/[^/]+", "reference": "([^/]+/){1,2}[^/]+|"}
SCALARS = {"integer": [int], "number": [int, float], "boolean": [bool]}


def read_page():
    """For each heading, the type of each key. The type of the key "" names the shared keys."""
    sections = {}
    for heading, text in re.findall(r"^##+ (.*)\n((?:(?!##).*\n)*)", PAGE.read_text(), re.M):
        rows = sections[heading] = {}
        if shared := re.search(r"^Shared keys: [^.]*", text, re.M):
            rows[""] = shared[0]
        for cell, kinds in re.findall(r"^\| (`.*?) \| (.*?) \|", text, re.M):
            keys, types = re.findall("`(.*?)`", cell), kinds.split(", ")
            rows |= zip(keys, types * len(keys) if len(types) == 1 else types, strict=True)
    return sections


SECTIONS = read_page()
COMMANDS = [heading for heading in SECTIONS if heading.islower()]


def documented(heading, prefix=""):
    """Each path under the heading, shared shapes included: (its type, its heading, its key)."""
    paths = {}
    for key, kind in SECTIONS[heading].items():
        inner = prefix
        if key:
            paths[prefix + key] = (kind, heading, key)
            inner += key + ("[]." if kind.startswith("list") else ".")
        for shape in LINK.findall(kind):
            paths |= documented(shape, inner)
    return paths


def paths_in(value, known, path=""):
    """The keys of a map are data, and a Kubernetes object is not berth's to document."""
    kind = known[path][0] if path in known else ""
    if kind.endswith("Kubernetes"):
        return
    if isinstance(value, list):
        for item in value:
            yield from paths_in(item, known, path + "[]")
    elif isinstance(value, dict):
        is_map = kind.startswith(("map", "amounts"))
        for key, inner in value.items():
            child = f"{path}.{'*' if is_map else key}".lstrip(".")
            if not is_map:
                yield child, inner
            yield from paths_in(inner, known, child)


def has_type(value, kind):
    if value is None:
        return kind.endswith("?")
    if kind.startswith("list"):
        item = kind.partition(" of ")[2] or "object"
        return type(value) is list and all(has_type(each, item) for each in value)
    kind = kind.rstrip("?")
    if kind in TEXTS:
        return type(value) is str and re.fullmatch(TEXTS[kind], value, re.S) is not None
    return type(value) in SCALARS.get(kind, [dict])


def files(*names):
    return "".join(f" -f examples/{name}" for name in names)


SHOP, GPUS = files("what-if/cluster.yaml"), files("gpus/cluster.yaml")
TRAINING = files("training/cluster.yaml")
# Each command, with the arguments of each run.
ON_EXAMPLES = {
    "schedule": [files("triage"), files("gpus"), TRAINING + files("training/llama.yaml")],
    "explain": [
        "shop/report" + files("demo"),
        "deploy/web -n shop" + files("demo"),
        "deploy/web -n shop" + files("demo/cluster.yaml", "explain/web.yaml"),
        "train" + files("gpus"),
        "jobset/ml/tune" + TRAINING + files("training/one-rack.yaml"),
    ],
    "check": ["examples/what-if/web-v2.yaml" + SHOP],
    "nodes": [GPUS, "--by namespace" + GPUS, "h100-1" + GPUS, TRAINING],
    "quotas": [files("incidents/zero-request-qos.yaml")],
    "audit": [
        files("triage"),
        "--now 2100-01-01T00:00:00Z" + files("incidents/kubelet-refuses.yaml"),
    ],
    "diff": ["examples/what-if/cluster.yaml examples/incidents/kubelet-refuses.yaml"],
    "what-if capacity": ["deploy/worker" + SHOP],
    "what-if drain": ["east-1 east-2" + SHOP],
    "what-if outage": [SHOP],
    "what-if rollout": ["deploy/web" + SHOP + files("what-if/web-v2.yaml")],
    "what-if repack": [SHOP],
    "what-if add-nodes": [
        "--types examples/planning/types.yaml" + SHOP + files("planning/api.yaml"),
        "--like h100-1" + files("gpus"),
    ],
    "what-if scale": ["deploy/web=4 deploy/worker=10" + SHOP],
    "what-if upgrade": ["-l tier=front --max-surge 0 --max-unavailable 1" + SHOP],
    "what-if rightsize": [SHOP + files("planning/usage.yaml")],
    "nova schedule": ["--flavor small" + files("openstack/cloud.yaml")],
    "nova explain": ["--flavor small" + files("openstack/cloud.yaml")],
}


def rare_cases():
    """A command, its arguments, and the objects that bring out keys that the examples do not."""
    a, b = node("a"), node("b", zone="b")

    def replica(name, on, cpu="3", **spec):
        return running(pod(name, cpu, **spec), on, f"ReplicaSet/{name}")

    late = thing("StorageClass", "late", "storage.k8s.io/v1", provisioner="disk.example.com")
    late["volumeBindingMode"] = "WaitForFirstConsumer"
    data = thing("PersistentVolumeClaim", "data", spec={"storageClassName": "late"})
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    never_starts = [a, late, data, pod("p", nodeName="a", volumes=volumes)]
    yield "schedule", "", [*never_starts, pod("large", "9", nodeName="a")]
    yield "explain", "p", never_starts

    urgent = stored(pod("p", "3", priority=9), phase="Pending")
    about = {"kind": "Pod", "name": "p", "namespace": "default"}
    event = thing("Event", "e", type="Warning", involvedObject=about)
    event |= {"reason": "FailedAttachVolume", "message": "timed out"}
    yield "explain", "p", [a, replica("low", "a"), urgent, event]
    yield "explain", "p", [a, pod("first", "3"), pod("p", "3")]
    yield "explain", "p", [a, b, replica("x", "a", "2"), replica("y", "b", "2"), pod("p", "3")]
    pinned = workload("Deployment", "web", pod_spec(nodeSelector={HOST: "gone"}))
    yield "explain", "deploy/web", [node("a", unschedulable=True), pinned]

    with_gpu = [gpu.CLASS, *gpu.gpu_node("a"), gpu.template("one"), gpu.deployment("web", 1)]
    yield "schedule", "", with_gpu
    yield "explain", "deploy/web", with_gpu

    yield "audit", "", [a, workload("Deployment", "web", replicas=2100)]

    yield "what-if drain", "a", [a, b, replica("high", "a", priority=9), replica("low", "b")]
    yield "what-if drain", "a", [a, b, replica("x", "a", **gpu.of_claim("not-in-the-input"))]
    yield "what-if drain", "r0-0", [*group.racks(2), *group.running_gang("g", ["r0-0", "r0-1"])]
    yield "what-if repack", "", [gpu.CLASS, *gpu.gpu_node("a"), *gpu.gpu_node("b")]

    spread = pod_spec(topologySpreadConstraints=[over_zones({"app": "web"})])
    labels = {"app": "web", "pod-template-hash": "1"}
    old = [running(pod(f"web-{on}", labels=labels), on, "ReplicaSet/web-1") for on in "ab"]
    web = workload("Deployment", "web", spread, replicas=2)
    yield "what-if rollout", "deploy/web", [node("a", "64"), node("b", "2", zone="b"), *old, web]


def ask_for_json(command, arguments, stdin=""):
    return run_berth(*command.split(), *arguments.split(), "-o", "json", stdin=stdin).json


def check_of_a_refused_object(folder):
    quota = thing("ResourceQuota", "q", spec={"hard": {"services": "0"}})
    (folder / "release.json").write_text(as_list(thing("Service", "web")))
    return ask_for_json("check", f"{folder}/release.json -f -", as_list(node("a"), quota))


def explanation_of_no_valid_host():
    request = {"flavor": "gold", "image": {"properties": {"architecture": "ppc64le"}}}
    arguments = files("openstack/cloud.yaml") + " -f -"
    return ask_for_json("nova explain", arguments, json.dumps({"request": request}))


def saved_snapshot(folder):
    """`--save` has the writer of `snapshot`, and needs no API server."""
    odd = running(pod("p", fromTheFuture=True), "a")
    ask_for_json("schedule", f"-f - --save {folder}/saved.json", as_list(node("a"), odd))
    return json.loads((folder / "saved.json").read_text())


def audit_of_an_overbooked_provider():
    with BerthPlacement(BERTH) as service:
        api = Api(service.url)
        provider = api.add_provider("host", VCPU=8)
        api.claim(new_uuid(), provider, VCPU=8)
        api.put(provider, inventories={"VCPU": {"total": 4}})
        return ask_for_json("placement audit", f"--placement {service.url}")


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """For each command, the values that it has printed at each path."""
    folder = tmp_path_factory.mktemp("json")
    answers = [
        ("check", check_of_a_refused_object(folder)),
        ("nova explain", explanation_of_no_valid_host()),
        ("snapshot", saved_snapshot(folder)),
        ("placement audit", audit_of_an_overbooked_provider()),
    ]
    for command, runs in ON_EXAMPLES.items():
        answers += [(command, ask_for_json(command, arguments)) for arguments in runs]
    for command, arguments, objects in rare_cases():
        answers.append((command, ask_for_json(command, arguments + " -f -", as_list(*objects))))
    paths = {command: defaultdict(list) for command in COMMANDS}
    for command, answer in answers:
        for path, value in paths_in(answer, documented(command)):
            paths[command][path].append(value)
    return paths


def commands_with_json(*words):
    text = run_berth(*words, "--help").out
    if re.search(r"^ +-o,--output\b", text, re.M):
        yield " ".join(words)
    for name in re.findall(
        r"^  (\S+)", text.partition("\nSubcommands:\n")[2].split("\n\n")[0], re.M
    ):
        yield from commands_with_json(*words, name)


def test_each_command_with_json_has_a_section():
    assert sorted(commands_with_json()) == sorted(COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_printed_key_is_documented_under_its_command(printed, command):
    assert printed[command], "no run here has this command"
    assert sorted(printed[command].keys() - documented(command).keys()) == []


@pytest.mark.parametrize("command", COMMANDS)
def test_each_printed_value_has_the_documented_type(printed, command):
    for path, (kind, _, _) in documented(command).items():
        for value in printed[command].get(path, []):
            assert has_type(value, kind), f"{path} is {value!r}, which is not {kind}"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_prints_the_shared_keys_that_its_section_names(printed, command):
    for shape in LINK.findall(SECTIONS[command].get("", "")):
        assert printed[command].keys() & SECTIONS[shape].keys(), shape


def test_each_documented_key_is_printed(printed):
    """A key of a shared shape counts wherever it is printed. A new rare key needs a rare case."""
    rows = {(heading, key) for heading, keys in SECTIONS.items() for key in keys if key}
    for command, paths in printed.items():
        rows -= {row[1:] for path, row in documented(command).items() if path in paths}
    assert not rows, sorted(rows)


# The sources that write answers, and the headings under which their keys must stand.
WRITERS = {
    "kube/report/audit_*": ["audit"],
    "kube/report/device_*": ["nodes"],
    "kube/report/diff_*": ["diff"],
    "kube/report/explain_*": ["explain"],
    "kube/report/group_*": ["schedule", "explain"],
    "kube/report/node*": ["nodes"],
    "kube/report/quotas_*": ["quotas"],
    "kube/report/report.*": ["Answer", "Counts"],
    "kube/report/schedule_*": ["schedule"],
    "kube/report/stranded_*": ["nodes"],
    "kube/report/triage_*": ["audit"],
    "kube/report/what_if/add_nodes_*": ["what-if add-nodes"],
    "kube/report/what_if/capacity_*": ["what-if capacity"],
    "kube/report/what_if/check_*": ["check"],
    "kube/report/what_if/drain_*": ["what-if drain"],
    "kube/report/what_if/growth_*": ["Purchase"],
    "kube/report/what_if/outage_*": ["what-if outage"],
    "kube/report/what_if/parts.*": ["what-if drain", "what-if outage"],
    "kube/report/what_if/repack_*": ["what-if repack"],
    "kube/report/what_if/rightsize_*": ["what-if rightsize"],
    "kube/report/what_if/rollout_*": ["what-if rollout"],
    "kube/report/what_if/scale_*": ["what-if scale"],
    "kube/report/what_if/upgrade_*": ["what-if upgrade"],
    "openstack/nova/report.*": ["nova schedule"],
    "openstack/nova/explanation.*": ["nova explain"],
    "openstack/placement/client/audit.*": ["placement audit"],
}
# All keys in these folders are of answers, but for those of `berth run`'s log and configuration.
FOLDERS, NO_ANSWERS = ["kube/report", "openstack/nova", "cli"], "cli/run*"
# Functions that write a part of an answer, in folders whose other keys are for other purposes.
FUNCTIONS = {
    "begin_snapshot": ("kube/client", "snapshot"),
    "end_snapshot": ("kube/client", "snapshot"),
    "write_allocations": ("openstack/placement/cloud", "nova schedule"),
    "write_resources": ("openstack/placement/cloud", "nova schedule"),
    "write_steps": ("openstack/placement/cloud", "nova explain"),
}
STRING = r'"(?:[^"\\]|\\.)*"'
# A Writer's method takes the key first. A function that writes takes it after the Writer.
WRITING = re.compile(r"(\.(?:field\w*|key|array\w*)|each_verdict)\(|\bwrite_\w+\(")


def literal_keys(source):
    keys = set()
    for call in WRITING.finditer(source):
        wanted, position, depth = 0 if call[1] else 1, 0, 0
        for token in re.compile(STRING + r"|[(){}\[\],]").finditer(source, call.end()):
            text = token[0]
            depth += (text in "({[") - (text in ")}]")
            position += text == "," and depth == 0
            if depth < 0 or position > wanted:
                break
            if text.startswith('"') and (depth, position) == (0, wanted):
                keys.add(text.strip('"'))
    return keys


def sources_in(folder):
    for path in sorted((ROOT / "src" / folder).rglob("*.[ch]*")):
        yield str(path.relative_to(ROOT / "src")), path.read_text()


def keys_in_sources():
    """Each file or function that writes answers, its keys, and their headings."""
    for folder in [*FOLDERS, "openstack/placement/client"]:
        for name, source in sources_in(folder):
            headings = next((each for glob, each in WRITERS.items() if fnmatch(name, glob)), [])
            if headings or (folder in FOLDERS and not fnmatch(name, NO_ANSWERS)):
                yield name, literal_keys(source), headings
    for function, (folder, heading) in FUNCTIONS.items():
        definition = re.compile(rf"^void {function}\([^;{{]*{{\n.*?^}}", re.M | re.S)
        (body,) = [each for _, source in sources_in(folder) for each in definition.findall(source)]
        yield function, literal_keys(body), [heading]


def names_under(headings):
    return {path.rpartition(".")[2] for heading in headings for path in documented(heading)}


def test_each_key_in_a_writer_is_documented_under_its_command():
    """If a new file fails this although its keys are on the page, add it to WRITERS."""
    missing = {name: keys - names_under(headings) for name, keys, headings in keys_in_sources()}
    # Nova's advice quotes a request, which is no part of the answer's own keys.
    missing["openstack/nova/report.cpp"].discard("hypervisor_hostname")
    assert {name: keys for name, keys in missing.items() if keys} == {}


def test_the_scan_of_the_writers_finds_each_documented_key():
    """Otherwise a writer has a way to name a key that the scan does not see."""
    found = set().union(*(keys for _, keys, _ in keys_in_sources()))
    assert names_under(COMMANDS) - found == set()
