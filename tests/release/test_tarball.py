"""What `make release` writes, with its program in a root that holds nothing of the build.

The root is empty, or a copy of the folder that $BERTH_TEST_ROOT names.
"""

import contextlib
import json
import os
import re
import shutil
import socketserver
import subprocess
import tarfile
import threading
import urllib.request

import pytest
import yaml
from browser import console
from certificates import authority
from conftest import ROOT, run_berth
from control_plane import ControlPlane, free_port
from kube_calls import eventually, node, pod

RELEASE = ROOT / "build/release"
NAME = "api.berth.test"
# A resolver asks only port 53, so the test's own has an address to itself.
NAME_SERVER = "127.0.53.1"


@pytest.fixture(scope="module")
def tarball():
    [found] = RELEASE.glob("berth-*.tar.gz")
    return found


@pytest.fixture(scope="module")
def unpacked(tarball, tmp_path_factory):
    root = tmp_path_factory.mktemp("release") / "root"
    if base := os.environ.get("BERTH_TEST_ROOT"):
        subprocess.run(["cp", "-a", base, root], check=True)
    (root / "opt").mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-xf", tarball, "-C", root / "opt", "--strip-components=1"], check=True)
    return root


class Root:
    def __init__(self, folder, scratch):
        self.folder = folder
        self.written = []
        self.program = scratch / "berth"
        self.program.write_text(
            f"#!/bin/sh\nexec env -i $VARIABLES {shutil.which('unshare')} --map-root-user "
            f'--root={folder} --wd=/opt /opt/berth "$@"\n'
        )
        self.program.chmod(0o755)

    def write(self, path, text):
        file = self.folder / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        # It may be a link, which would lead out of the root.
        file.unlink(missing_ok=True)
        file.write_text(text)
        self.written.append(file)

    def run(self, *words, variables=""):
        return subprocess.run(
            [self.program, *words],
            capture_output=True,
            text=True,
            timeout=120,
            env=os.environ | {"VARIABLES": variables},
        )


@pytest.fixture
def root(unpacked, tmp_path):
    made = Root(unpacked, tmp_path)
    yield made
    for file in made.written:
        file.unlink(missing_ok=True)


def test_the_checksums_cover_every_file(tarball):
    checked = subprocess.check_output(["sha256sum", "-c", "SHA256SUMS"], cwd=RELEASE, text=True)
    names = set(re.findall(r"^(\S+): OK", checked, re.M))
    assert names == {file.name for file in RELEASE.iterdir()} - {"SHA256SUMS"}
    assert {name.rpartition(".")[2] for name in names} == {"deb", "gz", "yaml"}


def test_the_krew_manifest_describes_the_tarball(tarball):
    spec = yaml.safe_load((RELEASE / "berth.yaml").read_text())["spec"]
    [platform] = spec["platforms"]
    assert run_berth("--version").out == f"berth {spec['version'].removeprefix('v')}\n"
    assert f"{platform['sha256']}  {tarball.name}\n" in (RELEASE / "SHA256SUMS").read_text()
    assert platform["uri"].endswith(f"/{tarball.name}")
    with tarfile.open(tarball) as members:
        assert members.getmember(
            platform["files"][0]["from"].replace("*", platform["bin"])
        ).isfile()
        assert all(each.isfile() or each.isdir() for each in members)


def test_the_program_needs_no_library_and_each_in_it_has_its_licence(unpacked):
    headers = subprocess.check_output(["readelf", "-dl", unpacked / "opt/berth"], text=True)
    assert "LOAD" in headers and "NEEDED" not in headers and "INTERP" not in headers
    names = set(re.findall(r"^(\S+) {2,}\d\S*$", (unpacked / "opt/LINKED.txt").read_text(), re.M))
    assert {"curl", "glibc", "mimalloc", "openssl", "simdjson", "sqlite3", "cli11"} <= names
    assert names == {file.stem for file in (unpacked / "opt/licences").glob("*.txt")}
    assert (unpacked / "opt/licences/common/LGPL-2.1").exists()


@pytest.mark.parametrize("example", ["demo", "gpus", "training", "what-if"])
def test_it_answers_as_the_normal_build_does(root, example):
    words = ("schedule", "-f", f"examples/{example}", "-o", "json")
    assert json.loads(root.run(*words).stdout) == run_berth(*words).json


def test_it_serves_the_console(root):
    with console(root.program, "-f", "examples/demo") as served:
        for path, text in [("/", "<title>"), ("/api/map", "alder")]:
            with urllib.request.urlopen(served.url.rstrip("/") + path) as reply:
                assert text in reply.read().decode()


def test_it_has_sqlite(root):
    url = "sqlite:///placement.db"
    words = ("placement", "serve", "--auth=noauth2", "--listen=127.0.0.1:0", f"--database={url}")
    with subprocess.Popen([root.program, *words], stderr=subprocess.PIPE, text=True) as service:
        serves = any("serving Placement" in line for line in service.stderr)
        service.terminate()
    assert serves and (root.folder / "opt/placement.db").stat().st_size


