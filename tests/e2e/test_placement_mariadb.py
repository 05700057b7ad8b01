"""MariaDB as installers set it up: TLS, option files, and Galera with several writers."""

import contextlib
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from conftest import BERTH
from placement_calls import Api, new_uuid
from servers import BerthPlacement, GaleraNode, MariaDb, make_certificate, wait_until


@pytest.fixture(scope="module")
def folder():
    with tempfile.TemporaryDirectory(prefix="berth-test-") as name:
        Path(name).chmod(0o755)
        make_certificate(Path(name), "other", "IP:127.0.0.1")
        yield Path(name)


@pytest.fixture(scope="module")
def secure(folder):
    """Its certificate is for localhost and not for 127.0.0.1, and it takes nothing but TLS."""
    certificate, key = make_certificate(folder, "server", "DNS:localhost")
    flags = [f"--ssl-cert={certificate}", f"--ssl-key={key}", "--require-secure-transport"]
    with MariaDb(*flags) as server:
        yield server


def complaint(url, **env):
    """Why berth does not start on the database. Empty if it does, and can write."""
    service = BerthPlacement(BERTH, database=url, env=env)
    with contextlib.ExitStack() as stack:
        stack.push(service)
        with contextlib.suppress(RuntimeError):
            service.start()
        if service.url:
            Api(service.url).add_provider(new_uuid())
        assert "p@ss" not in service.log
        return "" if service.url else service.log


@pytest.mark.parametrize(
    "host, options, expected",
    [
        ("localhost", "ssl_ca=@/server.pem", ""),
        ("localhost", "charset=utf8&ssl_verify_cert=true&ssl_ca=@/server.pem", ""),
        ("127.0.0.1", "ssl_ca=@/server.pem", "SSL"),
        ("127.0.0.1", "ssl_ca=@/server.pem&ssl_check_hostname=false", ""),
        ("127.0.0.1", "ssl_ca=@/other.pem&ssl_check_hostname=false", "SSL"),
        ("localhost", "ssl_ca=@/other.pem", "SSL"),
        ("localhost", "ssl_verify_cert=true", "SSL"),
        ("localhost", "ssl_verify_cert=true&ssl_verify_identity=false", "SSL"),
        ("127.0.0.1", "ssl_verify_cert=false", ""),
        ("127.0.0.1", "ssl_check_hostname=false", ""),
        ("localhost", "ssl_check_hostname=true", "SSL"),
        ("127.0.0.1", "ssl_ca=@/server.pem&ssl_disabled=true", "denied"),
        ("localhost", "read_default_file=@/my.cnf", "SSL"),
        ("localhost", "read_default_file=@/my.cnf&read_default_group=tripleo", ""),
        ("127.0.0.1", "read_default_file=@/my.cnf&read_default_group=tripleo", "SSL"),
    ],
)
def test_the_server_is_checked_as_the_url_says(secure, folder, host, options, expected):
    (folder / "my.cnf").write_text(
        f"!includedir /nowhere\n[client]\nssl-ca={folder}/other.pem\n\n"
        f"[tripleo]\nbind-address = 127.0.0.1\nssl\nssl-ca = '{folder}/server.pem'\n#ssl-ca=no\n"
    )
    url = secure.new_database().replace("127.0.0.1", host)
    said = complaint(f"{url}?{options.replace('@', str(folder))}")
    assert expected in said if expected else said == ""


def test_the_systems_authorities_are_trusted_without_ssl_ca(secure, folder):
    url = secure.new_database().replace("127.0.0.1", "localhost")
    assert complaint(f"{url}?ssl_verify_cert=true", SSL_CERT_FILE=folder / "server.pem") == ""


def test_the_login_may_come_from_the_option_file(secure, folder):
    name = urlsplit(secure.new_database()).username
    (folder / "login.cnf").write_text(
        f'[client]\r\nuser={name}\r\npassword="p@ss \'word"\r\nhost=localhost\r\n'
        f"port={secure.port}\r\nssl-ca={folder}/server.pem\r\n"
    )
    assert complaint(f"mysql+pymysql:///{name}?read_default_file={folder}/login.cnf") == ""


