"""The console's views of pods, nodes, groups and the map, on clusters with awkward shapes."""

import re

import pytest
from conftest import ROOT
from console_calls import CASES, driver, page  # noqa: F401
from manifests import as_list, node, pod, running
from selenium.webdriver import Keys

# ruff: noqa: F811

GPU_NODE = "gke-production-europe-west4-a100-highgpu-8g-pool-7f3a9c1e-x4kq"


@pytest.fixture
def showing(page, tmp_path):
    def show(*objects, at=""):
        (tmp_path / "all.json").write_text(as_list(*objects))
        return page.showing("-f", tmp_path / "all.json", at=at)

    return show


def test_a_pod_that_its_scheduler_cannot_place_is_not_said_to_fit(page):
    with page.case("no-volumes.json", at="pod/db/north"):
        page.says(".title", "its scheduler finds no node")
        page.says("main", "volumes went unchecked", "volume node affinity conflict")
        assert page.tone("#verdict") == "warning"


def test_a_pod_is_on_its_page_what_it_is_in_the_list(page, showing):
    with showing(node("a"), pod("first", "3"), pod("second", "3")):
        page.says("#pending", "default/second unschedulable")
        page.one("[id='pod:default/second']").click()
        page.says(".title", "default/second unschedulable")
        assert page.tone("#verdict") == "error"


def test_failed_and_terminating_pods_do_not_look_healthy(page, showing):
    failed = running(pod("failed"), "a") | {"status": {"phase": "Failed"}}
    leaving = running(pod("terminating"), "a", deletionTimestamp="2025-03-04T10:00:00Z")
    with showing(node("a"), failed, leaving):
        for name in ("failed", "terminating"):
            page.go(f"#/pod/default/{name}")
            page.says(".title", f"default/{name} {name}")
            assert page.tone("#verdict") != "good"


def test_a_node_has_its_true_rank(page, showing):
    nodes = [node(f"n{size}", str(size)) for size in range(2, 32)]
    with showing(*nodes, running(pod("p"), "n2"), at="pod/default/p"):
        page.says("#scores tr:last-child", "30 n2 its node")


def test_conditions_are_red_only_if_they_are_unhealthy(page):
    with page.case("shapes.json.gz"):
        for name, red in (
            ("eks-healthy", []),
            ("k3s-healthy", []),
            ("eks-sick", ["KernelReady=False", "NetworkingReady=False"]),
        ):
            page.go(f"#/node/{name}")
            page.says("h1", name)
            assert [each.text for each in page.all(".title .badge.error")] == red
            assert bool(page.all(".title .badge.good")) == (not red)


def test_a_node_shows_who_holds_what_in_the_commands_amounts(page, berth):
    flags = ["-f", CASES / "shapes.json.gz"]
    with page.case("shapes.json.gz", at=f"node/{GPU_NODE}"):
        page.says("#residents thead", "nvidia.com/gpu", "hugepages-1Gi", "Set by")
        printed = berth("nodes", GPU_NODE, *flags).out
        rows = re.findall(r"^(\S+) +(\S+) +(\S+) +(\S+) +\d+%.* (\S+)$", printed, re.M)
        assert len(rows) == 8
        for resource, capacity, allocatable, held, free in rows:
            texts = [f"{held} of {allocatable} allocatable", f"capacity {capacity}", f"free {free}"]
            page.says(f"[data-resource='{resource}']", *texts)
        (resident,) = berth("nodes", "init", *flags, "-o", "json").json["nodes"][0]["residents"]
        page.go("#/node/init")
        page.says("#residents tbody", resident["requestsSetBy"]["cpu"])


def test_an_old_rejection_is_dated_and_not_drawn_as_the_present(page):
    with page.case("rejections.json"):
        for name, rejected, remark in (
            ("stale", "old-a", "61d ago"),
            ("resized", "old-b", "The node now has 8Gi allocatable"),
        ):
            page.go(f"#/node/{name}")
            page.says(".finding", "in the past", "2025-01-02 10:00:00 UTC", remark)
            page.says(".finding a", f"default/{rejected}")
            assert "kubelet's count" not in page.one("#resources").text


def test_a_finding_does_not_link_to_a_missing_node(page, showing):
    with showing(node("a"), running(pod("lost"), "gone")):
        page.one("#findings summary")
        page.says("#findings", "gone")
        assert not page.all("#findings a[href*='node/gone']")


def test_a_phone_has_a_pod_beside_its_numbers(page, showing):
    taint = {"key": "example.com/" + "long" * 15, "value": "v" * 60, "effect": "NoSchedule"}
    name = "checkout-service-canary-europe-west4-7d9f8c6b5d-x4kq2"
    with page.narrow(), showing(node("a", taints=[taint]), running(pod(name), "a"), at="node/a"):
        page.says("#residents", name)
        cells = [each.rect for each in page.all("#residents td")]
        assert max(each["x"] + each["width"] for each in cells) <= 390
        assert page.script("return document.documentElement.scrollWidth") <= 390


