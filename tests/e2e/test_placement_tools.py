"""`berth placement copy` and `audit`, against the real service and ours."""

import contextlib
import http.server
import json
import shlex
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from conftest import BERTH
from placement_calls import GOLD, Api, new_uuid
from reference_placement import ReferencePlacement
from servers import BerthPlacement


@pytest.fixture(scope="module")
def real():
    """With a tree, an overbooked host, a consumer of no type, and a size no longer allowed."""
    with ReferencePlacement() as service:
        api = Api(service.url)
        numa = api.add_provider("numa", VCPU=8)
        host = api.add_provider("hôte", traits=["CUSTOM_FAST"], aggregates=[new_uuid()], DISK_GB=99)
        api.expect(
            "PUT", f"/resource_providers/{numa}", {"name": "n", "parent_provider_uuid": host}
        )
        node = api.add_provider("node", **{GOLD: 1})
        api.expect("PUT", "/traits/CUSTOM_UNUSED")
        big, metal, old = new_uuid(), new_uuid(), new_uuid()
        api.claim(big, numa, VCPU=7)
        api.claim(metal, node, **{GOLD: 1})
        held = [{"resource_provider": {"uuid": host}, "resources": {"DISK_GB": 5}}]
        api.expect("PUT", f"/allocations/{old}", {"allocations": held}, "1.0")
        api.put(numa, inventories={"VCPU": {"total": 4, "allocation_ratio": 1.1}})
        api.put(host, inventories={"DISK_GB": {"total": 99, "step_size": 10}})
        yield SimpleNamespace(url=service.url, numa=numa, big=big, metal=metal, old=old)


@pytest.fixture
def ours():
    with BerthPlacement(BERTH) as service:
        yield service


def contents(url):
    """All that a service holds, apart from generations."""
    api, found = Api(url), {}
    for rp in api.expect("GET", "/resource_providers")["resource_providers"]:
        uuid = rp["uuid"]
        found[uuid] = [rp["name"], rp["parent_provider_uuid"]]
        found[uuid] += [
            api.part(uuid, p) for p in ("inventories", "traits", "aggregates", "usages")
        ]
        for consumer, held in api.part(uuid, "allocations").items():
            owner = api.expect("GET", f"/allocations/{consumer}")
            found[consumer] = [held["resources"], owner["project_id"], owner["consumer_type"]]
    return found, sorted(api.expect("GET", "/traits?name=startswith:CUSTOM_")["traits"])


def copy(berth, source, target, *flags):
    return berth("placement", "copy", "--from", source.url, "--to", target.url, *flags)


def test_a_cloud_moves_in_and_back_out(berth, real, ours, tmp_path):
    moved = copy(berth, real, ours)
    assert moved.code == 0 and "same 3 providers and 3 consumers" in " ".join(moved.out.split())
    assert contents(ours.url) == contents(real.url)

    with ReferencePlacement() as back:
        api = Api(back.url)
        api.claim(
            new_uuid(), api.add_provider("x", parent=api.add_provider("stale"), VCPU=1), VCPU=1
        )
        before = contents(back.url)
        refused = copy(berth, ours, back)
        assert refused.code == 2 and "--overwrite" in refused.err and contents(back.url) == before
        assert copy(berth, ours, back, "--overwrite", "--backup", tmp_path / "b").code == 0
        assert contents(back.url) == contents(real.url)


def test_copying_onto_itself_erases_nothing(berth, ours):
    Api(ours.url).add_provider("host", VCPU=1)
    refused = copy(berth, ours, ours, "--overwrite")
    assert refused.code == 2 and "same service" in refused.err
    assert "DELETE" not in ours.log


def add_servers(api, count):
    host = api.add_provider(new_uuid(), VCPU=10**6)
    for _ in range(count):
        api.claim(new_uuid(), host, VCPU=1)
    return host


@contextlib.contextmanager
def kept_busy(service):
    """A server comes and goes on a host of its own, so that readings often differ."""
    api, done = Api(service.url), threading.Event()
    host = api.add_provider("busy", VCPU=10**6)

    def churn():
        consumer = new_uuid()
        while not done.is_set():
            api.claim(consumer, host, VCPU=1)
            api.call("DELETE", f"/allocations/{consumer}")

    with ThreadPoolExecutor(1) as pool:
        churning = pool.submit(churn)
        try:
            yield
        finally:
            done.set()
        churning.result()


