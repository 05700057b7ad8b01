"""The console's views that try something: a pasted manifest, a drain and the what-ifs."""

import json

import pytest
from conftest import ROOT
from console_calls import DEMO, driver, page  # noqa: F401
from manifests import as_list, node, pod, pod_spec, running, thing, workload

# ruff: noqa: F811

APP = (DEMO / "app.yaml").read_text()
WHAT_IF = ROOT / "examples/what-if/cluster.yaml"


def deployment(cpu, replicas=1, **spec):
    return json.dumps(workload("Deployment", "new", pod_spec(cpu, **spec), replicas=replicas))


def test_a_manifest_that_fits_by_preemption_is_not_ok(page):
    with page.case("preemption.json", at="fit"):
        page.paste(deployment("2", priorityClassName="high"))
        page.says("#verdict", "The release fails: it displaces 1 pod.")
        page.says("#answer", "it preempts batch/filler-abc-1 (which does not run again)")
        assert page.tone("#verdict") == "error"
        page.one("#displaced a").click()
        page.says("h1", "batch/filler-abc-1")


def test_every_displaced_pod_is_named(page, tmp_path):
    nodes = [node(f"n{each}", "1") for each in range(250)]
    pods = [running(pod(f"low-{each}"), f"n{each}") for each in range(250)]
    high = thing("PriorityClass", "high", "scheduling.k8s.io/v1", value=9)
    (tmp_path / "full.json").write_text(as_list(*nodes, *pods, high))
    with page.showing("-f", tmp_path / "full.json", at="fit"):
        page.paste(deployment("1", 250, priorityClassName="high"))
        page.says("#verdict", "it displaces 250 pods")
        assert len(page.all("#displaced a")) == 250


def test_a_manifest_that_the_cluster_has_already_is_checked(page):
    with page.showing("-f", DEMO, at="fit"):
        page.paste(APP)
        page.says("#answer", "1 of 2 workloads will not roll out", "shop/web", "it runs 4 pods")


def test_a_gate_and_a_quota_are_named(page, tmp_path):
    quota = thing("ResourceQuota", "team", spec={"hard": {"requests.cpu": "1"}})
    (tmp_path / "all.json").write_text(as_list(node("a"), quota))
    with page.showing("-f", tmp_path / "all.json", at="fit"):
        page.paste(deployment("2"))
        page.says("#verdict", "will not roll out", "exceeded quota: team")
        page.paste(deployment("1", schedulingGates=[{"name": "example.com/wait"}]))
        page.says("#verdict", "will not roll out", "example.com/wait")


POD = """kind: Pod
apiVersion: v1
metadata: {name: p}
spec:
  containers:
  - name: a
    image: b"""


@pytest.mark.parametrize(
    "text, said",
    [
        (POD + "\n    resources: {requests: {cpu: 500mm}}", ["line 8", "did you mean 500m?"]),
        (POD + "\n    resources: {requests: {cpu: 500 m}}", ["line 8", "did you mean 500m?"]),
        (POD + "\n    resources: {requests: {memory: 512m}}", ["fails", "thousandths of a byte"]),
        ("NAME: shop\nREVISION: 1\nMANIFEST:\n---\n" + POD, ["helm template"]),
        ("Pulled: chart:1\nDigest: sha256:ab\n---\n" + POD, ["Delete those before the first ---"]),
        ("kind: [", ["manifest:"]),
        ("#" * 2**20 + "\n", ["over 1048576 bytes"]),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_slip_in_a_manifest_is_explained(page, text, said):
    with page.showing("-f", DEMO / "cluster.yaml", at="fit"):
        page.paste(text)
        page.says("#answer", *said)


def test_the_text_is_kept_and_an_old_verdict_is_not(page):
    with page.showing("-f", DEMO / "cluster.yaml", at="fit"):
        page.one("#example").click()
        page.says("#verdict", "The release passes")
        page.one("#manifest").send_keys("# mine")
        assert not page.all("#verdict") and not page.one("#example").is_enabled()
        page.driver.refresh()
        assert "# mine" in page.one("#manifest").get_property("value")


def test_a_drain_has_the_commands_warnings_backlog_and_columns(page):
    with page.case("drain.json", at="node/a?preview=drain"):
        page.says("#verdict", "Do not drain a yet")
        page.says(
            "#drain", "FROM", "Before this change, 1 waiting pod got a node", "another scheduler"
        )
        said = page.one("#drain").text
        assert said.index("stranded: default/low-b") < said.index("FROM")


def test_a_drain_has_the_commands_hints_and_flags(page, tmp_path):
    (tmp_path / "all.json").write_text(as_list(node("a"), node("b"), running(pod("bare"), "a")))
    with page.showing("-f", tmp_path / "all.json", at="node/a?preview=drain&force=false"):
        page.says("#drain", "--force deletes pods without a controller for good")
        page.one("[id='option:force']").click()
        page.says("#verdict", "a can be drained", "1 will be deleted")


@pytest.mark.parametrize(
    "question, field, typed, flags",
    [
        ("outage", "by", "kubernetes.io/hostname", ["--by"]),
        ("rollout", "name", "deploy/web", []),
        ("upgrade", "max-surge", "2", ["--max-surge"]),
    ],
)
def test_a_what_if_is_drawn_and_has_an_address(page, berth, question, field, typed, flags):
    wanted = berth("what-if", question, *flags, typed, "-f", WHAT_IF, "-o", "json").json["summary"]
    with page.showing("-f", WHAT_IF, at=f"what-if/{question}"):
        box = page.one(f"[id='option:{field}']")
        box.clear()
        box.send_keys(typed)
        page.one("#try").click()
        page.says("#verdict", wanted)
        page.driver.refresh()
        page.says("#verdict", wanted)
        assert page.all("#account .gauged .bar")


def test_what_went_unchecked_can_be_allowed(page):
    with page.showing("-f", DEMO / "cluster.yaml", at="fit"):
        page.one("#allow").send_keys("volumes, quantity")
        page.paste(POD + "\n    resources: {requests: {memory: 512m}}")
        page.says("#verdict", "The release passes")
        assert page.tone("#verdict") == "warning"
