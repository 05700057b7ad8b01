"""Placement on SQLite, PostgreSQL and MariaDB: the same answers, replicas, crashes and schemas."""

import contextlib
import http.client
import json
import lzma
import os
import resource
import signal
import sqlite3
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from conftest import BERTH, ROOT
from conversation import converse
from placement_calls import GOLD, Api, new_uuid
from placement_judge import Judge, canonical
from reference_placement import ReferencePlacement
from servers import BerthPlacement, Sqlite, database_server, wait_until

# SQLite comes last. pytest groups tests by a parameter's position, so the tests that take only
# SERVERS then share their servers with the others.
SERVERS = ["postgresql", "mariadb"]
KINDS = [*SERVERS, "sqlite"]
SEEDS = {"sqlite": 1, "postgresql": 2, "mariadb": 3}


@pytest.fixture(scope="module", params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def server(kind):
    with database_server(kind) as started:
        yield started


@pytest.fixture
def url(server):
    return server.new_database()


@pytest.fixture
def replicas(url):
    """Two that start at the same moment, on an empty database."""
    both = [BerthPlacement(BERTH, database=url) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool, contextlib.ExitStack() as stack:
        yield list(pool.map(stack.enter_context, both))


class Alternating:
    """Sends each request to the other replica, as a load balancer might."""

    prefix = ""

    def __init__(self, replicas):
        self.clients = [Api(replica.url) for replica in replicas]

    def call(self, *args):
        self.clients.reverse()
        return self.clients[0].call(*args)


def test_two_replicas_answer_as_the_real_service_does(kind, replicas):
    seed = int(os.environ.get("BERTH_SEED", SEEDS[kind]))
    with ReferencePlacement() as reference:
        judge = Judge(Api(reference.url), Alternating(replicas), show=3)
        converse(judge, seed, int(os.environ.get("BERTH_STEPS", 300)))
    assert judge.failed == 0 and judge.passed > 400


def test_fifty_racers_through_two_replicas_leave_one_winner(replicas):
    api, barrier = Api(replicas[0].url), threading.Barrier(50)

    def race(number, node):
        consumer, client = new_uuid(), Api(replicas[number % 2].url)
        barrier.wait()
        return consumer, client.claim(consumer, node, **{GOLD: 1}).status

    for name in "abc":
        node = api.add_provider(name, **{GOLD: 1})
        with ThreadPoolExecutor(50) as pool:
            statuses = dict(pool.map(race, range(50), [node] * 50))
        assert Counter(statuses.values()) == {204: 1, 409: 49}
        for replica in replicas:
            assert [statuses[c] for c in Api(replica.url).part(node, "allocations")] == [204]


@contextlib.contextmanager
def claiming(service, hosts):
    """Keeps claiming during the block. Gives the list of claims acknowledged so far."""
    acknowledged, done = [], threading.Event()

    def work(host):
        api = Api(service.url)
        while not done.is_set():
            consumer = new_uuid()
            with contextlib.suppress(OSError, http.client.HTTPException):
                if api.claim(consumer, host, VCPU=1, MEMORY_MB=3).status == 204:
                    acknowledged.append(consumer)

    with ThreadPoolExecutor(2 * len(hosts)) as pool:
        workers = [pool.submit(work, host) for host in hosts * 2]
        try:
            wait_until(lambda: len(acknowledged) > 200)
            yield acknowledged
        finally:
            done.set()
    for worker in workers:
        worker.result()


def assert_books_hold(api, hosts, acknowledged):
    held = {}
    for host in hosts:
        allocations = api.part(host, "allocations")
        total = sum((Counter(one["resources"]) for one in allocations.values()), Counter())
        assert Counter(api.part(host, "usages")) == total
        # A claim raises the generation, so a torn write would show here.
        assert api.expect("GET", f"/resource_providers/{host}")["generation"] == 2 + len(
            allocations
        )
        held |= allocations
    assert set(acknowledged) <= set(held)


def large_hosts(api):
    return [api.add_provider(name, VCPU=10**6, MEMORY_MB=10**7) for name in "abc"]


def test_kill_9_under_load_loses_no_acknowledged_claim(url):
    with BerthPlacement(BERTH, database=url) as service:
        hosts = large_hosts(Api(service.url))
        with claiming(service, hosts) as acknowledged:
            service.stop(signal.SIGKILL)
        service.start()
        assert_books_hold(Api(service.url), hosts, acknowledged)


@pytest.mark.parametrize("kind", SERVERS, indirect=True)
def test_a_lost_database_gives_503_and_then_recovery(server, url):
    with BerthPlacement(BERTH, database=url) as service:
        api = Api(service.url)
        hosts = large_hosts(api)
        with claiming(service, hosts) as acknowledged:
            server.stop()
            assert api.call("GET", "/resource_providers").status == 503
            assert api.claim(new_uuid(), hosts[0], VCPU=1).status == 503
            assert b"berth_placement_database_up 0" in api.call("GET", "/metrics").raw
            before = len(acknowledged)
            server.start()
            wait_until(lambda: len(acknowledged) > before + 20)
        assert api.call("GET", "/healthz").status == 200
        assert_books_hold(api, hosts, acknowledged)
        assert "is back" in service.log and "p@ss" not in service.log


def test_a_database_that_comes_back_empty_is_not_begun_anew(server, url):
    with BerthPlacement(BERTH, database=url) as service:
        api = Api(service.url)
        api.add_provider("host")
        server.sql(url, "ALTER TABLE berth_state RENAME TO aside")
        assert api.call("GET", "/resource_providers").status == 503
        assert api.call("PUT", "/traits/CUSTOM_LATE").status == 503
        assert "no longer has berth's tables" in service.log
        server.sql(url, "ALTER TABLE aside RENAME TO berth_state")
        wait_until(lambda: api.call("GET", "/healthz").status == 200)
        assert len(api.expect("GET", "/resource_providers")["resource_providers"]) == 1


def test_a_sqlite_file_that_is_moved_takes_no_more_writes_and_loses_none(tmp_path):
    file, aside = tmp_path / "placement.db", tmp_path / "aside.db"
    with BerthPlacement(BERTH, database=f"sqlite:///{file}") as service:
        api = Api(service.url)
        host = api.add_provider("host", VCPU=8)
        file.rename(aside)
        assert api.claim(new_uuid(), host, VCPU=1).status == 503 and not file.exists()
        file.write_bytes(aside.read_bytes())
        wait_until(lambda: api.call("GET", "/healthz").status == 200)
        assert api.part(host, "usages") == {"VCPU": 0}


def health(api):
    up = b"berth_placement_database_up 1" in api.call("GET", "/metrics").raw
    return api.call("GET", "/healthz").status, up


@contextlib.contextmanager
def refusing_writes(kind, server, url, service):
    if kind == "sqlite":
        limit = resource.prlimit(service.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (60_000, limit[1]))
        yield
        resource.prlimit(service.pid, resource.RLIMIT_FSIZE, limit)
    else:
        server.sql(
            url, "ALTER TABLE berth_records ADD CONSTRAINT no_room CHECK (LENGTH(body) < 999)"
        )
        yield
        server.sql(url, "ALTER TABLE berth_records DROP CONSTRAINT no_room")


def test_it_is_unhealthy_for_as_long_as_writes_fail(kind, server, url):
    with BerthPlacement(BERTH, database=url, wrapper=["env", "--ignore-signal=XFSZ"]) as service:
        api = Api(service.url)
        host = api.add_provider("host", VCPU=8)
        body = {"aggregates": [new_uuid() for _ in range(2000)], "resource_provider_generation": 2}
        with refusing_writes(kind, server, url, service):
            assert api.call("PUT", f"/resource_providers/{host}/aggregates", body).status == 503
            assert health(api) == health(api) == (503, False)
        wait_until(lambda: health(api) == (200, True))
        assert server.sql(url, "SELECT COUNT(*) FROM berth_records") == "1\n"
        assert api.claim(new_uuid(), host, VCPU=1).status == 204


def test_a_full_disk_is_noticed_before_any_write(tmp_path):
    mount = f'mount -t tmpfs -o size=1m none {tmp_path} && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "-"]
    if subprocess.run([*wrapper, "true"]).returncode != 0:
        pytest.skip("a small disk cannot be mounted")
    with BerthPlacement(BERTH, database=f"sqlite:///{tmp_path}/db", wrapper=wrapper) as service:
        api, filler = Api(service.url), Path(f"/proc/{service.pid}/root{tmp_path}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(1 << 20))
        assert health(api) == (503, False)
        filler.unlink()
        assert health(api) == (200, True)


def test_a_replica_waits_for_another_that_is_setting_up_the_sqlite_file(tmp_path):
    file = tmp_path / "placement.db"
    other = sqlite3.connect(file, check_same_thread=False)
    other.execute("BEGIN IMMEDIATE")
    threading.Timer(1, other.close).start()
    with BerthPlacement(BERTH, database=f"sqlite:///{file}") as service:
        assert Api(service.url).call("PUT", "/traits/CUSTOM_FIRST").status == 201


def test_a_database_in_memory_serves_and_warns_that_nothing_is_kept():
    with BerthPlacement(BERTH, database="sqlite:///:memory:") as service:
        api = Api(service.url)
        assert api.claim(new_uuid(), api.add_provider("host", VCPU=8), VCPU=1).status == 204
        assert "lost when berth stops" in service.log


def serve(berth, url):
    return berth("placement", "serve", "--auth=noauth2", "--listen=127.0.0.1:0", "--database", url)


def test_a_newer_schema_is_refused_untouched(berth, server, url):
    with BerthPlacement(BERTH, database=url) as service:
        server.sql(url, "UPDATE berth_state SET schema_version = 99")
        assert Api(service.url).call("PUT", "/traits/CUSTOM_LATE").status == 503
    result = serve(berth, url)
    assert result.code == 2 and "schema version 99" in result.err
    assert server.sql(url, "SELECT schema_version FROM berth_state") == "99\n"
    assert server.sql(url, "SELECT COUNT(*) FROM berth_records") == "0\n"


def test_the_real_services_tables_are_refused_untouched(berth, server, url):
    server.sql(url, "CREATE TABLE resource_providers (id INTEGER)")
    result = serve(berth, url)
    assert result.code == 2 and "berth placement copy" in result.err
    # This fails if berth has created either table.
    server.sql(
        url, "CREATE TABLE berth_records (id INTEGER); CREATE TABLE berth_state (id INTEGER)"
    )


def test_a_database_of_the_first_release_opens(tmp_path):
    files = Sqlite(tmp_path)
    url = files.new_database()
    files.sql(url, (ROOT / "tests/conformance/openstack/schema_1.sql").read_text())
    with BerthPlacement(BERTH, database=url) as service:
        api = Api(service.url)
        found = api.expect("GET", "/allocation_candidates?resources=CUSTOM_WIDGET:1")
        (child,) = found["allocation_requests"][0]["allocations"]
        assert found["provider_summaries"][child]["resources"] == {
            "CUSTOM_WIDGET": {"capacity": 12, "used": 3}
        }
        assert api.part(child, "traits") == ["CUSTOM_FAST"]
        assert len(api.part(child, "aggregates")) == 1
        assert api.expect("GET", "/usages?project_id=project")["usages"] == {
            "INSTANCE": {"CUSTOM_WIDGET": 3, "consumer_count": 1}
        }
        assert len(api.expect("GET", "/resource_providers")["resource_providers"]) == 2


def test_a_database_that_the_first_release_wrote_opens_whole(kind, server, url, tmp_path):
    """Every answer is the one that the release itself gave."""
    fixtures = ROOT / "tests/conformance/openstack"
    file = Path(url.removeprefix("sqlite:///")) if kind == "sqlite" else tmp_path / "old.db"
    file.write_bytes(lzma.decompress((fixtures / "release_0.1.0.db.xz").read_bytes()))
    with contextlib.closing(sqlite3.connect(file)) as old:
        rows = old.execute("SELECT * FROM berth_records").fetchall()
        (revision,) = old.execute("SELECT revision FROM berth_state").fetchone()
    if kind != "sqlite":
        with BerthPlacement(BERTH, database=url):
            text = "convert_from('\\x{}', 'UTF8')" if kind == "postgresql" else "x'{}'"
            values = [f"('{k}','{n}',{r},{text.format(b.encode().hex())})" for k, n, r, b in rows]
            server.sql(url, f"INSERT INTO berth_records VALUES {','.join(values)}")
            server.sql(url, f"UPDATE berth_state SET revision = {revision}")

    answers = json.loads(lzma.decompress((fixtures / "release_0.1.0.json.xz").read_bytes()))
    with BerthPlacement(BERTH, database=url) as service:
        api = Api(service.url)
        assert set(answers.pop("/traits")["traits"]) <= set(api.expect("GET", "/traits")["traits"])
        for path, answer in answers.items():
            assert canonical(api.expect("GET", path)) == canonical(answer), path
        assert server.sql(url, "SELECT revision FROM berth_state") == f"{revision}\n"
        assert api.claim(new_uuid(), api.add_provider("new", VCPU=1), VCPU=1).status == 204
    assert len(answers) > 100