def test_a_busy_service_is_known_under_another_url(berth, ours):
    host = add_servers(Api(ours.url), 50)
    database = f"sqlite:///{ours.home}/berth-placement.db"
    with BerthPlacement(BERTH, database=database) as replica, kept_busy(ours):
        for _ in range(5):
            refused = copy(berth, ours, replica, "--overwrite")
            assert refused.code == 2 and "same service" in refused.err
    assert len(Api(ours.url).part(host, "allocations")) == 50
    assert contents(ours.url)[1] == []


def test_the_real_service_is_known_under_another_url(berth, real):
    before = contents(real.url)
    alias = SimpleNamespace(url=real.url.replace("127.0.0.1", "localhost"))
    refused = copy(berth, real, alias, "--overwrite")
    assert refused.code == 2 and "same service" in refused.err and contents(real.url) == before


def test_an_empty_source_is_refused(berth, ours):
    host = add_servers(Api(ours.url), 1)
    with BerthPlacement(BERTH) as empty:
        refused = copy(berth, empty, ours, "--overwrite")
    assert refused.code == 2 and "no providers" in refused.err and "Verified" not in refused.out
    assert len(Api(ours.url).part(host, "allocations")) == 1


@pytest.fixture
def other():
    with BerthPlacement(BERTH) as service:
        add_servers(Api(service.url), 2)
        yield service


def test_what_is_overwritten_is_saved_and_can_be_put_back(berth, real, ours, other, tmp_path):
    assert copy(berth, real, ours).code == 0
    command = [BERTH, "placement", "copy", "--to", ours.url, "--overwrite", "--from"]
    done = subprocess.run([*command, other.url], cwd=tmp_path, capture_output=True, text=True)
    (saved,) = tmp_path.iterdir()
    assert done.returncode == 0 and saved.name in done.stderr
    assert saved.stat().st_mode & 0o077 == 0
    assert contents(ours.url)[0] == contents(other.url)[0]

    subprocess.run([*command, saved.name], cwd=tmp_path, check=True)
    assert contents(ours.url) == contents(real.url) and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["missing/backup.json", "taken.json"])
def test_nothing_is_erased_unless_it_was_saved(berth, real, other, tmp_path, name):
    (tmp_path / "taken.json").write_text("mine")
    before = contents(other.url)
    refused = copy(berth, real, other, "--overwrite", "--backup", tmp_path / name)
    assert refused.code == 2 and "Nothing was erased" in refused.err
    assert contents(other.url) == before and (tmp_path / "taken.json").read_text() == "mine"


def test_a_dash_is_not_a_backup(real, other, tmp_path):
    before = contents(other.url)
    command = [BERTH, "placement", "copy", "--from", real.url, "--to", other.url, "--overwrite"]
    refused = subprocess.run(
        [*command, "--backup", "-"], cwd=tmp_path, input="", capture_output=True, text=True
    )
    assert refused.returncode == 2 and "a backup is a file" in refused.stderr
    assert not list(tmp_path.iterdir()) and contents(other.url) == before


