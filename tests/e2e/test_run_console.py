"""`berth run --console`: the page on the scheduler's own books."""

import json

from console_calls import driver, page  # noqa: F401
from kube_calls import eventually, node, pod
from running import cluster, installed, start  # noqa: F401
from selenium.webdriver import Keys

# ruff: noqa: F811

RIGHT = {"nonResourceURLs": ["/debug/console/*"], "verbs": ["get"]}


def test_it_is_served_only_if_asked_for(start, berth):
    assert start().get("/debug/console/")[0] == 404
    assert "--secure-port" in berth("run", "--console", "--secure-port=0").err


def test_only_callers_with_the_right_get_answers(cluster, start):
    scheduler = start("--console", open_paths="/healthz")
    stranger = cluster.grant("stranger", {"nonResourceURLs": ["/metrics"], "verbs": ["get"]})
    reader = cluster.grant("reader", RIGHT)
    assert scheduler.get("/debug/console")[0] == 200
    for route in ("status", "map", "journal?name=p", "search?name=p"):
        path = f"/debug/console/api/{route}"
        assert [scheduler.get(path, each)[0] for each in (None, "wrong", stranger)] == [
            403,
            401,
            403,
        ]
        eventually(lambda path=path: scheduler.get(path, reader)[0] == 200)
    assert not scheduler.logged(reader)


def test_the_page_shows_the_books_and_the_journal(page, cluster, start):
    cluster.create(node("one", "2"))
    scheduler = start("--console", open_paths="/healthz")
    token = cluster.grant("operator", RIGHT | {"nonResourceURLs": ["/debug/*"]})
    cluster.create(pod("first", "500m"))
    cluster.bound("first")
    refused = pod("refused", "500m")
    cluster.create(refused)
    cluster.bound("refused")
    counted = "resource: cpu, requested: 500, used: 1800, capacity: 2000"
    message = f"Pod was rejected: Node didn't have enough {counted}"
    failed = {"status": {"phase": "Failed", "reason": "OutOfcpu", "message": message}}
    cluster.patch("Pod", "refused/status", failed)
    cluster.create(pod("late", "1"))
    eventually(lambda: scheduler.get("/debug/ledger", token)[0] == 200)
    assert json.loads(scheduler.get("/debug/ledger", token)[1])["nodes"][0]["held"] == {"cpu": 1300}

    page.driver.execute_cdp_cmd("Security.setIgnoreCertificateErrors", {"ignore": True})
    page.driver.get(f"https://127.0.0.1:{scheduler.port}/debug/console")
    page.says("main", "kubectl create token")
    page.one("#token").send_keys(token, Keys.ENTER)
    page.says("#source", "Live", "the scheduler's books")
    page.one(".tile").click()
    page.says("#held", "holds back cpu 1300m")
    page.says("[data-resource=cpu]", "requested 500m", "held 1300m", "free 200m")
    page.one("[id='pod:default/first']").click()
    page.says("#journal", "scheduled one")
    page.go("#/pod/default/late")
    page.says("#verdict", "Insufficient cpu")
    page.says("#journal", "unschedulable", "cpu 1300m on one")
    page.driver.get("about:blank")
