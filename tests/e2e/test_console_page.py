"""The console's page in Chromium, on the incidents."""

import json
from urllib.parse import urlsplit

import pytest
from browser import console
from conftest import BERTH, ROOT
from console_calls import DEMO, driver, page  # noqa: F401
from manifests import as_list, node, pod, running
from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select

# ruff: noqa: F811


def test_a_node_that_looked_half_empty_is_drawn_full(page):
    with page.incident("kubelet-refuses"):
        page.says("#findings", "KubeletDisagrees")
        page.one(".tile.flagged").click()
        memory = "#resources [data-resource=memory]"
        page.says(memory, "62%", "requested 4581Mi", "unexplained 2688Mi", "free 103Mi")
        page.says(memory, "reserved 600Mi", "usage 3433Mi", "98% by its kubelet's count")

        bar, capacity = page.one(f"{memory} .bar").rect, 8163784 / 1024
        parts = {"requested": 4581, "unexplained": 2688, "free": 103, "reserved": 600}
        for part, mebibytes in parts.items():
            width = page.one(f"{memory} .bar .{part}").rect["width"]
            assert width == pytest.approx(bar["width"] * mebibytes / capacity, abs=2)
        usage = page.one(f"{memory} .pin.usage").rect["x"] - bar["x"]
        assert usage == pytest.approx(bar["width"] * 3433 / capacity, abs=2)
        assert len(page.all("#residents tbody tr")) == 7


def test_limits_are_marked_and_pods_are_in_their_order_of_eviction(page, tmp_path):
    def resident(name, **resources):
        spec = {"nodeName": "a", "containers": [{"name": "a", "resources": resources}]}
        return {"kind": "Pod", "metadata": {"name": name}, "spec": spec, "status": running}

    running, room = {"phase": "Running"}, {"cpu": "4", "memory": "4Gi", "pods": "9"}
    items = [
        {"kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": room}},
        resident("firm", limits={"cpu": "1", "memory": "1Gi"}),
        resident("elastic", requests={"cpu": "500m", "memory": "1Gi"}, limits={"memory": "4Gi"}),
        resident("unstated"),
    ]
    (tmp_path / "all.json").write_text(json.dumps({"kind": "List", "items": items}))
    with page.showing("-f", tmp_path / "all.json", at="node/a"):
        page.says("[data-resource=cpu]", "1500m of 4", "limits 1")
        page.says("[data-resource=memory]", "limits 5Gi, past capacity")
        for resource, share in (("cpu", 0.25), ("memory", 1)):
            bar = page.one(f"[data-resource={resource}] .bar").rect
            mark = page.one(f"[data-resource={resource}] .pin.limits").rect["x"] - bar["x"]
            assert mark == pytest.approx(bar["width"] * share, abs=2)
        assert [row.text.split()[:3] for row in page.all("#residents tbody tr")] == [
            ["1", "default/unstated", "BestEffort"],
            ["2", "default/elastic", "Burstable"],
            ["3", "default/firm", "Guaranteed"],
        ]


def test_the_choice_of_shading_is_in_the_address(page):
    with page.incident("kubelet-refuses", at="?resource=memory"):
        page.says(".tile", "62%")
        Select(page.one("[id='option:measure']")).select_by_value("used")
        page.says(".tile", "46%")
        page.driver.refresh()
        page.says("#map", "46%", "Usage does not decide what fits")


def test_the_usage_of_some_nodes_is_not_taken_for_that_of_all(page):
    with page.showing("-f", ROOT / "examples/incidents", at="?resource=memory&measure=used&by=x"):
        page.says("#map h3", "10 nodes · 46% used on 1 of them")
        assert page.all("#totals .bar") and not page.all("#totals .usage")


def test_scoring_is_shown_beside_requests(page):
    with page.incident("inflated-scoring", at="node/cedar"):
        page.says("[data-resource=cpu]", "540m of 1500m", "Scoring counts 2240m")


def test_terminating_pods_are_told_apart(page):
    with page.incident("terminating-fillers", at="node/fir"):
        page.says("[data-resource=cpu]", "terminating 2877m", "free 1155m")
        page.says("#residents", "Terminating")
        page.go("#/pod/this-run/extra")
        page.says("#verdict", "3 Insufficient cpu")
        page.says("#funnel", "All nodes 3", "NodeResourcesFit 0 turns down 3")
        page.says("#rejections", "3 Insufficient cpu (at most 1155m cpu free)")
        page.says("#fixes", "terminat")


def test_a_pod_has_its_true_qos_class(page):
    with page.incident("zero-request-qos", at="pod/lab/zero-with-limit"):
        page.says(".title", "Burstable")
        page.go("#/pod/lab/unstated-2")
        page.says("#verdict", "exceeded quota: best-effort")


def test_a_forced_pod_is_seen_to_fail(page):
    with page.incident("forced-host"):
        page.says("#findings", "ForcedPodWillFail")
        page.one("#pending [id='pod:batch/forced']").click()
        page.says("#verdict", "requested: 200, used: 1400, capacity: 1500")


def test_the_score_table_is_that_of_explain(page, berth):
    explained = berth("explain", "shop/database", "-f", DEMO, "-o", "json").json
    with page.showing("-f", DEMO, at="pod/shop/database"):
        page.says("#funnel", "TaintToleration 2 turns down 1")
        shown = [row.text.replace("its node", "").split() for row in page.all("#scores tbody tr")]
        fitting = [node for node in explained["nodes"] if node["feasible"]]
        assert fitting and shown == [
            [str(rank), node["name"], *map(str, [node["total"], *node["scores"].values()])]
            for rank, node in enumerate(fitting, 1)
        ]