def test_a_damaged_backup_erases_nothing(berth, real, ours, other, tmp_path):
    saved = tmp_path / "saved.json"
    assert copy(berth, real, ours).code == 0
    assert copy(berth, other, ours, "--overwrite", "--backup", saved).code == 0
    text, before = saved.read_text(), contents(ours.url)
    whole = json.loads(text)
    needed = [
        row for row in whole["records"] if row["kind"] != "consumer" and "UNUSED" not in row["name"]
    ]
    lacking = [whole | {"records": [r for r in whole["records"] if r != row]} for row in needed]
    for damaged in (text[: len(text) // 2], "", "{}", *map(json.dumps, lacking)):
        saved.write_text(damaged)
        flags = ["--overwrite", "--backup", tmp_path / "second.json"]
        refused = copy(berth, SimpleNamespace(url=saved), ours, *flags)
        assert refused.code == 2 and "not a whole backup" in refused.err
    assert contents(ours.url) == before


def test_a_backup_that_the_api_would_refuse_erases_nothing(berth, ours, other, tmp_path):
    host, saved = add_servers(Api(ours.url), 1), tmp_path / "saved.json"
    assert copy(berth, other, ours, "--overwrite", "--backup", saved).code == 0
    text, before = saved.read_text(), contents(ours.url)
    for number, (kind, edit, complaint) in enumerate(
        [
            ("provider", {"name": "x" * 201}, "too long"),
            ("provider", {"inventories": {"VCPU": {"total": 1, "reserved": 2}}}, "below zero"),
            (
                "provider",
                {"inventories": {"VCPU": {"total": 1, "allocation_ratio": 1e39}}},
                "ratio",
            ),
            ("provider", {"inventories": {}}, "inventory that is missing"),
            ("provider", None, "no body"),
            ("consumer", {"project": ""}, "lacks its project"),
            ("consumer", {"user": "x" * 256}, "too long"),
            ("consumer", {"type": "lower"}, "type"),
            ("consumer", {"allocations": {host: {"resources": {"VCPU": 0}}}}, "zero"),
        ]
    ):
        whole = json.loads(text)
        (row,) = (row for row in whole["records"] if row["kind"] == kind)
        row["body"] = edit and row["body"] | edit
        saved.write_text(json.dumps(whole))
        flags = ["--overwrite", "--backup", tmp_path / str(number)]
        refused = copy(berth, SimpleNamespace(url=saved), ours, *flags)
        assert refused.code == 2 and complaint in refused.err and contents(ours.url) == before


def test_a_small_body_limit_is_kept_to_or_found_out_beforehand(berth, ours, tmp_path):
    host = add_servers(Api(ours.url), 120)
    with BerthPlacement(BERTH, "--max-body-bytes=2000") as small:
        add_servers(Api(small.url), 1)
        assert copy(berth, ours, small, "--overwrite", "--backup", tmp_path / "1").code == 0
        before = contents(small.url)
        assert before == contents(ours.url)
        Api(ours.url).put(host, aggregates=[new_uuid() for _ in range(60)])
        refused = copy(berth, ours, small, "--overwrite", "--backup", tmp_path / "2")
        assert refused.code == 2 and "--max-body-bytes" in refused.err
        assert contents(small.url) == before


@contextlib.contextmanager
def relayed(service, intercept):
    """The service behind a proxy. `intercept(method, path)` may answer with a status of its own."""

    class Relay(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0))) or None
            status, raw = intercept(self.command, self.path), b""
            if not status:
                version = self.headers["openstack-api-version"].split()[1]
                with contextlib.closing(Api(service.url)) as api:
                    reply = api.call(self.command, self.path, body, version)
                status, raw = reply.status, reply.raw
            self.send_response(status)
            self.send_header("content-length", str(len(raw)))
            self.end_headers()
            self.wfile.write(raw)

        do_GET = do_PUT = do_POST = do_DELETE = relay

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()


@pytest.fixture(scope="module", params=["berth", "real"])
def either(request):
    with BerthPlacement(BERTH) if request.param == "berth" else ReferencePlacement() as service:
        yield service


@pytest.mark.parametrize("write", ["grow", "remake", "claim", "restock", "rename", "aggregate"])
def test_a_write_during_the_erase_is_kept(berth, other, either, tmp_path, write):
    api, aggregate = Api(either.url), new_uuid()
    host = api.add_provider(new_uuid(), VCPU=99)
    here = f"/resource_providers/{host}"
    first, last, new = sorted(new_uuid() for _ in range(3))
    for consumer in (first, last):
        api.claim(consumer, host, VCPU=1)

    def remake():
        api.expect("DELETE", f"/allocations/{last}")
        api.claim(last, host, VCPU=50)

    def holds(consumer):
        return api.part(host, "allocations")[consumer]["resources"] == {"VCPU": 50}

    # Just before which write of the copy it lands, the write itself, and whether it is there.
    moment, land, is_kept = {
        "grow": (last, lambda: api.claim(last, host, 1, VCPU=50), lambda: holds(last)),
        "remake": (first, remake, lambda: holds(last)),
        "claim": (last, lambda: api.claim(new, host, VCPU=50), lambda: holds(new)),
        "restock": (
            host,
            lambda: api.put(host, inventories={"VCPU": {"total": 7}}),
            lambda: api.part(host, "inventories")["VCPU"]["total"] == 7,
        ),
        "rename": (
            last,
            lambda: api.expect("PUT", here, {"name": aggregate}),
            lambda: api.expect("GET", here)["name"] == aggregate,
        ),
        "aggregate": (
            last,
            lambda: api.expect("PUT", f"{here}/aggregates", [aggregate], "1.18"),
            lambda: api.part(host, "aggregates") == [aggregate],
        ),
    }[write]
    pending = [land]

    def intercept(method, path):
        if method != "GET" and moment in path and pending:
            pending.pop()()

    with relayed(either, intercept) as target:
        stopped = copy(berth, other, target, "--overwrite", "--backup", tmp_path / "saved")
    assert stopped.code == 3 and "Verified" not in stopped.out and is_kept()
    for words in ("written to after it was saved", "half erased", f"--from {tmp_path}/saved"):
        assert words in stopped.err.splitlines()[-1]