def test_the_socket_is_used_when_it_is_named(secure):
    secure.sql("mysql", "CREATE DATABASE by_socket")
    assert complaint(f"mysql://root@localhost/by_socket?unix_socket={secure.home}/sock") == ""


def test_connection_parameters_are_part_of_the_url(secure, folder):
    url = secure.new_database().replace("127.0.0.1", "localhost")
    settings = {"CONNECTION": url, "CONNECTION_PARAMETERS": f"ssl_ca={folder}/server.pem"}
    env = {f"OS_PLACEMENT_DATABASE__{name}": value for name, value in settings.items()}
    assert complaint(None, **env) == ""
    assert secure.sql(url, "SELECT COUNT(*) FROM berth_records") == "1\n"


@pytest.fixture(scope="module")
def galera():
    with GaleraNode() as first, GaleraNode(first) as second:
        yield first, second


def test_a_server_without_tls_is_refused_when_tls_is_asked_for(galera, folder):
    url = f"{galera[0].new_database()}?ssl_ca={folder}/other.pem"
    assert "SSL" in complaint(url)
    assert "TLS" in complaint(f"{url}&ssl_check_hostname=false")


def test_waiving_the_checks_does_not_ask_for_tls(galera, folder):
    url = f"{galera[0].new_database()}?ssl_verify_cert=false"
    assert complaint(url) == ""
    assert "TLS" in complaint(f"{url}&ssl_ca={folder}/other.pem")
    assert "TLS" in complaint(f"{url}&ssl_check_hostname=true")
    assert "SSL" in complaint(f"{url}&ssl_verify_identity=true")


def test_localhost_with_a_port_is_that_port(galera):
    assert complaint(galera[0].new_database().replace("127.0.0.1", "localhost")) == ""


@pytest.fixture
def urls(galera):
    """Of one new database, on each node."""
    first, second = galera
    url = first.new_database()
    second.sql("mysql", "SET wsrep_sync_wait = 1; SELECT COUNT(*) FROM global_priv")
    return url, url.replace(f":{first.port}/", f":{second.port}/")


def test_replicas_on_two_nodes_may_start_at_the_same_moment(urls):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(complaint, urls)) == ["", ""]


@pytest.fixture
def replicas(urls):
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(BerthPlacement(BERTH, database=url)) for url in urls]


def test_two_writers_fill_a_host_exactly_and_refuse_no_claim_in_vain(replicas):
    host = Api(replicas[0].url).add_provider("host", VCPU=300)

    def claim_many(number):
        api = Api(replicas[number % 2].url)
        return {one: api.claim(one, host, VCPU=1).status for one in (new_uuid() for _ in range(50))}

    with ThreadPoolExecutor(8) as pool:
        statuses = {k: v for some in pool.map(claim_many, range(8)) for k, v in some.items()}
    assert Counter(statuses.values()) == {204: 300, 409: 100}
    for replica in replicas:
        api = Api(replica.url)
        assert set(api.part(host, "allocations")) == {k for k in statuses if statuses[k] == 204}
        assert api.part(host, "usages") == {"VCPU": 300}
        assert api.expect("GET", f"/resource_providers/{host}")["generation"] == 302


def test_a_read_waits_for_a_node_that_lags(galera, replicas):
    writer, reader = (Api(replica.url) for replica in replicas)
    host = writer.add_provider("host", VCPU=1)
    with ThreadPoolExecutor(2) as pool:
        # The node applies nothing while this lasts.
        pool.submit(galera[1].sql, "mysql", "FLUSH TABLES WITH READ LOCK; DO SLEEP(2)")
        wait_until(lambda: "DO SLEEP" in galera[1].sql("mysql", "SHOW PROCESSLIST"))
        assert writer.claim(new_uuid(), host, VCPU=1).status == 204
        assert reader.candidates("resources=VCPU:1") == []
