"""Every form in which people have a cluster gives the same answer, and bad input a clear error."""

import bz2
import gzip
import io
import json
import lzma
import subprocess
import tarfile
import zipfile

import pytest
from conftest import BERTH
from manifests import as_list, node, placed, pod, running, thing, workload

NODES = [node("alder"), node("birch")]
PODS = [running(pod("old", cpu="3"), on="alder"), pod("new", cpu="2")]
YAML = """\
apiVersion: v1
kind: Node
metadata: {name: alder}
status:
  allocatable: &room {cpu: 4, memory: 16Gi, pods: 110}
  capacity: *room
---
# Source: chart/templates/nothing.yaml
---
apiVersion: v1
kind: Pod
metadata:
  name: new
spec:
  containers:
  - name: main
    image: app:1
    resources:
      requests: {cpu: 0.5, memory: 512Mi}
"""


def typed_list(kind, objects):
    items = [{k: v for k, v in each.items() if k not in ("kind", "apiVersion")} for each in objects]
    return json.dumps({"kind": f"{kind}List", "apiVersion": "v1", "items": items}, indent=4)


def archive(files, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as out:
        for name, text in files.items():
            out.writestr(name, text)
    return packed.getvalue()


BUNDLE = {
    "bundle/cluster-resources/nodes.json": typed_list("Node", NODES),
    "bundle/cluster-resources/pods/default.json": typed_list("Pod", PODS),
    "bundle/analysis.json": '[{"severity": "warn"}]',
    "bundle/values.yaml": "image: {{ .Values.image }}\n\tbroken",
    "bundle/logs/app.log": "panic: [",
}
LOGS = (
    "==== START logs for container main of pod default/old ====\n"
    '{"kind": "Pod", "level": [\n'
    "==== END logs for container main of pod default/old ====\n"
)
PLAIN = as_list(*NODES, *PODS)
FORMS = {
    "documents.yaml": "\n---\n".join(map(json.dumps, NODES + PODS)).encode(),
    "lines.json": "\n".join(map(json.dumps, NODES + PODS)).encode(),
    "array.json": json.dumps(NODES + PODS).encode(),
    "typed.json": (typed_list("Node", NODES) + typed_list("Pod", PODS)).encode(),
    "dump.txt": f"{typed_list('Node', NODES)}\n{LOGS}{typed_list('Pod', PODS)}\n{LOGS}".encode(),
    "bom.json": PLAIN.encode("utf-8-sig"),
    "powershell.json": json.dumps(json.loads(PLAIN), indent=2)
    .replace("\n", "\r\n")
    .encode("utf-16"),
    "cluster.json.gz": gzip.compress(PLAIN.encode()),
    "bundle.tar.gz": archive(BUNDLE),
    "bundle.tar": archive(BUNDLE, "w"),
    "bundle.tar.xz": archive(BUNDLE, "w:xz"),
    "bundle.zip": zipped(BUNDLE),
    "accents.zip": zipped({f"café/{name}": text for name, text in BUNDLE.items()}),
    "accents.tar": archive({f"日本/{name}": text for name, text in BUNDLE.items()}, "w"),
    "signed.tar": archive(BUNDLE, "w") + b"a signature\n",
    "twice.json.gz.gz": gzip.compress(gzip.compress(PLAIN.encode())),
    "padded.json.gz": (bytes(99)).join(gzip.compress(t.encode()) for t in (PLAIN[:50], PLAIN[50:])),
}


@pytest.fixture
def expected(berth):
    result = berth("schedule", "-f", "-", "-o", "json", stdin=PLAIN)
    assert [each["node"] for each in result.json["pods"]] == ["birch"]
    return result.out


@pytest.mark.parametrize("name", FORMS)
def test_forms_of_a_file(berth, tmp_path, expected, name):
    (tmp_path / name).write_bytes(FORMS[name])
    for source in (tmp_path / name, "-"):
        answer = berth("schedule", "-f", source, "-o", "json", stdin=FORMS[name]).json
        if name == "dump.txt":
            assert answer["unchecked"].pop()["kind"] == "incomplete-input"
        assert answer == json.loads(expected)


def test_a_folder_may_hold_other_files(berth, tmp_path, expected):
    for name, text in BUNDLE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert berth("schedule", "-f", tmp_path, "-o", "json").out == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_yaml_as_typed(berth, ending):
    answer = berth(
        "schedule", "-f", "-", "-n", "shop", "-o", "json", stdin=YAML.replace("\n", ending)
    )
    (only,) = answer.json["pods"]
    assert (only["namespace"], only["requests"]) == ("shop", {"cpu": 500, "memory": 512 << 20})


def test_the_later_of_two_like_objects_wins():
    assert placed(node("alder"), pod("new", cpu="5"), node("alder", cpu="8")) == {"new": "alder"}


def test_each_custom_resource_that_may_make_pods_gets_a_warning(berth):
    databases = [thing("Database", n, "example.com/v1", spec={"instances": 3}) for n in "ab"]
    others = [thing("ConfigMap", "c"), thing("Node", "d", "longhorn.io/v1beta2", spec={})]
    result = berth("schedule", "-f", "-", stdin=as_list(*NODES, *databases, *others))
    assert result.code == 0
    assert result.err.count("warning") == 2 and "database/default/b" in result.err


ALIAS_BOMB = "a0: &a0 [xxxxxxxxxxxxxxxx]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 9)}]\n" for i in range(12)
)
TEMPLATE = thing("Template", "t", "template.openshift.io/v1", objects=[pod("${NAME}")])
BAD = {
    "unit": (YAML.replace("512Mi", "512MB"), ["line 19", "Pod new", "requests.memory", "512MB"]),
    "tab": (YAML.replace("  name: new", "\tname: new"), ["line 13", "tab"]),
    "cut off": (PLAIN[:-30], ["line 1", "end"]),
    "cut-off gzip": (gzip.compress(PLAIN.encode())[:-30], ["truncated"]),
    "empty": ("", ["empty"]),
    "no node": (as_list(*PODS), ["no Node", "kubectl get nodes"]),
    "misplaced amount": (
        YAML.replace("requests:", "request:"),
        ["resources.request", "unknown field"],
    ),
    "misspelt kind": (YAML.replace("kind: Pod", "kind: pod"), ["did you mean Pod"]),
    "impossible kind": (YAML.replace("kind: Pod", "kind: Pod."), ['"Pod." is no kind']),
    "negative": (YAML.replace("0.5", "-1"), ["requests.cpu", "-1"]),
    "describe": ("Name:               alder\nRoles:  a: b: c\n", ["kubectl describe", "-o json"]),
    "table": ("NAME    STATUS   AGE\nalder   Ready    3d\n", ["tables", "-o json"]),
    "fence": (f"```yaml\n{YAML}```\n", ["Markdown code fence"]),
    "comment": ("// saved today\n" + as_list(*NODES), ["// comment"]),
    "no-break space": (YAML.replace(": ", ":\u00a0"), ["no-break space"]),
    "helm": ("kind: Pod\nmetadata:\n  {{- include x }}\n  name: a\n", ["helm template"]),
    "template": (as_list(*NODES, TEMPLATE), ["oc process"]),
    "nesting": ("[" * 100_000, ["256"]),
    "aliases": (ALIAS_BOMB, ["alias"]),
    "replicas": (
        as_list(*NODES, workload("Deployment", "web", replicas=2_000_000_000)),
        ["deployment/default/web", "spec.replicas", "5000000"],
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_names_the_place_and_the_cause(berth, case):
    text, words = BAD[case]
    result = berth("schedule", "-f", "-", stdin=text)
    assert (result.code, result.out) == (2, "")
    assert [word for word in words if word not in result.err] == [], result.err


def test_a_broken_manifest_in_a_folder_is_not_passed_over(berth, tmp_path):
    (tmp_path / "cluster.json").write_text(PLAIN)
    (tmp_path / "app.yaml").write_text(YAML.replace("  name: new", "\tname: new"))
    result = berth("schedule", "-f", tmp_path)
    assert result.code == 2 and "app.yaml: line 13" in result.err


def test_a_missing_file_is_named(berth):
    result = berth("nodes", "-f", "nowhere.yaml")
    assert result.code == 2 and "nowhere.yaml" in result.err


def damaged_files():
    """Each would be read, with a wrong answer, by a reader that checks nothing."""
    parts = {"nodes.json": as_list(node("alder", cpu="12")), "pods.json": as_list(*PODS)}
    tar = archive(parts, "w")
    second = tar.index(b"pods.json")

    third = archive(parts | {"more.json": PLAIN}, "w")

    def packed(by):
        return [by.compress(text.encode()) for text in parts.values()]

    def more_cpu(data):
        assert b'"cpu": "12"' in data
        return data.replace(b'"cpu": "12"', b'"cpu": "92"')

    return {
        "checksum.json.gz": more_cpu(gzip.compress(parts["nodes.json"].encode(), 0)),
        "checksum.tar.gz": more_cpu(gzip.compress(tar + bytes(1 << 20), 0)),
        "checksum.zip": more_cpu(zipped(parts)),
        "trailer.json.gz": gzip.compress(PLAIN.encode())[:-4],
        "trailer.tar.xz": lzma.compress(tar + bytes(1 << 20))[:-8],
        "trailer.tar.bz2": bz2.compress(tar + bytes(1 << 20))[:-4],
        "between members.tar": tar[:second],
        "between members.tar.gz": gzip.compress(tar[:second]),
        "between members.zip": zipped(parts).partition(b"pods.json")[0][:-30],
        "second member.json.gz": packed(gzip)[0] + b"X" + packed(gzip)[1][1:],
        "second stream.json.bz2": packed(bz2)[0] + b"X" + packed(bz2)[1][1:],
        "appended.json.gz": packed(gzip)[0] + parts["pods.json"].encode(),
        "second member.zip": b"XX\3\4".join(zipped(parts).rsplit(b"PK\3\4", 1)),
        "zeroed header.tar": third[:second] + bytes(512) + third[second + 512 :],
        "zeroed last header.tar": tar[:second] + bytes(512) + tar[second + 512 :],
        "header.tar": tar[:second] + b"X" + tar[second + 1 :],
    }


@pytest.mark.parametrize("name", damaged_files())
def test_a_damaged_file_is_not_believed(berth, tmp_path, name):
    (tmp_path / name).write_bytes(damaged_files()[name])
    result = berth("nodes", "-f", tmp_path / name)
    assert result.code == 2 and name in result.err and "cut off or damaged" in result.err
    piped = berth("nodes", "-f", "-", stdin=damaged_files()[name])
    assert piped.code == 2 and "cut off or damaged" in piped.err


def test_a_damaged_file_in_a_folder_is_not_taken_for_some_other_file(berth, tmp_path):
    (tmp_path / "nodes.json").write_text(as_list(*NODES))
    (tmp_path / "pods.json.gz").write_bytes(gzip.compress(b"]" + bytes(1 << 20))[:-4])
    result = berth("nodes", "-f", tmp_path)
    assert result.code == 2 and "pods.json.gz" in result.err


@pytest.mark.parametrize("target", ["pods.json", "absent"])
def test_a_link_that_leads_nowhere_is_named_if_it_would_be_read(berth, tmp_path, target):
    (tmp_path / "nodes.json").write_text(as_list(*NODES))
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / ".#nodes.json").symlink_to("an editor's lock")
    assert berth("nodes", "-f", tmp_path).code == 0
    (tmp_path / "pods.json").symlink_to(target)
    result = berth("nodes", "-f", tmp_path)
    assert result.code == 2 and str(tmp_path / "pods.json") in result.err


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_running_out_of_memory_is_said(tmp_path, form):
    large = thing("ConfigMap", "large", data={"text": "x" * (40 << 20)})
    text = (
        as_list(*NODES, large) if form == "json" else f"{YAML}---\nkind: A\nb: {'x' * (40 << 20)}"
    )
    (tmp_path / "cluster").write_text(text)
    ends = set()
    for mebibytes in range(48, 512, 32):
        command = [
            "prlimit",
            f"--data={mebibytes << 20}",
            BERTH,
            "nodes",
            "-f",
            tmp_path / "cluster",
        ]
        done = subprocess.run(command, capture_output=True, text=True)
        ends.add((done.returncode, done.stderr))
    assert ends - {(0, "")} == {(2, "berth: out of memory\n")}


@pytest.mark.parametrize("output", ["table", "json", "yaml"])
def test_bidirectional_controls_are_spelled_out(berth, output):
    name = "a\u202eb\u2066c\u200fd\u061ce"
    result = berth("nodes", "-f", "-", "-o", output, stdin=as_list(node(name)))
    assert r"a\u202eb\u2066c\u200fd\u061ce" in result.out and name not in result.out


def test_a_workload_of_a_cluster_cannot_end_all_questions(berth):
    def stored(item):
        return item | {"metadata": item["metadata"] | {"uid": item["metadata"]["name"]}}

    billions = stored(workload("Deployment", "billions", replicas=2_000_000_000))
    invalid = stored(workload("StatefulSet", "invalid", {"containers": []}, replicas=1))
    cluster = as_list(*NODES, billions, invalid)
    result = berth("schedule", "-f", "-", "-o", "json", stdin=cluster)
    assert len(result.json["pods"]) == 10_000
    assert "billions wants 2000000000" in result.err and "invalid can make no pod" in result.err
    asked = berth("what-if", "capacity", "statefulset/invalid", "-f", "-", stdin=cluster)
    assert asked.code == 2 and "a pod needs a container" in asked.err