def test_a_drain_is_previewed(page, berth):
    wanted = berth("what-if", "drain", "alder", "-f", DEMO, "-o", "json").json
    with page.showing("-f", DEMO, at="node/alder"):
        page.one("#preview").click()
        page.one("[id='option:wide']").click()
        pods = [each["pod"] for each in wanted["moves"] + wanted["blockedBy"]]
        page.says("#drain", wanted["summary"], *pods)
        assert pods and page.driver.current_url.endswith("?preview=drain&wide=")


def test_the_keyboard_is_enough(page):
    with page.showing("-f", DEMO):
        page.says("#map", "east 1 node", "west 2 nodes")
        page.one("[id='option:by']").send_keys(Keys.TAB)
        page.press(Keys.ARROW_DOWN, Keys.ARROW_RIGHT, Keys.ENTER)
        page.says("h1", "cedar")
        page.press("/", "DataB", Keys.ENTER)
        page.says("h1", "shop/database")
        page.driver.back()
        page.says("h1", "cedar")


def test_light_and_dark(page):
    def background():
        return page.one("body").value_of_css_property("background-color")

    with page.showing("-f", DEMO):
        before = background()
        page.one("#theme").click()
        after = background()
        page.driver.refresh()
        assert before != after == background()


def test_names_labels_and_messages_stay_text(page, tmp_path):
    text = "<b id=made>&amp;\"'?#%"
    node = {
        "kind": "Node",
        "metadata": {"name": f"n{text}", "labels": {"topology.kubernetes.io/zone": text}},
        "spec": {"taints": [{"key": text, "effect": "NoSchedule"}]},
        "status": {"allocatable": {"cpu": "1", "memory": "1Gi", "pods": "9"}},
    }
    spec = {"containers": [{"name": "a", "image": "b"}]}
    pod = {"kind": "Pod", "metadata": {"name": text}, "spec": spec, "status": {"phase": "Pending"}}
    (tmp_path / "odd.json").write_text(json.dumps({"kind": "List", "items": [node, pod]}))
    with page.showing("-f", tmp_path / "odd.json"):
        page.says("#map h3", text)
        for link, place in (("#pending a", "#rejections"), ("#rejections a", "#labels")):
            page.one(link).click()
            page.says(place, text)
            page.says("h1", text)
            assert not page.all("#made")


def test_a_label_cannot_turn_the_text_after_it_around(page, tmp_path):
    labels = {"topology.kubernetes.io/zone": "left\u202eright"}
    node = {"kind": "Node", "metadata": {"name": "a", "labels": labels}}
    (tmp_path / "odd.json").write_text(json.dumps(node))
    with page.showing("-f", tmp_path / "odd.json"):
        page.says("#map h3", r"left\u202eright")


def test_what_is_missing_is_said(page):
    with page.showing("-f", DEMO / "cluster.yaml", at="?measure=used") as served:
        page.says("#map", "There is no usage to show", "no metrics")
        page.says("#pending", "Every pod has a node")
        page.go("#/node/aldre")
        page.says("main", "Nothing to show", "there is no node aldre")
        page.go("#/node/alder")
        page.says("h1", "alder")

        served.process.kill()
        page.says("#alert", "has not answered since 20", "may be out of date")
        page.says("h1", "alder")
        page.press("/", "a")
        page.says("#matches", "Is `berth` still running?")
        with console(BERTH, "-f", DEMO, "--listen", urlsplit(served.url).netloc):
            page.until(lambda: not page.one("#alert").is_displayed())


def test_every_answer_says_what_went_unchecked(page, tmp_path):
    volumes = [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]
    pods = [running(pod("db", volumes=volumes), "alder"), pod("p", nodeSelector={"hostname": "x"})]
    (tmp_path / "cluster.json").write_text(as_list(node("alder"), *pods))
    with page.showing("-f", tmp_path / "cluster.json"):
        page.says("main", "volumes went unchecked")
        page.says("#pending", "no node has the label hostname=x", "1 pod")
        for address, place in [
            ("#/node/alder?preview=drain", "#drain"),
            ("#/pod/default/p", "main > .unchecked"),
            ("#/node/alder", "main > .unchecked"),
        ]:
            page.go(address)
            page.says("h1", address.split("/", 2)[2].partition("?")[0])
            page.says(place, "volumes went unchecked")
        page.go("#/fit")
        page.paste(json.dumps(pod("new", volumes=volumes)))
        page.says("#answer", "not all of it could be checked", "volumes went unchecked")


def test_the_page_asks_for_the_token(page, tmp_path):
    (tmp_path / "token").write_text("0123456789abcdef")
    with page.showing("-f", DEMO, "--token-file", tmp_path / "token", at="node/birch"):
        page.one("#token").send_keys("wrong", Keys.ENTER)
        page.says("main", "That token was refused")
        page.one("#token").send_keys("0123456789abcdef", Keys.ENTER)
        page.says("h1", "birch")
        address, first = page.driver.current_url, page.driver.current_window_handle
        assert "0123" not in address and page.script("return localStorage.token") is None
        page.driver.switch_to.new_window("tab")
        page.driver.get(address)
        page.says("h1", "birch")
        page.driver.close()
        page.driver.switch_to.window(first)