CONTRAST = """
const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const luminance = (...layers) => {
  for (const colour of layers) (canvas.fillStyle = colour), canvas.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((each) =>
    each <= 10 ? each / 3294.6 : ((each / 255 + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
const [badge, scheme] = arguments;
document.documentElement.style.colorScheme = scheme;
return ["plain", "good", "warning", "error"].map((tone) => {
  badge.className = `badge ${tone}`;
  const { color, backgroundColor } = getComputedStyle(badge);
  const behind = luminance(getComputedStyle(document.body).backgroundColor, backgroundColor);
  return Math.max(behind / luminance(color), luminance(color) / behind);
});
"""


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_badges_can_be_read(page, scheme):
    with page.case("shapes.json.gz", at="node/eks-sick"):
        assert min(page.script(CONTRAST, page.one(".title .badge"), scheme)) >= 4.5


def test_a_large_map_ranks_its_nodes(page, berth):
    command = ["nodes", "-f", CASES / "ninety-nodes.json.gz", "--sort-by", "cpu", "-o", "json"]
    ranked = [each["name"] for each in berth(*command).json["nodes"]]
    with page.case("ninety-nodes.json.gz", at="?resource=cpu&by="):
        page.one(".tile")
        assert [each.get_attribute("id")[5:] for each in page.all(".tile")] == ranked
        assert [each.text for each in page.all("#fullest a")] == ranked[:5]
        assert [each.text for each in page.all("#emptiest a")] == ranked[:-6:-1]
        page.one("[id='option:by']").send_keys(Keys.TAB * 11, Keys.ARROW_RIGHT)
        page.says("#caption", ranked[1], "% requested")
        assert not page.all("#totals [data-resource^=attachable]")


def test_a_long_name_keeps_its_end(page):
    with page.case("shapes.json.gz"):
        name = page.one(f"[id='tile:{GPU_NODE}'] .name")
        head = page.one(f"[id='tile:{GPU_NODE}'] .name span")
        assert page.script("return arguments[0].scrollWidth <= arguments[0].clientWidth", name)
        assert page.script("return arguments[0].scrollWidth > arguments[0].clientWidth", head)
        assert page.all("#totals [data-resource='nvidia.com/gpu']")


def test_odd_nodes_have_their_figures(page):
    with page.case("odd-nodes.json", at="?by=node-role.kubernetes.io/gpu&resource=cpu"):
        page.says("#map h3", "With the label 2 nodes · 25% requested, 2 of 8", "Without the label")
        page.says("[id='tile:c1']", "75% cordoned 3 of 4")
        page.says("[id='option:by']", "team")
        page.go("#/?by=pool&resource=memory&measure=used")
        page.says("[id='tile:g2']", "93%")
        page.says("#map h3", "b 1 node · 93% used, 15Gi of 16Gi")
        page.go("#/?resource=nvidia.com/gpu")
        page.says("[id='tile:g1']", "over 4 of 0")
        page.go("#/?measure=stranded")
        page.says("[id='tile:g2']", "1.33 of 8")
        page.says("#gpus", "cannot use 1.33 of them")


def test_back_restores_the_scroll_and_the_focus(page):
    with page.narrow(), page.case("ninety-nodes.json.gz"):
        page.until(lambda: page.all(".tile") and not page.all("[aria-busy]"))
        last = page.all(".tile")[-1]
        wanted = last.get_attribute("id")
        page.script("arguments[0].focus()", last)
        top = page.script("return scrollY")
        page.press(Keys.ENTER)
        page.says("h1", wanted[5:])
        page.driver.back()
        where = "return [scrollY, document.activeElement.id]"
        assert top > 0 and page.until(lambda: page.script(where) == [top, wanted])


def test_search_goes_on_past_the_first_matches(page):
    with page.case("shapes.json.gz"):
        page.one(".tile")
        page.press("/", "/")
        page.says("#matches", "Show all 2")
        page.press(Keys.ARROW_UP, Keys.ENTER)
        seen = set()
        for first in (1, 101, 201):
            page.says("#pods h2", f"{first} to ")
            seen |= set(page.one("#pods ul").text.split())
            for link in page.all("#next"):
                link.click()
        page.says("#pods h2", f"201 to {len(seen)} of {len(seen)} pods")


def test_devices_are_on_the_map_and_on_their_node(page, berth):
    cluster = ROOT / "examples/gpus/cluster.yaml"
    nodes = berth("nodes", "-f", cluster, "-o", "json").json["nodes"]
    first = next(each for each in nodes if "deviceModels" in each)
    devices = first["deviceModels"][0]
    with page.showing("-f", cluster, at=f"?resource={devices['model']}"):
        page.says("#gpus", "Devices", devices["model"], "Stranded GPUs")
        tile = f"[id='tile:{first['name']}']"
        page.says(tile, f"{devices['used']} of {devices['total']}")
        page.one(tile).click()
        page.says("#devices", "Its devices", devices["model"])


@pytest.mark.parametrize("job", ["llama", "one-rack"])
def test_a_group_shows_where_its_members_go_or_why_not(page, berth, job):
    folder = ROOT / "examples/training"
    flags = ["-f", folder / "cluster.yaml", "-f", folder / f"{job}.yaml"]
    wanted = berth("schedule", *flags, "-o", "json").json
    (group,) = wanted["groups"]
    with page.showing(*flags):
        page.one(f"[id='group:{group['name']}']").click()
        members = [f"{each['name']} {each['node'] or each['status']}" for each in wanted["pods"]]
        page.says("#members", *members)
        page.says("#verdict", berth("explain", group["name"], *flags).out.splitlines()[0])
        assert (page.tone("#verdict") == "error") == bool(group["message"])