def test_a_failed_write_ends_with_the_command_that_undoes_it(berth, real, other, tmp_path):
    before, failures = contents(other.url)[0], [500]

    def intercept(method, path):
        return (
            failures.pop() if path.endswith("/aggregates") and method == "PUT" and failures else 0
        )

    with relayed(other, intercept) as target:
        failed = copy(berth, real, target, "--overwrite", "--backup", tmp_path / "it's saved")
        assert failed.code == 3 and "gave 500" in failed.err and "half written" in failed.err
        command = shlex.split(failed.err.split("To put that back: berth ")[1])
        subprocess.run([BERTH, *command], cwd=tmp_path, check=True)
    assert contents(other.url)[0] == before


@pytest.mark.parametrize("part", ["inventories", "traits", "aggregates", "allocations"])
def test_a_part_that_is_withheld_is_not_taken_for_empty(berth, real, ours, part):
    def withhold(_, path):
        return 404 if path.startswith("/resource_providers/") and path.endswith(part) else None

    with relayed(real, withhold) as source:
        failed = copy(berth, source, ours)
    assert failed.code == 3 and f"{part} gave 404, though the provider is listed" in failed.err
    assert contents(ours.url) == ({}, [])


def test_a_provider_may_go_while_it_is_read(berth, either):
    api = Api(either.url)
    here = f"/resource_providers/{api.add_provider(new_uuid(), VCPU=1)}"

    def delete(_, path):
        if path == f"{here}/traits":
            api.expect("DELETE", here)

    with relayed(either, delete) as service:
        assert audit(berth, service).code == 0
    assert api.call("GET", here).status == 404


def test_a_missing_standard_name_stops_the_copy_before_it_writes(berth, ours):
    with BerthPlacement(BERTH, "--standard-trait=FAMILY_NEW") as newer:
        Api(newer.url).add_provider("host", traits=["FAMILY_NEW"])
        result = copy(berth, newer, ours)
    assert result.code == 2 and "--standard-trait FAMILY_NEW" in result.err
    assert contents(ours.url) == ({}, [])


def test_a_newer_trait_is_taught_to_berth_and_stops_a_copy_to_placement(
    berth, real, ours, other, tmp_path
):
    api, saved, before = Api(ours.url), tmp_path / "saved", contents(real.url)
    api.expect("PUT", "/traits/COMPUTE_NEW_THING")
    api.add_provider("host", traits=["COMPUTE_NEW_THING"])
    wanted = contents(ours.url)
    refused = copy(berth, ours, real, "--overwrite", "--backup", saved)
    assert refused.code == 2 and "COMPUTE_NEW_THING" in refused.err and contents(real.url) == before
    with BerthPlacement(BERTH) as fresh:
        assert copy(berth, ours, fresh).code == 0 and contents(fresh.url) == wanted
    assert copy(berth, other, ours, "--overwrite", "--backup", saved).code == 0
    with BerthPlacement(BERTH) as fresh:
        assert copy(berth, SimpleNamespace(url=saved), fresh).code == 0
        assert contents(fresh.url) == wanted


def audit(berth, real, *flags, stdin=""):
    return berth("placement", "audit", "--placement", real.url, *flags, stdin=stdin)


def test_audit_finds_what_is_over_capacity(berth, real):
    (finding,) = audit(berth, real, "-o", "json").json["findings"]
    assert (finding["object"], finding["amounts"]) == (f"provider/{real.numa}", {"VCPU": 3})
    table = audit(berth, real)
    assert table.code == 1 and "7 of 4 VCPU" in table.out


@pytest.mark.parametrize(
    "form",
    [
        lambda ids: "\r\n".join(ids).upper(),
        lambda ids: "".join(f"instance-{one}-db\n" for one in ids),
        lambda ids: json.dumps([{"ID": one, "Name": "face"} for one in ids]),
        lambda ids: "".join(f"| {one} | web |\n" for one in ids).encode("utf-16"),
    ],
)
def test_audit_finds_leaks(berth, real, form):
    result = audit(berth, real, "--consumers=-", "-o", "json", stdin=form([real.big, real.old]))
    leaks = [one for one in result.json["findings"] if one["kind"] == "LeakedAllocation"]
    assert [(one["object"], one["amounts"]) for one in leaks] == [
        (f"consumer/{real.metal}", {GOLD: 1})
    ]


def test_audit_does_not_take_an_error_message_for_an_empty_list(berth, real):
    result = audit(berth, real, "--consumers=-", stdin="Missing value auth-url\n")
    assert result.code == 2 and "no UUID" in result.err


def test_audit_warns_of_an_empty_list(berth, real):
    result = audit(berth, real, "--consumers=-", stdin="[]")
    assert "lists nobody" in result.err and result.out.count("LeakedAllocation") == 3