@pytest.mark.parametrize(("scheme", "name"), [("postgresql", "PostgreSQL"), ("mysql", "MariaDB")])
@pytest.mark.parametrize("flags", [(), ("--check",)])
def test_it_names_a_database_client_that_it_lacks(root, scheme, name, flags):
    url = f"{scheme}://nova:hunter2@127.0.0.1:1/placement"
    done = root.run("placement", "serve", "--auth=noauth2", f"--database={url}", *flags)
    assert done.returncode == 2 and f"no client for {name}" in done.stderr
    assert "hunter2" not in done.stderr


def test_the_check_of_nova_conf_names_that_client_too(root):
    done = root.run("nova", "serve", "--check", "--config-file=examples/openstack/nova.conf")
    assert done.returncode == 2 and "no client for MariaDB" in done.stderr


def test_the_manuals_links_stay_inside_the_tarball(unpacked):
    links = [
        page.parent / target
        for page in (unpacked / "opt").rglob("*.md")
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    ]
    assert links and [link for link in links if not link.exists()] == []


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    """An API server with one node, which proves that it is NAME by an authority of its own."""
    # These tests must not be skipped, so missing programs are an error.
    programs = subprocess.check_output([ROOT / "scripts/kubernetes"], text=True).strip()
    os.environ["KUBEBUILDER_ASSETS"] = programs
    signer = authority(tmp_path_factory.mktemp("keys") / "authority")
    proof = signer.issue("api", f"/CN={NAME}", f"subjectAltName=DNS:{NAME}")
    with ControlPlane([f"--tls-sni-cert-key={proof.file},{proof.key}"]) as plane:
        assert plane.request("POST", "/api/v1/nodes", node("alder"))[0] == 201
        plane.authority = signer.file.read_text()
        yield plane


def read_nodes(root, api, variables="", **cluster):
    config = json.loads(api.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {"server": f"https://{NAME}:{api.port}"} | cluster
    root.write("/kubeconfig", json.dumps(config))
    return root.run("nodes", "--kubeconfig=/kubeconfig", variables=variables)


@pytest.fixture
def named(root):
    root.write("/etc/hosts", f"127.0.0.1 {NAME}\n")
    # As on RHEL and Ubuntu, it names modules, and here they are missing.
    root.write("/etc/nsswitch.conf", "hosts: myhostname resolve [!UNAVAIL=return] files dns\n")
    return root


@pytest.mark.parametrize(
    "bundle",
    [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
    ],
)
def test_it_finds_the_systems_certificates(named, api, bundle):
    refused = read_nodes(named, api)
    assert refused.returncode == 3 and "certificate" in refused.stderr
    named.write(bundle, api.authority)
    assert "alder" in read_nodes(named, api).stdout


def test_it_runs_as_the_scheduler(named, api):
    named.write("/etc/ssl/certs/ca-certificates.crt", api.authority)
    assert read_nodes(named, api).returncode == 0
    pods = "/api/v1/namespaces/default/pods"
    assert api.request("POST", pods, pod("web"))[0] == 201
    words = ("run", "--kubeconfig=/kubeconfig", "--bind-address=127.0.0.1")
    with subprocess.Popen([named.program, *words, f"--secure-port={free_port()}"]) as scheduler:
        try:
            eventually(lambda: api.request("GET", f"{pods}/web")[1]["spec"].get("nodeName"))
        finally:
            scheduler.terminate()
    assert scheduler.returncode == 0


def test_a_variable_may_name_the_certificates(named, api):
    named.write("/mine.pem", api.authority)
    assert "alder" in read_nodes(named, api, "SSL_CERT_FILE=/mine.pem").stdout


def test_a_kubeconfigs_authority_is_the_only_one(named, api, tmp_path):
    named.write("/etc/ssl/certs/ca-certificates.crt", api.authority)
    named.write("/other.pem", authority(tmp_path / "other").file.read_text())
    refused = read_nodes(named, api, **{"certificate-authority": "/other.pem"})
    assert refused.returncode == 3 and "certificate" in refused.stderr


def test_it_does_not_read_the_systems_configuration_of_openssl(named, api):
    named.write("/etc/ssl/certs/ca-certificates.crt", api.authority)
    lines = ["config_diagnostics=1", "openssl_conf=a", "[a]", "providers=b", "[b]", "fips=c", "[c]"]
    named.write("/usr/lib/ssl/openssl.cnf", "\n".join([*lines, "activate=1\n"]))
    assert "alder" in read_nodes(named, api).stdout


class Loopback(socketserver.BaseRequestHandler):
    """A name server by which every name has the one address 127.0.0.1."""

    def handle(self):
        query, channel = self.request
        question = query[12 : query.index(b"\0", 12) + 5]
        is_for_ipv4 = question.endswith(b"\0\1\0\1")
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, is_for_ipv4, 0, 0, 0, 0])
        record = bytes.fromhex("c00c 0001 0001 0000003c 0004 7f000001") * is_for_ipv4
        channel.sendto(header + question + record, self.client_address)


@contextlib.contextmanager
def name_server():
    with socketserver.UDPServer((NAME_SERVER, 53), Loopback) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()


def test_it_resolves_a_name_by_dns(root, api):
    root.write("/etc/resolv.conf", f"nameserver {NAME_SERVER}\n")
    root.write("/etc/ssl/certs/ca-certificates.crt", api.authority)
    with name_server():
        assert "alder" in read_nodes(root, api).stdout
